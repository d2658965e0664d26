import type { Task } from '../threads/task.js';
import { LineTable } from './line-table.js';
import { quicksort } from './quicksort.js';

/** Whole lines in `buffer`. To be sorted they start at 0, and the buffer has room for them twice. */
export interface Batch {
  readonly buffer: ArrayBuffer;
  readonly start: number;
  readonly end: number;
}

export const roomToSort = (length: number): number => 2 * length + 8;

const MIN_AVERAGE_RUN = 8;

/** Where each ascending run ends, or `undefined` if they are too short to be worth merging. */
function findRuns(lines: LineTable): number[] | undefined {
  const ends: number[] = [];
  for (let line = 1; line < lines.count; line++) {
    if (lines.compare(line - 1, line, 0) > 0 && ends.push(line) > 64 + line / MIN_AVERAGE_RUN) return undefined;
  }
  return [...ends, lines.count];
}

function mergeRuns(lines: LineTable, order: Int32Array, ends: number[]): Int32Array {
  let merged: Int32Array = new Int32Array(order.length);
  while (ends.length > 1) {
    const mergedEnds: number[] = [];
    for (let run = 0, at = 0; run < ends.length; run += 2) {
      const middle = ends[run];
      const end = ends[run + 1] ?? middle;
      for (let left = at, right = middle; at < end; at++) {
        const takesLeft = right === end || (left < middle && lines.compare(order[left], order[right], 0) <= 0);
        merged[at] = takesLeft ? order[left++] : order[right++];
      }
      mergedEnds.push(end);
    }
    [order, merged, ends] = [merged, order, mergedEnds];
  }
  return order;
}

/** Puts lines in byte order and drops repeats. Input made of sorted runs is only merged. */
export const sortTask: Task<Batch, Batch> = {
  name: 'sort',
  run({ buffer, end: length }) {
    const lines = new LineTable(buffer, length);
    const unsorted = new Int32Array(lines.count);
    for (let line = 0; line < lines.count; line++) unsorted[line] = line;
    const runs = findRuns(lines);
    const order = runs ? mergeRuns(lines, unsorted, runs) : quicksort(lines, unsorted);

    const bytes = new Uint8Array(buffer);
    let end = length;
    for (let i = 0; i < order.length; i++) {
      const line = order[i];
      if (i > 0 && lines.isSame(order[i - 1], line)) continue;
      bytes.copyWithin(end, lines.starts[line], lines.starts[line + 1]);
      end += lines.starts[line + 1] - lines.starts[line];
    }
    return { buffer, start: length, end };
  },
};
