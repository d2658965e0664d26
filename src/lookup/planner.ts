import type { IndexLine } from '../cdx/line.js';
import { compareText } from '../cdx/order.js';
import { whenReady } from '../core/byte-source.js';
import { SurtkitError } from '../core/errors.js';
import type { Stop } from '../core/pace.js';
import { withUts46 } from '../url/uts46.js';
import type { Searcher } from './candidates.js';
import { closestOf, outwards } from './closest.js';
import type { Cursor } from './cursor.js';
import { compileCollapse, compileFilters } from './filters.js';
import { Gaps } from './gaps.js';
import { isRevisitLine } from './originals.js';
import { endOfPeriod, timeBounds, toDigits, type Query } from './query.js';
import { targetOf, type SearchRange, type Target } from './ranges.js';
import type { Plan } from './results.js';
import { RevisitResolver } from './revisits.js';
import {
  concatScans,
  emptyScan,
  EVERYTHING,
  filterScan,
  mapBatches,
  mergeScans,
  type Eager,
  type KeyRange,
  type Scan,
} from './scan.js';
import type { Question, UrlTarget } from './servers/types.js';
import { filesOf, hasServers, type Table } from './table.js';

const MAX_CLOSEST = 1_000_000;

const byTimestamp = (a: IndexLine, b: IndexLine): number => compareText(a.timestamp, b.timestamp);
const byPosition = (a: IndexLine, b: IndexLine): number => compareText(a.position, b.position);
const timestampOf = (line: IndexLine): string => line.timestamp;
const positionOf = (line: IndexLine): string => line.position;
const noMark = (): string => '';

export const intersect = (a: KeyRange, b: KeyRange): KeyRange => ({
  start: a.start > b.start ? a.start : b.start,
  end: a.end < b.end ? a.end : b.end,
});

/** Narrows `range` to the part from the cursor's mark on, in the direction of the scan. */
function remainder(range: KeyRange, cursor: Cursor | undefined, reverse: boolean): KeyRange {
  if (!cursor) return range;
  return intersect(
    range,
    reverse ? { start: range.start, end: `${cursor.mark}!` } : { start: cursor.mark, end: range.end },
  );
}

/** Turns queries into scans of one table. */
export class QueryPlanner {
  readonly #gaps: Gaps;
  readonly #files: Table;
  readonly #hasServers: boolean;

  constructor(private readonly table: Table) {
    // Gaps are found in the unfiltered table, since lines that access rules hide now may be visible later.
    this.#gaps = new Gaps(filesOf(table.unguarded ?? table));
    this.#files = filesOf(table);
    this.#hasServers = hasServers(table);
  }

  #scan(
    stretch: SearchRange,
    range: KeyRange,
    reverse: boolean,
    signal: Stop | undefined,
  ): Scan<IndexLine> | undefined {
    if (range.start >= range.end || (stretch.isRare && this.#gaps.covers(stretch))) return undefined;
    const all = this.#files.scan(range, reverse, signal);
    const scan = stretch.keep ? filterScan(all, stretch.keep) : all;
    if (!stretch.isRare) return scan;
    let known: Scan<IndexLine> | undefined;
    const begin = (isEmpty: boolean): Eager<IndexLine[] | undefined> => {
      known = isEmpty ? emptyScan : scan;
      return known();
    };
    return () => (known ? known() : whenReady(this.#gaps.learn(stretch), begin));
  }

  /** Merges the servers' lines within `range` into those of the files. A line that both have comes once. */
  #withServers(ofFiles: Scan<IndexLine>, question: Question, range: KeyRange, reverse: boolean): Scan<IndexLine> {
    const ofServers = this.table.scan(range, reverse, question.query.signal, question);
    const byPlace = question.target.match === 'exact' ? byTimestamp : byPosition;
    const sign = reverse ? -1 : 1;
    // At the same time the files' line comes first, since its record needs no request.
    const compare = (a: IndexLine, b: IndexLine): number => sign * byPlace(a, b) || (a.text === b.text ? 0 : -1);
    return mergeScans([ofFiles, ofServers], compare, true);
  }

  /**
   * Merges one URL's captures from all its keys in order of time. It seeks to the time bounds rather than filtering.
   */
  #byTime(target: Target, times: KeyRange, reverse: boolean, query: Query): Scan<IndexLine> {
    const { ranges } = target;
    const scans: Scan<IndexLine>[] = [];
    for (const stretch of ranges) {
      const range = { start: stretch.start + times.start, end: stretch.start + times.end };
      const scan = this.#scan(stretch, range, reverse, query.signal);
      if (scan) scans.push(scan);
    }
    const scan = reverse ? mergeScans(scans.reverse(), (a, b) => byTimestamp(b, a)) : mergeScans(scans, byTimestamp);
    if (!this.#hasServers) return scan;
    // A server is asked once, and its lines are given the URL's first key.
    const range = { start: ranges[0].start + times.start, end: ranges[0].start + times.end };
    return this.#withServers(scan, { target, query }, range, reverse);
  }

  #byKey(target: Target, query: Query, reverse: boolean, cursor: Cursor | undefined): Scan<IndexLine> {
    const scans = target.ranges.map(
      (stretch) => this.#scan(stretch, remainder(stretch, cursor, reverse), reverse, query.signal) ?? emptyScan,
    );
    let scan = concatScans(reverse ? scans.reverse() : scans);
    if (this.#hasServers && target.ranges.some(({ start, end }) => start < end))
      scan = this.#withServers(scan, { target, query }, remainder(EVERYTHING, cursor, reverse), reverse);
    const { start, end } = timeBounds(query);
    return (query.from ?? query.to) === undefined
      ? scan
      : filterScan(scan, ({ timestamp }) => timestamp >= start && timestamp < end);
  }

  #ordered(target: Target, query: Query, closest: string | undefined, cursor: Cursor | undefined): Plan {
    const reverse = query.reverse === true && closest === undefined;
    const seek = closest === undefined ? cursor : undefined;
    if (target.match !== 'exact')
      return { scan: this.#byKey(target, query, reverse, seek), markOf: closest ? noMark : positionOf };
    const times = timeBounds(query);
    if (closest === undefined)
      return {
        scan: this.#byTime(target, remainder(times, seek, reverse), reverse, query),
        markOf: timestampOf,
      };
    const before = this.#byTime(target, intersect(times, { start: '', end: closest }), true, query);
    const after = this.#byTime(target, intersect(times, { start: closest, end: ':' }), false, query);
    return { scan: outwards(before, after, closest), markOf: noMark };
  }

  /** Scans a range that lies within one key. */
  #underKey(range: KeyRange, signal: Stop | undefined): Scan<IndexLine> {
    const scan = this.#files.scan(range, false, signal);
    if (!this.#hasServers) return scan;
    const [key] = range.start.split(' ', 1);
    const target: Target = { match: 'exact', ranges: [{ start: `${key} `, end: `${key}!` }] };
    return this.#withServers(scan, { target, query: { signal } }, range, false);
  }

  resolver({ dialect, signal, resolveRevisits }: Query): RevisitResolver {
    const targetOfUrl = async (url: string): Promise<UrlTarget> =>
      withUts46(() => ({ ...targetOf(url, { match: 'exact', dialect }), url }));
    const searcher: Searcher = {
      range: (range) => this.#underKey(range, signal),
      moment: async (url, time) =>
        this.#byTime(await targetOfUrl(url), timeBounds({ from: time, to: time }), false, {
          from: time,
          to: time,
          signal,
        }),
      keys: async (url) => {
        const { ranges } = await targetOfUrl(url);
        return ranges.map((stretch) => ({
          // Under another dialect's key, only the lines that belong to the URL's own key are kept.
          name: stretch.keep ? stretch.start + ranges[0].start : stretch.start,
          scan: () =>
            stretch === ranges[0]
              ? this.#underKey(stretch, signal)
              : (this.#scan(stretch, stretch, false, signal) ?? emptyScan),
        }));
      },
      posts: async (url) => {
        const { ranges } = await targetOfUrl(url);
        // Most dialects sort the arguments, so the method may stand anywhere among them.
        const [path] = ranges[0].start.split(/[? ]/, 1);
        const isPosted = (line: IndexLine): boolean => line.key.includes('__wb_method=');
        const range = { start: `${path}?`, end: `${path}@` };
        return { name: range.start, scan: () => filterScan(this.#files.scan(range, false, signal), isPosted) };
      },
    };
    return new RevisitResolver(searcher, typeof resolveRevisits === 'function' ? resolveRevisits : undefined);
  }

  /** Plans a query. Revisits are resolved before filtering, so that filters see the original's type and status. */
  plan(target: Target, query: Query, cursor: Cursor | undefined): Plan | Promise<Plan> {
    const digits = toDigits('closest', query.closest);
    const closest = digits && endOfPeriod(digits);
    if (query.stage?.hasMemory) {
      // A stateful stage must see every line from the start, so the cursor counts rows instead of seeking.
      const reverse = closest === undefined && query.reverse;
      const { scan } = this.#ordered(target, { ...query, reverse }, undefined, undefined);
      return this.#refine({ scan, markOf: noMark }, query, closest, cursor);
    }
    const plan = this.#ordered(target, query, closest, cursor);
    const isRanked = closest !== undefined && target.match !== 'exact';
    return isRanked || query.filter !== undefined || query.resolveRevisits || query.stage
      ? this.#refine(plan, query, isRanked ? closest : undefined, cursor)
      : plan;
  }

  async #refine(
    { scan, markOf }: Plan,
    query: Query,
    rankedBy: string | undefined,
    cursor: Cursor | undefined,
  ): Promise<Plan> {
    if (query.resolveRevisits) {
      const resolver = this.resolver(query);
      scan = mapBatches(scan, async (lines) => {
        for (const [i, line] of lines.entries()) if (isRevisitLine(line)) lines[i] = await resolver.resolveLine(line);
        return lines;
      });
    }
    if (query.filter !== undefined) scan = filterScan(scan, await compileFilters(query.filter));
    if (query.stage) scan = query.stage.apply(scan);
    if (rankedBy === undefined) return { scan, markOf };

    const count = (cursor?.count ?? 0) + (query.limit ?? Infinity) + 1;
    if (count > MAX_CLOSEST + 1)
      throw new SurtkitError('bad-option', `closest over many URLs needs a limit, of at most ${MAX_CLOSEST}`);
    // Collapse before ranking, since lines that are adjacent by distance in time have nothing to do with each other.
    if (query.collapse !== undefined) scan = filterScan(scan, compileCollapse(query.collapse));
    return { scan: closestOf(scan, rankedBy, count), markOf, isCollapsed: true };
  }
}
