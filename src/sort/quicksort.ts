import { LineTable } from './line-table.js';

const SMALL_GROUP = 8;

/** Sorts a few lines whose keys at `depth` are known. */
function insertionSort(
  lines: LineTable,
  order: Int32Array,
  keys: Float64Array,
  start: number,
  end: number,
  depth: number,
): void {
  for (let i = start + 1; i < end; i++) {
    const line = order[i];
    const key = keys[i];
    let at = i;
    for (
      ;
      at > start && (keys[at - 1] > key || (keys[at - 1] === key && lines.compare(order[at - 1], line, depth) > 0));
      at--
    ) {
      order[at] = order[at - 1];
      keys[at] = keys[at - 1];
    }
    order[at] = line;
    keys[at] = key;
  }
}

/** Moves the lines with keys below `bound` to the front and returns where they end. It has no branch to mispredict. */
function partition(order: Int32Array, keys: Float64Array, start: number, end: number, bound: number): number {
  let front = start;
  for (let i = start; i < end; i++) {
    const key = keys[i];
    const line = order[i];
    keys[i] = keys[front];
    order[i] = order[front];
    keys[front] = key;
    order[front] = line;
    front += +(key < bound);
  }
  return front;
}

function choosePivot(keys: Float64Array, start: number, end: number): number {
  const a = keys[start + Math.floor(Math.random() * (end - start))];
  const b = keys[(start + end) >>> 1];
  const c = keys[start + Math.floor(Math.random() * (end - start))];
  return Math.max(Math.min(a, b), Math.min(Math.max(a, b), c));
}

/** Loads some lines' keys at the first depth from `from` on at which they differ or end. Returns that depth. */
function loadKeys(
  lines: LineTable,
  order: Int32Array,
  keys: Float64Array,
  start: number,
  end: number,
  from: number,
): number {
  for (let depth = from; ;) {
    const first = lines.keyAt(order[start], depth);
    let differences = 0;
    keys[start] = first;
    for (let i = start + 1; i < end; i++) {
      keys[i] = lines.keyAt(order[i], depth);
      differences += +(keys[i] !== first);
    }
    const deeper = LineTable.depthAfter(first, depth);
    if (differences > 0 || deeper === -1) return depth;
    depth = deeper;
  }
}

/** Multikey quicksort. Keys are cached beside the line numbers, so the long prefixes of an index are read only once. */
export function quicksort(lines: LineTable, order: Int32Array): Int32Array {
  const keys = new Float64Array(order.length);
  const groups = [0, order.length, loadKeys(lines, order, keys, 0, order.length, 0)];
  while (groups.length > 0) {
    const depth = groups.pop()!;
    const end = groups.pop()!;
    const start = groups.pop()!;
    if (end - start <= SMALL_GROUP) {
      insertionSort(lines, order, keys, start, end, depth);
      continue;
    }
    const pivot = choosePivot(keys, start, end);
    const equalStart = partition(order, keys, start, end, pivot);
    const equalEnd = partition(order, keys, equalStart, end, pivot + 1);
    if (equalStart - start > 1) groups.push(start, equalStart, depth);
    if (end - equalEnd > 1) groups.push(equalEnd, end, depth);
    const deeper = LineTable.depthAfter(pivot, depth);
    if (deeper !== -1 && equalEnd - equalStart > 1)
      groups.push(equalStart, equalEnd, loadKeys(lines, order, keys, equalStart, equalEnd, deeper));
  }
  return order;
}
