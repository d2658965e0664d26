import type { IndexLine } from '../../cdx/line.js';
import { compileCollapse, type LineTest } from '../../lookup/filters.js';
import type { Scan } from '../../lookup/scan.js';

/**
 * The Wayback Machine's `collapseTime`. Among captures whose timestamps share their first `digits`, it keeps the first,
 * and each later one whose status is lower than all before it.
 */
export function improvesOnPeriod(digits: number): LineTest {
  let period: string | undefined;
  let bestStatus = Infinity;
  return (line) => {
    const ownPeriod = line.timestamp.slice(0, digits);
    const status = Number(line.field('status')) || Infinity;
    if (ownPeriod === period && status >= bestStatus) return false;
    period = ownPeriod;
    bestStatus = status;
    return true;
  };
}

/** Collapses a reversed scan to the lines that collapsing would have kept before it was reversed, as pywb does. */
export function collapseBackwards(scan: Scan<IndexLine>, rule: string): Scan<IndexLine> {
  const startsRun = compileCollapse(rule);
  let previous: IndexLine | undefined;
  return async () => {
    const lines = await scan();
    if (!lines) {
      const last = previous && [previous];
      previous = undefined;
      return last;
    }
    const kept: IndexLine[] = [];
    for (const line of lines) {
      if (startsRun(line) && previous) kept.push(previous);
      previous = line;
    }
    return kept;
  };
}
