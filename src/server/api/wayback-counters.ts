import { setField } from '../../cdx/capture.js';
import { IndexLine } from '../../cdx/line.js';
import { detach } from '../../core/byte-string.js';
import { comparableDigest } from '../../core/digest.js';
import type { LineTest } from '../../lookup/filters.js';
import type { Scan } from '../../lookup/scan.js';
import { badRequest, isSet, type RequestContext } from '../request-context.js';

/** Each counter's parameter and column, in the order of the columns. */
const COUNTERS = [
  ['showDupeCount', 'dupecount'],
  ['showSkipCount', 'skipcount'],
  ['showGroupCount', 'groupcount'],
  ['lastSkipTimestamp', 'endtimestamp'],
  ['showUniqCount', 'uniqcount'],
] as const;

export type CounterColumn = (typeof COUNTERS)[number][1];

const MAX_COUNTED_DIGESTS = 1_000_000;

/** A row, and the lines after it that filters and collapsing left out. */
interface RowGroup {
  readonly row: IndexLine;
  readonly earlierDuplicates: number;
  readonly digests: Set<string>;
  last: IndexLine;
  size: number;
}

/** The columns that a request adds to each row. */
export function counterColumns(context: RequestContext): CounterColumn[] {
  const asked = new Set(COUNTERS.filter(([name]) => isSet(context, name)).map(([, column]) => column));
  if (asked.has('uniqcount')) asked.add('groupcount');
  if (asked.has('endtimestamp') && !asked.has('skipcount') && !asked.has('groupcount'))
    throw badRequest('lastSkipTimestamp needs showSkipCount or showGroupCount');
  return COUNTERS.map(([, column]) => column).filter((column) => asked.has(column));
}

function digestOf(line: IndexLine, counted: { readonly size: number }): string {
  if (counted.size > MAX_COUNTED_DIGESTS)
    throw badRequest(`at most ${MAX_COUNTED_DIGESTS} distinct digests can be counted; narrow the query`);
  return detach(comparableDigest(line.field('digest') ?? ''));
}

function countedRow({ row, earlierDuplicates, digests, last, size }: RowGroup, columns: CounterColumn[]): IndexLine {
  const values = {
    dupecount: earlierDuplicates,
    skipcount: size - 1,
    groupcount: size,
    endtimestamp: last.timestamp,
    uniqcount: digests.size,
  };
  const capture = { ...row.capture, extra: { ...row.capture.extra } };
  for (const column of columns) setField(capture, column, String(values[column]));
  return IndexLine.of(capture, row.origin);
}

/** Yields the lines that `isRow` accepts, with counters added. Each waits for the next, which ends its group. */
export function withCounters(scan: Scan<IndexLine>, isRow: LineTest, columns: CounterColumn[]): Scan<IndexLine> {
  const rowsByDigest = new Map<string, number>();
  let group: RowGroup | undefined;

  function startGroup(row: IndexLine): RowGroup {
    let earlierDuplicates = 0;
    if (columns.includes('dupecount')) {
      const digest = digestOf(row, rowsByDigest);
      earlierDuplicates = rowsByDigest.get(digest) ?? 0;
      rowsByDigest.set(digest, earlierDuplicates + 1);
    }
    return { row, earlierDuplicates, digests: new Set(), last: row, size: 0 };
  }

  return async () => {
    const lines = await scan();
    if (!lines) {
      const lastRow = group && [countedRow(group, columns)];
      group = undefined;
      return lastRow;
    }
    const rows: IndexLine[] = [];
    for (const line of lines) {
      if (isRow(line)) {
        if (group) rows.push(countedRow(group, columns));
        group = startGroup(line);
      }
      if (!group) continue;
      group.size++;
      group.last = line;
      if (columns.includes('uniqcount')) group.digests.add(digestOf(line, group.digests));
    }
    return rows;
  };
}
