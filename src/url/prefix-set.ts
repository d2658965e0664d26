import { detach } from './byte-string.js';
import { comparableSurt } from './heritrix.js';

/** Up to the second comma, which in a SURT is the end of the domain's second label; or `''` if there is none. */
function bucketOf(text: string): string {
  const first = text.indexOf(',');
  return first === -1 ? '' : text.slice(0, text.indexOf(',', first + 1) + 1);
}

/** `prefixes` are sorted, and none starts with another, so only the last that sorts before `text` can start it. */
function startsWithOne(text: string, prefixes: readonly string[] | undefined): boolean {
  if (!prefixes) return false;
  let low = 0;
  for (let high = prefixes.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (prefixes[middle] <= text) low = middle + 1;
    else high = middle;
  }
  // Several times as fast as `startsWith`, which compares in steps of one character.
  return low > 0 && text.lastIndexOf(prefixes[low - 1], 0) === 0;
}

/** A set of SURT prefixes. A search costs about the same however many there are. */
export class PrefixSet {
  readonly #buckets = new Map<string, string[]>();

  constructor(prefixes: Iterable<string>) {
    for (const prefix of prefixes) {
      const name = bucketOf(prefix);
      if (!this.#buckets.get(name)?.push(prefix)) this.#buckets.set(detach(name), [prefix]);
    }
    for (const [name, bucket] of this.#buckets) {
      const shortest: string[] = [];
      for (const prefix of bucket.map(detach).sort())
        if (shortest.length === 0 || !prefix.startsWith(shortest.at(-1)!)) shortest.push(prefix);
      this.#buckets.set(name, shortest);
    }
  }

  /** Whether `text` starts with one of the prefixes. */
  covers(text: string): boolean {
    return startsWithOne(text, this.#buckets.get(bucketOf(text))) || startsWithOne(text, this.#buckets.get(''));
  }

  /** Whether a URL is in the scope of prefixes that {@link toSurtPrefix} made, as Heritrix would decide. */
  coversUrl(url: string): boolean {
    return this.covers(comparableSurt(url));
  }
}
