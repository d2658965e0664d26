import { comparableSurt } from './heritrix.js';

/** A set of string prefixes that is searched in logarithmic time. */
export class PrefixSet {
  /** Sorted, and none starts with another, so only the last that sorts before a text can start it. */
  readonly #prefixes: string[] = [];

  constructor(prefixes: Iterable<string>) {
    for (const prefix of [...prefixes].sort()) {
      if (this.#prefixes.length === 0 || !prefix.startsWith(this.#prefixes.at(-1)!)) this.#prefixes.push(prefix);
    }
  }

  /** Whether `text` starts with one of the prefixes. */
  covers(text: string): boolean {
    let low = 0;
    for (let high = this.#prefixes.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (this.#prefixes[middle] <= text) low = middle + 1;
      else high = middle;
    }
    return low > 0 && text.startsWith(this.#prefixes[low - 1]);
  }

  /** Whether a URL is in the scope of prefixes that {@link toSurtPrefix} made, as Heritrix would decide. */
  coversUrl(url: string): boolean {
    return this.covers(comparableSurt(url));
  }
}
