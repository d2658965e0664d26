import type { IndexLine } from '../cdx/line.js';
import { whenReady } from '../core/byte-source.js';
import { toDate } from '../core/timestamp.js';
import { batchesOf, mergeScans, type Scan } from './scan.js';

const distanceFrom = (timestamp: string): ((line: IndexLine) => number) => {
  const target = toDate(timestamp).getTime();
  return (line) => Math.abs(toDate(line.timestamp).getTime() - target);
};

/** Wraps a reverse scan so that lines with the same timestamp come in their stored order. */
function momentsInOrder(scan: Scan<IndexLine>): Scan<IndexLine> {
  let moment: IndexLine[] = [];
  function reorder(batch: IndexLine[] | undefined): IndexLine[] | undefined {
    if (!batch) return moment.length > 0 ? moment.splice(0).reverse() : undefined;
    const lines: IndexLine[] = [];
    for (const line of batch) {
      if (moment.length > 0 && moment[0].timestamp !== line.timestamp) {
        for (const earlier of moment.reverse()) lines.push(earlier);
        moment = [];
      }
      moment.push(line);
    }
    return lines;
  }
  return () => whenReady(scan(), reorder);
}

/**
 * Merges the scans backwards and forwards from a timestamp, the closest line first. On a tie, the earlier comes first.
 */
export function outwards(backwards: Scan<IndexLine>, forwards: Scan<IndexLine>, timestamp: string): Scan<IndexLine> {
  const distance = distanceFrom(timestamp);
  return mergeScans([momentsInOrder(backwards), forwards], (a, b) => distance(a) - distance(b));
}

/** Picks the `count` lines closest to a timestamp from an unordered scan, in memory that depends only on `count`. */
export function closestOf(scan: Scan<IndexLine>, timestamp: string, count: number): Scan<IndexLine> {
  const distanceOf = distanceFrom(timestamp);
  const best: { distance: number; line: IndexLine }[] = [];
  let worst = Infinity;
  const prune = (): void => {
    best.sort((a, b) => a.distance - b.distance).splice(count);
    if (best.length === count) worst = best.at(-1)?.distance ?? 0;
  };
  let isDone = false;
  return async () => {
    if (isDone) return undefined;
    isDone = true;
    for await (const lines of batchesOf(scan)) {
      for (const line of lines) {
        const distance = distanceOf(line);
        const isCandidate = distance < worst;
        if (!isCandidate) continue;
        best.push({ distance, line: line.detached() });
        if (best.length > 2 * count + 64) prune();
      }
    }
    prune();
    return best.map(({ line }) => line);
  };
}
