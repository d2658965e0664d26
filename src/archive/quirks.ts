import { plural } from '../core/units.js';

/** A kind of departure from the format that lost nothing, and where it was first seen. */
export interface Quirk {
  readonly cause: string;
  readonly file: string;
  readonly offset: number;
  readonly count: number;
}

/** Counts quirks by their cause, so that each kind gets one warning. */
export class QuirkCounter {
  readonly #byCause = new Map<string, Quirk>();

  add(quirk: Quirk): void {
    const first = this.#byCause.get(quirk.cause);
    this.#byCause.set(quirk.cause, first ? { ...first, count: first.count + quirk.count } : quirk);
  }

  get quirks(): Quirk[] {
    return [...this.#byCause.values()];
  }

  get warnings(): string[] {
    return this.quirks.map(
      ({ cause, count, file, offset }) =>
        `${cause} (${plural(count, 'time')}, first in ${file} at offset ${offset}); nothing was lost`,
    );
  }
}
