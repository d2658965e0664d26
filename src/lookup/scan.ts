import { whenReady } from '../core/byte-source.js';
import type { ByteString } from '../core/byte-string.js';

/** An index line or summary line, which sorts by its position. */
export interface Positioned {
  /** The key and the timestamp, with a blank between them. */
  readonly position: ByteString;
}

/** The positions from `start` up to, but without, `end`. */
export interface KeyRange {
  readonly start: ByteString;
  readonly end: ByteString;
}

/** A string that sorts after every byte string. */
export const LAST = '\u0100';
export const EVERYTHING: KeyRange = { start: '', end: LAST };

/** A value that comes at once if nothing has to be waited for, as with a local file, and otherwise as a promise. */
export type Eager<Value> = Value | Promise<Value>;

/**
 * A function that returns the next batch of items, which may be empty, or `undefined` at the end. Batches start small
 * and grow. Scans of local files are synchronous, since promises would take much of a lookup's time.
 */
export type Scan<Item> = () => Eager<Item[] | undefined>;

export const emptyScan: Scan<never> = () => undefined;

export function mapBatches<Item, Result>(scan: Scan<Item>, map: (batch: Item[]) => Eager<Result[]>): Scan<Result> {
  const mapAny = (batch: Item[] | undefined): Eager<Result[] | undefined> => batch && map(batch);
  return () => whenReady(scan(), mapAny);
}

export const filterScan = <Item>(scan: Scan<Item>, keep: (item: Item) => boolean): Scan<Item> =>
  mapBatches(scan, (batch) => batch.filter(keep));

export function concatScans<Item>(scans: readonly Scan<Item>[]): Scan<Item> {
  let current = 0;
  if (scans.length === 1) return scans[0];
  function moveOnAtEnd(batch: Item[] | undefined): Item[] {
    if (!batch) current++;
    return batch ?? [];
  }
  return () => (current < scans.length ? whenReady(scans[current](), moveOnAtEnd) : undefined);
}

async function awaitFilled<Item>(pending: Promise<Item[] | undefined>, scan: Scan<Item>): Promise<Item[] | undefined> {
  let batch = await pending;
  while (batch?.length === 0) batch = await scan();
  return batch;
}

/** The next batch that is not empty. */
export function nextFilled<Item>(scan: Scan<Item>): Eager<Item[] | undefined> {
  for (;;) {
    const batch = scan();
    if (batch instanceof Promise) return awaitFilled(batch, scan);
    if (batch?.length !== 0) return batch;
  }
}

export async function* batchesOf<Item>(scan: Scan<Item>): AsyncGenerator<Item[]> {
  for (let batch = await nextFilled(scan); batch; batch = await nextFilled(scan)) yield batch;
}

/** One of the two scans of a merge, with the batch that it gave last. */
class MergeInput<Item> {
  /** The current batch, or `undefined` once the scan has ended. */
  batch: Item[] | undefined = [];
  at = 0;

  constructor(private readonly scan: Scan<Item>) {}

  /** Takes the next batch if this one is used up. */
  refill(): Eager<void> {
    if (this.at !== this.batch?.length) return undefined;
    const batch = nextFilled(this.scan);
    return batch instanceof Promise ? batch.then((awaited) => this.#begin(awaited)) : this.#begin(batch);
  }

  #begin(batch: Item[] | undefined): void {
    this.batch = batch;
    this.at = 0;
  }

  takeRest(): Item[] | undefined {
    const rest = this.batch?.slice(this.at);
    this.at = this.batch?.length ?? 0;
    return rest;
  }
}

function mergeTwo<Item>(
  leftScan: Scan<Item>,
  rightScan: Scan<Item>,
  compare: (a: Item, b: Item) => number,
  dropEqual: boolean,
): Scan<Item> {
  const left = new MergeInput(leftScan);
  const right = new MergeInput(rightScan);

  /** Merges until one of the two batches is used up. After one scan ends, the other's batches pass through. */
  function merge(): Item[] | undefined {
    const lefts = left.batch;
    const rights = right.batch;
    if (!lefts || !rights) return left.takeRest() ?? right.takeRest();
    const merged: Item[] = [];
    while (left.at < lefts.length && right.at < rights.length) {
      const order = compare(lefts[left.at], rights[right.at]);
      if (order === 0 && dropEqual) right.at++;
      else merged.push(order <= 0 ? lefts[left.at++] : rights[right.at++]);
    }
    return merged;
  }

  /** Refills the right input while the left is still pending, since each may be waiting for a server. */
  async function mergeAfter(leftRefill: Promise<void>): Promise<Item[] | undefined> {
    const refillRight = async (): Promise<void> => right.refill();
    await Promise.all([leftRefill, refillRight()]);
    return merge();
  }

  return () => {
    const leftRefill = left.refill();
    return leftRefill instanceof Promise ? mergeAfter(leftRefill) : whenReady(right.refill(), merge);
  };
}

/** Merges sorted scans. Among equal items the earlier scan's come first, and `dropEqual` drops the later scans'. */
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
