import type { ByteString } from '../core/byte-string.js';

/** Anything with a place in an index's order. */
export interface Positioned {
  /** `key timestamp` */
  readonly position: ByteString;
}

/** The positions from `start` up to, but without, `end`. */
export interface KeyRange {
  readonly start: ByteString;
  readonly end: ByteString;
}

/** Sorts after every string of bytes. */
export const LAST = '\u0100';
export const EVERYTHING: KeyRange = { start: '', end: LAST };

/**
 * Gives the next batch of results, which may be empty, or `undefined` at the end. Batches start small and grow.
 * A stack of these costs a fraction of a stack of async generators, which a single lookup would feel.
 */
export type Scan<Item> = () => Promise<Item[] | undefined>;

export const emptyScan: Scan<never> = async () => undefined;

export function mapBatches<Item, Result>(
  scan: Scan<Item>,
  map: (batch: Item[]) => Result[] | Promise<Result[]>,
): Scan<Result> {
  return async () => {
    const batch = await scan();
    return batch && map(batch);
  };
}

export const filterScan = <Item>(scan: Scan<Item>, keep: (item: Item) => boolean): Scan<Item> =>
  mapBatches(scan, (batch) => batch.filter(keep));

export function concatScans<Item>(scans: readonly Scan<Item>[]): Scan<Item> {
  let current = 0;
  if (scans.length === 1) return scans[0];
  return async () => {
    for (; current < scans.length; current++) {
      const batch = await scans[current]();
      if (batch) return batch;
    }
    return undefined;
  };
}

/** The next batch that is not empty. */
export async function nextFilled<Item>(scan: Scan<Item>): Promise<Item[] | undefined> {
  for (;;) {
    const batch = await scan();
    if (batch?.length !== 0) return batch;
  }
}

export async function* batchesOf<Item>(scan: Scan<Item>): AsyncGenerator<Item[]> {
  for (let batch = await nextFilled(scan); batch; batch = await nextFilled(scan)) yield batch;
}

function mergeTwo<Item>(
  left: Scan<Item>,
  right: Scan<Item>,
  compare: (a: Item, b: Item) => number,
  dropEqual: boolean,
): Scan<Item> {
  let lefts: Item[] | undefined = [];
  let rights: Item[] | undefined = [];
  let [l, r] = [0, 0];
  return async () => {
    // Both at once, since each may wait for a server.
    if (l === lefts?.length && r === rights?.length)
      [[lefts, rights], l, r] = [await Promise.all([nextFilled(left), nextFilled(right)]), 0, 0];
    if (l === lefts?.length) [lefts, l] = [await nextFilled(left), 0];
    if (r === rights?.length) [rights, r] = [await nextFilled(right), 0];
    if (!lefts || !rights) {
      const rest = lefts?.slice(l) ?? rights?.slice(r);
      [l, r] = [lefts?.length ?? 0, rights?.length ?? 0];
      return rest;
    }
    const merged: Item[] = [];
    while (l < lefts.length && r < rights.length) {
      const order = compare(lefts[l], rights[r]);
      if (order === 0 && dropEqual) r++;
      else merged.push(order <= 0 ? lefts[l++] : rights[r++]);
    }
    return merged;
  };
}

/** Merges ordered scans. Of items that compare equal, those of earlier scans come first or, with `dropEqual`, alone. */
export function mergeScans<Item>(
  scans: readonly Scan<Item>[],
  compare: (a: Item, b: Item) => number,
  dropEqual = false,
): Scan<Item> {
  if (scans.length <= 1) return scans[0] ?? emptyScan;
  const half = scans.length >> 1;
  return mergeTwo(
    mergeScans(scans.slice(0, half), compare, dropEqual),
    mergeScans(scans.slice(half), compare, dropEqual),
    compare,
    dropEqual,
  );
}
