// Combines a collection's segments and log into one table.
import { IndexLine, type LineOrigin } from '../../cdx/line.js';
import { compareText } from '../../cdx/order.js';
import { countBefore } from '../../core/bisection.js';
import type { ByteString } from '../../core/byte-string.js';
import { emptyScan, filterScan, mergeScans, type Scan } from '../scan.js';
import type { Table } from '../table.js';
import { hashOfOnlyKey, type KeyFilter } from './key-filter.js';

/** No chain of aliases is followed for more steps than this. */
const MAX_HOPS = 32;

/** Lines that are added, or lines that are removed from the layers below. */
export interface Layer {
  readonly table: Table;
  /** Set only for a layer of removed lines: their `origin.name`, by which they are recognized after merging. */
  readonly removes?: string;
  readonly keys?: KeyFilter;
}

/** Makes a table of lines that are already sorted, in memory. */
export function tableOfLines(texts: readonly ByteString[], origin: LineOrigin): Table {
  const lines = texts.flatMap((text) => IndexLine.parse(text, origin) ?? []);
  return {
    scan({ start, end }, reverse) {
      const first = countBefore(lines, ({ position }) => position < start);
      if (first === lines.length || lines[first].position >= end) return emptyScan;
      const found = lines.slice(
        first,
        countBefore(lines, ({ position }) => position < end),
      );
      // A caller may modify a line's capture, so each scan gets fresh lines.
      const batches = [(reverse ? found.reverse() : found).map(({ text }) => IndexLine.parse(text, origin)!)];
      return () => batches.pop();
    },
  };
}

const forwards = (a: IndexLine, b: IndexLine): number => compareText(a.text, b.text);
const backwards = (a: IndexLine, b: IndexLine): number => compareText(b.text, a.text);

/** Combines layers, given oldest first, into one table. The newest layer that adds or removes a line wins. */
export function stackLayers(layers: readonly Layer[]): Table {
  const newestFirst = layers.toReversed();
  const removing = new Set(layers.flatMap(({ removes }) => removes ?? []));
  const isThere = (line: IndexLine): boolean => !removing.has(line.origin.name);
  return {
    scan(range, reverse, signal) {
      const hash = layers.length > 2 ? hashOfOnlyKey(range) : undefined;
      const scans: Scan<IndexLine>[] = [];
      for (const { table, keys } of newestFirst) {
        // Most keys are in the oldest layer, which is the largest, so its Bloom filter is not worth building.
        const isPassedOver = hash !== undefined && table !== layers[0].table && keys?.mayHold(hash) === false;
        const scan = isPassedOver ? emptyScan : table.scan(range, reverse, signal);
        if (scan !== emptyScan) scans.push(scan);
      }
      const merged = mergeScans(scans, reverse ? backwards : forwards, true);
      return removing.size === 0 ? merged : filterScan(merged, isThere);
    },
  };
}

/** Makes a function that lists a key's equivalents: all keys whose chains of aliases end at the same key. */
export function aliasGroups(targets: ReadonlyMap<string, string>): (key: string) => readonly string[] {
  function endOf(key: string): string {
    const chain = [key];
    for (let next = targets.get(key); next !== undefined && chain.length <= MAX_HOPS; next = targets.get(next)) {
      // If the aliases form a loop, its smallest key is taken as the end.
      if (chain.includes(next)) return chain.slice(chain.indexOf(next)).sort()[0];
      chain.push(next);
    }
    return chain.at(-1)!;
  }
  const groups = new Map<string, string[]>();
  for (const from of targets.keys()) {
    const end = endOf(from);
    if (!groups.has(end)) groups.set(end, [end]);
    if (from !== end) groups.get(end)!.push(from);
  }
  return (key) => groups.get(endOf(key)) ?? [];
}
