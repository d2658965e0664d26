import { countBefore } from '../core/bisection.js';
import { whenReady } from '../core/byte-source.js';
import { detach } from '../core/byte-string.js';
import { LAST, nextFilled, type Eager, type KeyRange } from './scan.js';
import type { Table } from './table.js';

const MAX_GAPS = 4096;

/**
 * Caches the ranges of a table that are known to be empty. Every lookup also tries its non-SURT key, and in a SURT
 * index those keys all fall into the few gaps between top-level domains. Caching the gaps saves half of all searches.
 */
export class Gaps {
  /** The gaps are sorted by their start. */
  readonly #gaps: KeyRange[] = [];

  constructor(private readonly table: Table) {}

  #countBefore(position: string): number {
    return countBefore(this.#gaps, ({ start }) => start < position);
  }

  covers({ start, end }: KeyRange): boolean {
    const count = this.#countBefore(start);
    return count > 0 && end <= this.#gaps[count - 1].end;
  }

  /** Whether `range` is empty. If so, the whole gap around it is remembered. */
  learn(range: KeyRange): Eager<boolean> {
    if (this.#gaps.length >= MAX_GAPS) return false;
    return whenReady(nextFilled(this.table.scan({ start: range.start, end: LAST }, false)), (after) => {
      const end = after?.[0].position ?? `${LAST}${LAST}`;
      if (end < range.end) return false;
      return whenReady(nextFilled(this.table.scan({ start: '', end: range.start }, true)), (before) => {
        const start = before?.[0].position ?? '';
        this.#gaps.splice(this.#countBefore(start), 0, { start: detach(start), end: detach(end) });
        return true;
      });
    });
  }
}
