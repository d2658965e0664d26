import type { IndexLine } from '../../cdx/line.js';
import type { ByteString } from '../../core/byte-string.js';
import { unusual } from '../../formats/index-parts.js';
import type { Pass } from '../pass/pass.js';
import { countTask } from './count-task.js';
import { Counter, PART_LENGTH, partOf, type Dimension, type Overlap, type Part } from './counter.js';

/** Some of the counts of a group. The total has the empty name. */
export interface NamedPart {
  readonly name: ByteString;
  readonly part: Part;
}

export const MAX_GROUPS_IN_MEMORY = 20_000;
/** Where a part has these counts. */
const PLACES = { urls: 1, hosts: 2, first: 6, last: 7 };

export function takeGroups(counter: Counter): NamedPart[] {
  const parts = Array.from(counter.groups.values(), (group) => ({ name: group.name, part: partOf(group) }));
  counter.groups = new Map();
  return parts;
}

/** Counts lines on this thread. */
export async function* countByLine(batches: AsyncIterable<IndexLine[]>, by: Dimension[]): AsyncGenerator<NamedPart[]> {
  const counter = await Counter.by(by);
  for await (const lines of batches) {
    for (const line of lines) {
      if (counter.groups.size > MAX_GROUPS_IN_MEMORY && counter.startsUrl(line)) yield takeGroups(counter);
      counter.add(line);
    }
  }
  yield [{ name: '', part: partOf(counter.total) }, ...takeGroups(counter)];
}

/** The sums of the parts that threads have counted. A URL or a host that spans parts counts once. */
class PartSums {
  readonly sums = new Map<ByteString, number[]>();
  /** The URL and the hosts that may go on in the next part. */
  readonly #open = new Map<ByteString, { readonly groups: Set<ByteString>; readonly hostName?: string }>();

  add(name: ByteString, numbers: Float64Array, at: number): void {
    let sum = this.sums.get(name);
    if (!sum) {
      sum = new Array<number>(PART_LENGTH).fill(0);
      this.sums.set(name, sum);
    }
    for (let i = 0; i < PLACES.first; i++) sum[i] += numbers[at + i];
    const first = numbers[at + PLACES.first];
    if (first !== 0) sum[PLACES.first] = Math.min(first, sum[PLACES.first] || Infinity);
    sum[PLACES.last] = Math.max(sum[PLACES.last], numbers[at + PLACES.last]);
  }

  /** Takes back what the part that was just added has counted for the second time. */
  settle(overlaps: readonly Overlap[], lastKey: ByteString): void {
    for (const { prefix, measure, groups, hostName } of overlaps) {
      const open = this.#open.get(prefix) ?? { groups: new Set(), hostName };
      this.#open.set(prefix, open);
      // A host is named after its first key, which only one of the parts has seen.
      if (open.hostName !== hostName) throw unusual('a host whose keys disagree on its name');
      for (const name of groups) {
        if (open.groups.has(name)) this.sums.get(name)![PLACES[measure]]--;
        open.groups.add(name);
      }
    }
    for (const prefix of this.#open.keys()) if (!`${lastKey} `.startsWith(prefix)) this.#open.delete(prefix);
  }

  take(): NamedPart[] {
    const parts = Array.from(this.sums, ([name, part]) => ({ name, part }));
    this.sums.clear();
    return parts;
  }
}

/** Counts the parts of a pass on all threads. */
export async function* countByPart(pass: Pass, by: Dimension[]): AsyncGenerator<NamedPart[]> {
  const sums = new PartSums();
  for await (const { names, numbers, overlaps, lastKey } of pass.run(countTask, () => ({ by }))) {
    if (lastKey === '') continue;
    for (const [i, name] of names.entries()) sums.add(name, numbers, i * PART_LENGTH);
    sums.settle(overlaps, lastKey);
    if (sums.sums.size > MAX_GROUPS_IN_MEMORY) yield sums.take();
  }
  yield sums.take();
}
