import { detectContainer, openFraming, type Container } from '../../archive/container.js';
import { openArchive, type ArchivePlace } from './archive-location.js';
import { Window } from '../../core/window.js';
import type { Legend } from '../../cdx/legend.js';
import { SurtkitError } from '../../core/errors.js';
import type { RemoteOptions } from '../../source/http.js';
import { Pace } from '../../core/pace.js';
import type { ByteSource } from '../../core/byte-source.js';
import { describeError, joinBytes, type SentError, type Task } from '../../node/threads/task.js';
import { RangeReader, type RangeSummary } from '../../indexer/range-reader.js';
import { Recipe, type CaptureOptions } from '../../indexer/capture-builder.js';

/** How archives are read. */
export interface ReadOptions extends CaptureOptions, RemoteOptions {
  /** Find the ends of gzip members without inflating payloads. Much faster, but blind to bit rot inside them. */
  readonly skim?: boolean;
  /** Stop at the first damage, with an error. */
  readonly strict?: boolean;
}

/** What every range of a job shares. It crosses to workers. */
export interface Job extends Omit<ReadOptions, 'signal'> {
  readonly legend?: Legend;
}

/** A part of an archive. */
export interface Range {
  readonly place: ArchivePlace;
  readonly filename: string;
  /** Left out where finding it is part of the work. */
  readonly container?: Container;
  readonly start: number;
  readonly end: number;
  /** Whether `start` is just some offset, from which the first record must be searched. */
  readonly isGuess?: boolean;
}

export type RangeOutcome = (RangeSummary & { readonly size: number }) | { readonly error: SentError };

export async function openRangeReader(
  source: ByteSource,
  range: Pick<Range, 'filename' | 'container' | 'start'>,
  job: Job,
  signal?: AbortSignal,
): Promise<RangeReader> {
  const window = new Window(source, new Pace(signal));
  const framing = await openFraming(window, range.container ?? (await detectContainer(window)), job.skim);
  const options = { filename: range.filename, legend: job.legend, strict: job.strict };
  return new RangeReader(framing, new Recipe(job), options, range.start);
}

async function readRange(range: Range, job: Job, signal?: AbortSignal): Promise<[RangeSummary, Buffer[]]> {
  const source = await openArchive(range.place, { ...job, signal });
  try {
    const reader = await openRangeReader(source, range, job, signal);
    if (range.isGuess) await reader.guessStart(range.end);
    return await reader.read(range.end);
  } finally {
    await source.close?.();
  }
}

/** Small files come several to a task. Their lines follow each other in `lines`. */
export const rangeTask: Task<{ ranges: Range[]; job: Job }, { outcomes: RangeOutcome[]; lines: ArrayBuffer }> = {
  name: 'index',
  async run({ ranges, job }, signal) {
    const outcomes: RangeOutcome[] = [];
    const lines: Buffer[] = [];
    for (const range of ranges) {
      try {
        const [summary, pieces] = await readRange(range, job, signal);
        outcomes.push({ ...summary, size: pieces.reduce((size, piece) => size + piece.length, 0) });
        lines.push(...pieces);
      } catch (error) {
        if (!(error instanceof SurtkitError)) throw error;
        outcomes.push({ error: describeError(error) });
      }
    }
    return { outcomes, lines: joinBytes(lines) };
  },
};
