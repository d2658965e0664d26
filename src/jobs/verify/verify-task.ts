import { SurtkitError } from '../../core/errors.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import { Window } from '../../core/window.js';
import type { SequentialArchive } from '../../indexer/in-order.js';
import { nodeRuntime } from '../../node/runtime.js';
import type { Pool } from '../../node/threads/pool.js';
import { describeError, reviveError, type SentError, type Task } from '../../node/threads/task.js';
import { reopenArchive } from '../index/archive-location.js';
import type { Input } from '../index/inputs.js';
import type { ArchiveRange } from '../index/range-task.js';
import type { RangeWork, SettledPart } from '../index/settle.js';
import { damageFinding, RangeVerifier, type VerifiedRange } from './range-verifier.js';

/** A stream is checked in ranges of this many bytes, and findings are reported after each. */
const STREAM_RANGE = 2 << 20;

/** The settings that all ranges of a job share. They are sent to worker threads. */
export interface VerifyJob extends Omit<RemoteOptions, 'signal'> {
  /** Whether an index is to be checked. The records of a package are listed in any case, for its own index. */
  readonly hasIndex: boolean;
}

type SentVerdict = VerifiedRange | { readonly error: SentError };

async function verifyRange(range: ArchiveRange, job: VerifyJob, signal?: AbortSignal): Promise<VerifiedRange> {
  const source = await reopenArchive(range.archive, { ...job, signal });
  try {
    const window = await Window.open(source, nodeRuntime, signal);
    const verifier = await RangeVerifier.open(window, range, job.hasIndex || range.archive.entry !== undefined);
    if (range.isGuess) await verifier.guessStart(range.end);
    return await verifier.read(range.end);
  } finally {
    await source.close?.();
  }
}

export const verifyTask: Task<{ ranges: ArchiveRange[]; job: VerifyJob }, { outcomes: SentVerdict[] }> = {
  name: 'verify',
  async run({ ranges, job }, signal) {
    const outcomes: SentVerdict[] = [];
    for (const range of ranges) {
      try {
        outcomes.push(await verifyRange(range, job, signal));
      } catch (error) {
        if (!(error instanceof SurtkitError)) throw error;
        outcomes.push({ error: describeError(error) });
      }
    }
    return { outcomes };
  },
};

async function* verifyInOrder(
  input: Input,
  { open, filename, storedSize }: SequentialArchive,
  job: VerifyJob,
  signal?: AbortSignal,
): AsyncGenerator<SettledPart<VerifiedRange>> {
  const source = await open();
  try {
    const window = await Window.open(source, nodeRuntime, signal);
    const isPackaged = filename !== input.filename;
    const verifier = await RangeVerifier.open(window, { filename, start: 0 }, job.hasIndex || isPackaged);
    for (let next = 0, isAtEnd = false; !isAtEnd;) {
      const range = await verifier.read(next + STREAM_RANGE);
      next = range.summary.next;
      isAtEnd = range.summary.isAtEnd;
      if (isAtEnd) range.findings.push(...(source.damage ?? []).map(damageFinding));
      let bytes = next - range.summary.start;
      if (storedSize !== undefined) bytes = isAtEnd ? storedSize : 0;
      yield { ...range, input, bytes };
    }
  } finally {
    await source.close?.();
  }
}

export function verifyingWork(pool: Pool, job: VerifyJob, signal?: AbortSignal): RangeWork<VerifiedRange> {
  return {
    async readRanges(ranges) {
      const { outcomes } = await pool.run(verifyTask, { ranges, job });
      return outcomes.map((outcome) => ('error' in outcome ? { error: reviveError(outcome.error) } : outcome));
    },
    async *readSequential(input, archive) {
      try {
        yield* verifyInOrder(input, archive, job, signal);
      } catch (error) {
        yield { input, error, bytes: 0 };
      }
    },
  };
}
