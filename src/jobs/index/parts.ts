import { SurtkitError } from '../../core/errors.js';
import { isUrl } from '../../source/location.js';
import type { Pool } from '../../node/threads/pool.js';
import { reviveError } from '../../node/threads/task.js';
import type { Input } from './inputs.js';
import type { Planner, Step } from './plan.js';
import type { RangeSummary } from '../../indexer/range-reader.js';
import { openRangeReader, rangeTask, type Job, type Range } from './range-task.js';

/** A stream's lines are handed on after this many of its bytes. */
const STREAM_RANGE = 8 << 20;

type Outcome = { readonly summary: RangeSummary; readonly lines: Uint8Array } | { readonly error: unknown };

/** The next stretch of an input, or the error that ends it. `bytes` is how much of the input it accounts for. */
export type Part = { readonly input: Input; readonly bytes: number } & Outcome;

async function runRanges(pool: Pool, ranges: Range[], job: Job): Promise<Outcome[]> {
  const isLight = ranges.every(({ container, place }) => container === 'warc' && !isUrl(place.location));
  const { outcomes, lines } = await pool.run(rangeTask, { ranges, job }, isLight);
  let at = 0;
  return outcomes.map((summary) =>
    'error' in summary
      ? { error: reviveError(summary.error) }
      : { summary, lines: new Uint8Array(lines, (at += summary.size) - summary.size, summary.size) },
  );
}

async function* readStream(
  step: Extract<Step, { openStream: unknown }>,
  job: Job,
  signal?: AbortSignal,
): AsyncGenerator<Part> {
  const { input, filename } = step;
  let source;
  try {
    source = await step.openStream();
    const reader = await openRangeReader(source, { filename, start: 0 }, job, signal);
    for (let next = 0, isAtEnd = false; !isAtEnd;) {
      const [summary, pieces] = await reader.read(next + STREAM_RANGE);
      ({ next, isAtEnd } = summary);
      // A download that failed must not pass for an empty archive.
      if (next === 0 && step.size === 0)
        throw new SurtkitError('unreadable', 'it ended before its first byte', { file: source.name });
      if (isAtEnd) summary.damage.push(...(source.damage ?? []));
      yield {
        input,
        summary,
        lines: Buffer.concat(pieces),
        bytes: step.size ? +isAtEnd * step.size : next - summary.start,
      };
    }
  } catch (error) {
    yield { input, error, bytes: 0 };
  } finally {
    await source?.close?.();
  }
}

/**
 * Reads all ranges on a pool and yields them in order. A range that guessed its start counts only if the one before it
 * ends exactly there, and is read again otherwise. So the result never depends on how a file was cut.
 */
export async function* readParts(planner: Planner, pool: Pool, job: Job, signal?: AbortSignal): AsyncGenerator<Part> {
  const started = pool.map(planner.batches(), async (steps) => {
    const ranges = steps.flatMap((step) => ('range' in step ? [step.range] : []));
    return { steps, outcomes: ranges.length > 0 ? await runRanges(pool, ranges, job) : [] };
  });
  let next = 0;
  for await (const { steps, outcomes } of started) {
    for (const [i, step] of steps.entries()) {
      if ('error' in step) yield { ...step, bytes: 0 };
      else if ('openStream' in step) yield* readStream(step, job, signal);
      if (!('range' in step)) continue;

      const { input, range } = step;
      let outcome: Outcome | undefined = outcomes[i];
      if (!range.isGuess) next = 0;
      else if (next >= range.end || 'error' in outcome || outcome.summary.start !== next) outcome = undefined;
      while (outcome || next < range.end) {
        outcome ??= (await pool.wait(runRanges(pool, [{ ...range, start: next, isGuess: false }], job)))[0];
        const summary: RangeSummary | undefined = 'summary' in outcome ? outcome.summary : undefined;
        yield { ...outcome, input, bytes: (summary?.next ?? next) - next };
        next = !summary || summary.isAtEnd ? Infinity : summary.next;
        outcome = undefined;
      }
    }
  }
}
