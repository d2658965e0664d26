import type { Legend } from '../../cdx/legend.js';
import { SurtkitError } from '../../core/errors.js';
import { Window } from '../../core/window.js';
import type { ReadOptions } from '../../indexer/index-inputs.js';
import { RangeReader, type RangeStart, type RangeSummary } from '../../indexer/range-reader.js';
import { nodeRuntime } from '../../node/runtime.js';
import { describeError, joinBytes, type SentError, type Task } from '../../node/threads/task.js';
import { reopenArchive, type ArchiveLocation } from './archive-location.js';

/** What every range of a job shares. It crosses to workers. */
export interface IndexJob extends Omit<ReadOptions, 'signal'> {
  readonly legend?: Legend;
}

/** A part of an archive, which one thread reads. */
export interface ArchiveRange extends RangeStart {
  readonly archive: ArchiveLocation;
  readonly end: number;
  /** Whether `start` is an arbitrary offset, from which the first record must be searched for. */
  readonly isGuess?: boolean;
}

/** A range's result as a worker sends it. `size` is the length of the range's lines in bytes. */
export type SentOutcome = { readonly summary: RangeSummary; readonly size: number } | { readonly error: SentError };

async function readRange(range: ArchiveRange, job: IndexJob, signal?: AbortSignal): ReturnType<RangeReader['read']> {
  const source = await reopenArchive(range.archive, { ...job, signal });
  try {
    const window = await Window.open(source, nodeRuntime, signal);
    const reader = await RangeReader.open(window, range, job);
    if (range.isGuess) await reader.guessStart(range.end);
    return await reader.read(range.end).finally(() => window.release());
  } finally {
    await source.close?.();
  }
}

/** Indexes several ranges, so that small files can share a task. Their lines are concatenated in `lines`. */
export const rangeTask: Task<
  { ranges: ArchiveRange[]; job: IndexJob },
  { outcomes: SentOutcome[]; lines: ArrayBuffer }
> = {
  name: 'index',
  async run({ ranges, job }, signal) {
    const outcomes: SentOutcome[] = [];
    const allLines: Uint8Array[] = [];
    for (const range of ranges) {
      try {
        const { summary, lines } = await readRange(range, job, signal);
        outcomes.push({ summary, size: lines.length });
        allLines.push(lines);
      } catch (error) {
        if (!(error instanceof SurtkitError)) throw error;
        outcomes.push({ error: describeError(error) });
      }
    }
    return { outcomes, lines: allLines.length === 1 ? (allLines[0].buffer as ArrayBuffer) : joinBytes(allLines) };
  },
};
