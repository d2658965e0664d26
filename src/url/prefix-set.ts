import { detach } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';
import { checkArgument, ITERABLE, TEXT, urlText } from '../core/options.js';
import { comparableSurt } from './heritrix.js';

const MAX_PREFIXES = 16_000_000;
const BITS_PER_PREFIX = 64;

/** Adds one character to a running hash, whose high bits depend on every character so far. */
const extend = (hash: number, code: number): number => Math.imul(hash ^ code, 0x9e3779b1);

/** A set of SURT prefixes. A search costs about the same however many there are. */
export class PrefixSet {
  readonly #prefixes = new Set<string>();
  /** A bitmap of the prefixes' hashes. It rules out nearly all set lookups, and is small enough for the CPU cache. */
  readonly #hashes: Int32Array;
  readonly #shift: number;
  /** Marks the characters that some prefix ends in, indexed by their low byte. */
  readonly #endings = new Uint8Array(256);
  readonly #coversAll: boolean;
  #longest = 0;

  constructor(prefixes: Iterable<string>) {
    checkArgument('the prefixes', prefixes, ITERABLE);
    for (const prefix of prefixes) {
      checkArgument('a prefix', prefix, TEXT);
      if (this.#prefixes.add(detach(prefix)).size > MAX_PREFIXES)
        throw new SurtkitError('too-large', 'there are more prefixes than the limit of 16 million');
    }
    this.#shift = Math.clz32(BITS_PER_PREFIX * (this.#prefixes.size + 1));
    this.#hashes = new Int32Array(2 ** (32 - this.#shift) / 32);
    for (const prefix of this.#prefixes) {
      let hash = 1;
      for (let i = 0; i < prefix.length; i++) hash = extend(hash, prefix.charCodeAt(i));
      const bit = hash >>> this.#shift;
      this.#hashes[bit >>> 5] |= 1 << bit;
      this.#endings[prefix.charCodeAt(prefix.length - 1) & 0xff] = 1;
      this.#longest = Math.max(this.#longest, prefix.length);
    }
    this.#coversAll = this.#prefixes.has('');
  }

  /** Whether `text` starts with one of the prefixes. */
  covers(text: string): boolean {
    checkArgument('the text', text, TEXT);
    const end = Math.min(text.length, this.#longest);
    const endings = this.#endings;
    for (let i = 0, hash = 1; i < end; i++) {
      const code = text.charCodeAt(i);
      hash = extend(hash, code);
      if (endings[code & 0xff] === 0) continue;
      const bit = hash >>> this.#shift;
      if (this.#hashes[bit >>> 5] & (1 << bit) && this.#prefixes.has(text.slice(0, i + 1))) return true;
    }
    return this.#coversAll;
  }

  /** Whether a URL is in the scope of prefixes that {@link toSurtPrefix} made, as Heritrix would decide. */
  coversUrl(url: string | URL): boolean {
    return this.covers(comparableSurt(urlText(url)));
  }
}
