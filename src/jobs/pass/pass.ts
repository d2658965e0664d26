import type { LineOrigin } from '../../cdx/line.js';
import { SurtkitError } from '../../core/errors.js';
import { pickOptions, urlText } from '../../core/options.js';
import type { FileStretch } from '../../formats/index-parts.js';
import { joinEdges, type Edges } from '../../formats/line-scanner.js';
import { toChunk } from '../../formats/lines.js';
import { compileFilters } from '../../lookup/filters.js';
import type { Index } from '../../lookup/index.js';
import { QUERY_OPTIONS } from '../../lookup/option-tables.js';
import { timeBounds, type Query } from '../../lookup/query.js';
import { targetOf, type SearchRange } from '../../lookup/ranges.js';
import { batchesOf, EVERYTHING } from '../../lookup/scan.js';
import { Pool, type ThreadOptions } from '../../node/threads/pool.js';
import type { Task } from '../../node/threads/task.js';
import type { Selection } from '../selection.js';
import { storedIndexOf } from './part-plan.js';
import type { PartQuery } from './part-task.js';

const PART_SIZE = 1 << 20;
/** A worker takes about as long to start and warm up as this thread needs for so many bytes of lines. */
const WORKER_COST = 64 << 20;

/** What a pass needs to know besides the query. */
export interface PassOptions extends ThreadOptions {
  /** All the files of the index. It must be empty if the index also has sources that are not files. */
  readonly files: readonly string[];
  /** About how many bytes of lines a thread takes at a time. */
  readonly partSize?: number;
}

interface PlannedRange {
  readonly range: SearchRange;
  /** If this is empty, the index's general reader reads the range. */
  readonly stretches: readonly FileStretch[];
}

/** Whether a query can be run in parts: each line is selected on its own, and results are in stored order. */
function isDivisible({ limit, cursor, collapse, closest, reverse, resolveRevisits, stage }: Query): boolean {
  return (limit ?? cursor ?? collapse ?? closest ?? stage) === undefined && !reverse && !resolveRevisits;
}

/** Runs `work`, or returns `undefined` if it throws a SurtkitError. The caller then uses the index's general reader. */
export async function unlessUnusual<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof SurtkitError) return undefined;
    throw error;
  }
}

/** One scan of a wide selection, split into parts that threads read directly from the index's files. */
export class Pass {
  private constructor(
    private readonly index: Index,
    private readonly selection: Selection & { readonly url: string },
    private readonly plan: readonly PlannedRange[],
    readonly origin: LineOrigin,
    private readonly threads: number | undefined,
    private readonly isLight: boolean,
  ) {}

  /** Plans a pass. Returns `undefined` if the selection is small, or the index or the query does not allow one. */
  static async plan(index: Index, given: Selection, options: PassOptions): Promise<Pass | undefined> {
    const { files, threads, partSize = PART_SIZE } = options;
    // Making a pool validates `threads`, so that a bad value is refused even if no pass follows.
    await new Pool(threads).close();
    if (!isDivisible(given)) return undefined;
    const selection =
      given.url === undefined ? { ...given, url: '*', match: undefined } : { ...given, url: urlText(given.url) };
    return unlessUnusual(async () => {
      const { match, ranges } = targetOf(selection.url, selection);
      const stored = match === 'exact' ? undefined : storedIndexOf(index, files);
      if (!stored) return undefined;
      const plan: PlannedRange[] = [];
      for (const range of ranges) {
        // A range with a `keep` function is read on this thread, since functions cannot be sent to workers.
        const stretches = range.keep ? [] : await stored.stretchesOf(range, partSize);
        plan.push({ range, stretches: stretches.length > 1 ? stretches : [] });
      }
      const size = plan.reduce((sum, { stretches }) => sum + stretches.length * partSize, 0);
      if (size === 0) return undefined;
      await compileFilters(selection.filter ?? []);
      return new Pass(index, selection, plan, stored.origin, threads, size < WORKER_COST);
    });
  }

  async *#parts(): AsyncGenerator<PartQuery> {
    const { origin, selection } = this;
    const { url, filter, from, to } = selection;
    const times = (from ?? to) === undefined ? undefined : timeBounds(selection);
    for (const { range, stretches } of this.plan) {
      const { start, end } = range;
      for (const content of stretches) yield { origin, content, range: { start, end }, filter, times };
      if (stretches.length > 0) continue;
      const { nextLines } = this.index.lookupWithin(range, url, pickOptions<Query>(selection, QUERY_OPTIONS));
      for await (const lines of batchesOf(nextLines))
        yield { origin, content: toChunk(lines.map(({ text }) => text)), range: EVERYTHING };
    }
  }

  /** Runs a task on every part, and yields the results in index order. `inputOf` adds to each part's input. */
  async *run<Input extends object, Output extends Edges>(
    task: Task<PartQuery & Input, Output>,
    inputOf: () => Input,
  ): AsyncGenerator<Output> {
    const pool = new Pool(this.threads, this.selection.signal);
    const outputs = pool.map(this.#parts(), async (part) => ({
      start: part.range.start,
      output: await pool.run(task, { ...part, ...inputOf() }, this.isLight),
    }));
    // The parts at the ends of a range hold some lines beyond it, so order is checked only within a range.
    let previous: { start: string; edges: Edges } | undefined;
    try {
      for await (const { start, output } of outputs) {
        previous = { start, edges: previous?.start === start ? joinEdges(previous.edges, output) : output };
        yield output;
      }
    } finally {
      await pool.close();
    }
  }
}
