import type { Task } from '../node/threads/task.js';
import { LineTable } from './line-table.js';
import { quicksort } from './quicksort.js';
import { mergeRuns } from './tournament.js';

/**
 * Whole lines in `buffer`. As input to the sort they start at 0, and the buffer has room for the sorted copy after
 * them.
 */
export interface LineBatch {
  readonly buffer: ArrayBuffer;
  readonly start: number;
  readonly end: number;
  /** Where each run ends, if the lines are known to be runs in strictly ascending order. */
  readonly runEnds?: number[];
}

export const roomToSort = (length: number): number => 2 * length + 8;

const MIN_AVERAGE_RUN = 8;
const FETCHED_AHEAD = 32;
const CACHE_LINE = 64;

/** Where each ascending run ends, or `undefined` if they are too short to be worth merging. */
function findRuns(lines: LineTable): number[] | undefined {
  const ends: number[] = [];
  for (let line = 1; line < lines.count; line++) {
    if (lines.compare(line - 1, line, 0) <= 0) continue;
    ends.push(lines.starts[line]);
    if (ends.length > 64 + line / MIN_AVERAGE_RUN) return undefined;
  }
  return [...ends, lines.starts[lines.count]];
}

function copyInOrder(bytes: Uint8Array, lines: LineTable, order: Int32Array, at: number): number {
  const { starts } = lines;
  for (let from = 0; from < order.length; from += FETCHED_AHEAD) {
    const to = Math.min(order.length, from + FETCHED_AHEAD);
    // Prefetch the scattered lines in one tight loop, so that their cache misses overlap.
    let touched = 0;
    for (let i = from; i < to; i++) {
      for (let byte = starts[order[i]], end = starts[order[i] + 1]; byte < end; byte += CACHE_LINE)
        touched |= bytes[byte];
    }
    // Storing the value keeps the compiler from removing the reads above. The next line that is copied overwrites it.
    bytes[at] = touched;
    for (let i = from; i < to; i++) {
      const line = order[i];
      if (i > 0 && lines.isSame(order[i - 1], line)) continue;
      bytes.copyWithin(at, starts[line], starts[line + 1]);
      at += starts[line + 1] - starts[line];
    }
  }
  return at;
}

function sortLines(buffer: ArrayBuffer, length: number): number {
  const lines = new LineTable(buffer, length);
  const runEnds = findRuns(lines);
  if (runEnds) return mergeRuns(buffer, runEnds);
  const order = new Int32Array(lines.count);
  for (let line = 0; line < lines.count; line++) order[line] = line;
  return copyInOrder(new Uint8Array(buffer), lines, quicksort(lines, order), length);
}

/** Puts lines in byte order and drops repeats. Input made of sorted runs is only merged. */
export const sortTask: Task<LineBatch, LineBatch> = {
  name: 'sort',
  run({ buffer, end: length, runEnds }) {
    if (runEnds && runEnds.length <= 1) return { buffer, start: 0, end: length };
    return { buffer, start: length, end: runEnds ? mergeRuns(buffer, runEnds) : sortLines(buffer, length) };
  },
};
