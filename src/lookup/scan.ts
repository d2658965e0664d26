import type { ByteString } from '../core/byte-string.js';

/** Anything with a place in an index's order. */
export interface Positioned {
  /** The key and the timestamp, with a blank between them. */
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
  let l = 0;
  let r = 0;

  /** Once one scan has ended, the batches of the other pass as they are. */
  function takeRest(): Item[] | undefined {
    const rest = lefts?.slice(l) ?? rights?.slice(r);
    l = lefts?.length ?? 0;
    r = rights?.length ?? 0;
    return rest;
  }

  /** Merges until one of the two batches is used up. */
  function mergeBatches(leftBatch: Item[], rightBatch: Item[]): Item[] {
    const merged: Item[] = [];
    while (l < leftBatch.length && r < rightBatch.length) {
      const order = compare(leftBatch[l], rightBatch[r]);
      if (order === 0 && dropEqual) r++;
      else merged.push(order <= 0 ? leftBatch[l++] : rightBatch[r++]);
    }
    return merged;
  }

  return async () => {
    const needsLeft = l === lefts?.length;
    const needsRight = r === rights?.length;
    // When both scans need a batch they are asked at once, since each may wait for a server.
    if (needsLeft && needsRight) [lefts, rights] = await Promise.all([nextFilled(left), nextFilled(right)]);
    else if (needsLeft) lefts = await nextFilled(left);
    else if (needsRight) rights = await nextFilled(right);
    if (needsLeft) l = 0;
    if (needsRight) r = 0;
    return lefts && rights ? mergeBatches(lefts, rights) : takeRest();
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
