import type { ByteSource } from '../../core/byte-source.js';
import { indexInOrder, type ReadAhead, type SequentialArchive } from '../../indexer/in-order.js';
import type { IndexedRange } from '../../indexer/range-reader.js';
import type { Tally } from '../../indexer/tally.js';
import { nodeRuntime } from '../../node/runtime.js';
import type { Pool } from '../../node/threads/pool.js';
import { reviveError } from '../../node/threads/task.js';
import { isUrl } from '../../source/location.js';
import type { Input } from './inputs.js';
import type { RangePlanner } from './plan.js';
import { rangeTask, type ArchiveRange, type IndexJob } from './range-task.js';
import { readAheadOn } from './read-ahead.js';
import { settleParts, type RangeOutcome, type SettledPart } from './settle.js';

export type InputPart = SettledPart<IndexedRange>;

async function runRanges(pool: Pool, ranges: ArchiveRange[], job: IndexJob): Promise<RangeOutcome<IndexedRange>[]> {
  // Payloads in uncompressed local WARCs are mostly skipped, which leaves too little work to start a thread for.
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

/** Indexes all ranges on a pool and yields them in order. */
export function readParts(
  planner: RangePlanner,
  pool: Pool,
  job: IndexJob,
  signal?: AbortSignal,
): AsyncGenerator<InputPart> {
  return settleParts(planner, pool, {
    readRanges: (ranges) => runRanges(pool, ranges, job),
    readSequential: (input, archive) => readSequential(input, archive, pool, job, signal),
  });
}
