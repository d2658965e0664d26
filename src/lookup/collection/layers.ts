// A collection's segments and log as one table.
import { IndexLine, type LineOrigin } from '../../cdx/line.js';
import { compareText } from '../../cdx/order.js';
import type { ByteString } from '../../core/byte-string.js';
import { emptyScan, filterScan, mergeScans } from '../scan.js';
import type { Table } from '../table.js';

/** No chain of aliases is followed for more steps than this. */
const MAX_HOPS = 32;

/** Lines that are added, or lines that are removed from the layers below. */
export interface Layer {
  readonly table: Table;
  /** For removed lines, the name of their origin. */
  readonly removes?: string;
}

function countBefore(lines: readonly IndexLine[], position: ByteString): number {
  let low = 0;
  let high = lines.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (lines[middle].position < position) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Sorted lines in memory. */
export function tableOfLines(texts: readonly ByteString[], origin: LineOrigin): Table {
  const lines = texts.flatMap((text) => IndexLine.parse(text, origin) ?? []);
  return {
    scan({ start, end }, reverse) {
      const found = lines.slice(countBefore(lines, start), countBefore(lines, end));
      if (found.length === 0) return emptyScan;
      // A reader may change the capture of a line that it is given, so each gets its own.
      const batches = [(reverse ? found.reverse() : found).map(({ text }) => IndexLine.parse(text, origin)!)];
      return () => batches.pop();
    },
  };
}

const forwards = (a: IndexLine, b: IndexLine): number => compareText(a.text, b.text);
const backwards = (a: IndexLine, b: IndexLine): number => compareText(b.text, a.text);

/** Layers, the oldest first, as one table. The newest layer that has a line decides whether it is there. */
export function stackLayers(layers: readonly Layer[]): Table {
  const tables = layers.map(({ table }) => table).reverse();
  const removing = new Set(layers.flatMap(({ removes }) => removes ?? []));
  const isThere = (line: IndexLine): boolean => !removing.has(line.origin.name);
  return {
    scan(range, reverse, signal) {
      const scans = tables.map((table) => table.scan(range, reverse, signal)).filter((scan) => scan !== emptyScan);
      const merged = mergeScans(scans, reverse ? backwards : forwards, true);
      return removing.size === 0 ? merged : filterScan(merged, isThere);
    },
  };
}

/** Gives, for a key, all the keys whose chains of aliases end where its own does. */
export function aliasGroups(targets: ReadonlyMap<string, string>): (key: string) => readonly string[] {
  function endOf(key: string): string {
    const chain = [key];
    for (let next = targets.get(key); next !== undefined && chain.length <= MAX_HOPS; next = targets.get(next)) {
      // The keys of a loop all end at the least of them.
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
