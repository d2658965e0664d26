import type { ByteSource } from '../../core/byte-source.js';
import { indexInOrder, type IndexedRange, type ReadAhead, type SequentialArchive } from '../../indexer/in-order.js';
import type { RangeSummary } from '../../indexer/range-reader.js';
import { Tally } from '../../indexer/tally.js';
import { nodeRuntime } from '../../node/runtime.js';
import type { Pool } from '../../node/threads/pool.js';
import { reviveError } from '../../node/threads/task.js';
import { isUrl } from '../../source/location.js';
import type { Input } from './inputs.js';
import { RangePlanner } from './plan.js';
import { rangeTask, type ArchiveRange, type IndexJob } from './range-task.js';
import { readAheadOn } from './read-ahead.js';

type RangeOutcome = IndexedRange | { readonly error: unknown };

/** The next range of an input, or the error that ends it. `bytes` is how much of the input it accounts for. */
export type InputPart = { readonly input: Input; readonly bytes: number } & RangeOutcome;

async function runRanges(pool: Pool, ranges: ArchiveRange[], job: IndexJob): Promise<RangeOutcome[]> {
  // Plain local files are mostly skipped over, which is too little work to start a thread for.
  const isLight = ranges.every(({ container, archive }) => container === 'warc' && !isUrl(archive.location));
  const { outcomes, lines } = await pool.run(rangeTask, { ranges, job }, isLight);
  let end = 0;
  return outcomes.map((outcome) => {
    if ('error' in outcome) return { error: reviveError(outcome.error) };
    end += outcome.size;
    return { summary: outcome.summary, lines: new Uint8Array(lines, end - outcome.size, outcome.size) };
  });
}

async function* readSequential(
  input: Input,
  archive: SequentialArchive,
  pool: Pool,
  job: IndexJob,
  signal?: AbortSignal,
): AsyncGenerator<InputPart> {
  const readAheadIn = (source: ByteSource): ReadAhead => readAheadOn(pool, source, archive.filename, job);
  const ranges = indexInOrder(archive, { ...job, signal }, nodeRuntime, pool.threads > 1 ? readAheadIn : undefined);
  try {
    for await (const range of ranges) yield { ...range, input };
  } catch (error) {
    yield { input, error, bytes: 0 };
  }
}

/** Adds a part to a tally, or throws its error if it failed. */
export function countPart(tally: Tally, part: InputPart): void {
  if ('error' in part) tally.countFailure(part.error, part.input.isOptional);
  else tally.countRange(part);
}

/**
 * Yields the parts of a range, given the offset where the range before it left off, and returns where this one does. An
 * outcome that guessed its start counts only if it guessed that offset. Otherwise the range is read again from there.
 */
async function* settleRange(
  { input, range }: { input: Input; range: ArchiveRange },
  guessed: RangeOutcome,
  start: number,
  readAgain: (range: ArchiveRange) => Promise<RangeOutcome>,
): AsyncGenerator<InputPart, number> {
  const isGuessRight = start < range.end && 'summary' in guessed && guessed.summary.start === start;
  let outcome = !range.isGuess || isGuessRight ? guessed : undefined;
  let next = start;
  // A range that made too many lines has ended early, and goes on in further rounds.
  while (outcome || next < range.end) {
    outcome ??= await readAgain({ ...range, start: next, isGuess: false });
    const summary: RangeSummary | undefined = 'summary' in outcome ? outcome.summary : undefined;
    yield { ...outcome, input, bytes: summary ? summary.next - next : 0 };
    next = !summary || summary.isAtEnd ? Infinity : summary.next;
    outcome = undefined;
  }
  return next;
}

/** Reads all ranges on a pool and yields them in order. The result never depends on how a file was cut. */
export async function* readParts(
  planner: RangePlanner,
  pool: Pool,
  job: IndexJob,
  signal?: AbortSignal,
): AsyncGenerator<InputPart> {
  const readAgain = async (range: ArchiveRange): Promise<RangeOutcome> =>
    (await pool.wait(runRanges(pool, [range], job)))[0];
  const started = pool.map(planner.batches(), async (items) => {
    const ranges = items.flatMap((item) => (item.kind === 'range' ? [item.range] : []));
    return { items, outcomes: ranges.length > 0 ? await runRanges(pool, ranges, job) : [] };
  });
  let next = 0;
  for await (const { items, outcomes } of started) {
    for (const [i, item] of items.entries()) {
      if (item.kind === 'failure') yield { input: item.input, error: item.error, bytes: 0 };
      else if (item.kind === 'stream') yield* readSequential(item.input, item.stream, pool, job, signal);
      else next = yield* settleRange(item, outcomes[i], item.range.isGuess ? next : 0, readAgain);
    }
  }
}
