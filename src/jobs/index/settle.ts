import type { SequentialArchive } from '../../indexer/in-order.js';
import type { RangeSummary } from '../../indexer/range-reader.js';
import type { Pool } from '../../node/threads/pool.js';
import type { Input } from './inputs.js';
import type { RangePlanner } from './plan.js';
import type { ArchiveRange } from './range-task.js';

/** Where the reading of a range began and left off. */
export type RangeBounds = Pick<RangeSummary, 'start' | 'next' | 'isAtEnd'>;

interface BoundedResult {
  readonly summary: RangeBounds;
}

/** What reading a range gave, or the error that ended it. */
export type RangeOutcome<Result> = Result | { readonly error: unknown };

/** The next range of an input, or the error that ends it. `bytes` is how much of the input it accounts for. */
export type SettledPart<Result> = { readonly input: Input; readonly bytes: number } & RangeOutcome<Result>;

/** How a job reads archives. */
export interface RangeWork<Result> {
  /** Reads ranges as one task of the pool. */
  readRanges(ranges: ArchiveRange[]): Promise<RangeOutcome<Result>[]>;
  /** Reads an archive that cannot be cut. */
  readSequential(input: Input, archive: SequentialArchive): AsyncGenerator<SettledPart<Result>>;
}

/**
 * Yields the parts of a range, given the offset `start` where the previous range ended, and returns where this one
 * ends. A result that guessed its first record is used only if the guess was `start`. Otherwise the range is read
 * again.
 */
async function* settleRange<Result extends BoundedResult>(
  { input, range }: { input: Input; range: ArchiveRange },
  guessed: RangeOutcome<Result>,
  start: number,
  readAgain: (range: ArchiveRange) => Promise<RangeOutcome<Result>>,
): AsyncGenerator<SettledPart<Result>, number> {
  const isGuessRight = start < range.end && 'summary' in guessed && guessed.summary.start === start;
  let outcome = !range.isGuess || isGuessRight ? guessed : undefined;
  let next = start;
  // A range that made too much output has ended early, and goes on in further rounds.
  while (outcome || next < range.end) {
    outcome ??= await readAgain({ ...range, start: next, isGuess: false });
    const summary: RangeBounds | undefined = 'summary' in outcome ? outcome.summary : undefined;
    yield { ...outcome, input, bytes: summary ? summary.next - next : 0 };
    next = !summary || summary.isAtEnd ? Infinity : summary.next;
    outcome = undefined;
  }
  return next;
}

/** Reads all ranges on a pool and yields them in order. The result never depends on how a file was cut. */
export async function* settleParts<Result extends BoundedResult>(
  planner: RangePlanner,
  pool: Pool,
  work: RangeWork<Result>,
): AsyncGenerator<SettledPart<Result>> {
  const readAgain = async (range: ArchiveRange): Promise<RangeOutcome<Result>> =>
    (await pool.wait(work.readRanges([range])))[0];
  const started = pool.map(planner.batches(), async (items) => {
    const ranges = items.flatMap((item) => (item.kind === 'range' ? [item.range] : []));
    return { items, outcomes: ranges.length > 0 ? await work.readRanges(ranges) : [] };
  });
  let next = 0;
  for await (const { items, outcomes } of started) {
    for (const [i, item] of items.entries()) {
      if (item.kind === 'failure') yield { input: item.input, error: item.error, bytes: 0 };
      else if (item.kind === 'stream') yield* work.readSequential(item.input, item.stream);
      else next = yield* settleRange(item, outcomes[i], item.range.isGuess ? next : 0, readAgain);
    }
  }
}
