import type { ByteSource } from '../../core/byte-source.js';
import type { ByteString } from '../../core/byte-string.js';
import { readText } from '../chunk-reader.js';
import type { IndexContext } from '../context.js';
import type { KeyRange } from '../scan.js';

/** With two bits set for each key, this size gives about one false positive in seventy. */
const BITS_PER_LINE = 16;
const STEP = 32 << 10;

/** Computes the FNV-1a hash of a part of a text. */
function hashOf(text: ByteString, start: number, end: number): number {
  let hash = 0x811c9dc5;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}

/** Returns the hash of a range's key if the range lies within a single key, and otherwise `undefined`. */
export function hashOfOnlyKey({ start, end }: KeyRange): number | undefined {
  const blank = start.indexOf(' ');
  return blank > 0 && end <= `${start.slice(0, blank)}!` ? hashOf(start, 0, blank) : undefined;
}

/**
 * A Bloom filter of the keys in an uncompressed local segment, which lets most lookups skip that segment. It is built a
 * little on each call of `mayHold`, so that neither opening a collection nor any one query waits for it.
 */
export class KeyFilter {
  readonly #bits: Uint8Array;
  #offset = 0;
  #step = STEP;

  constructor(
    private readonly source: ByteSource,
    lines: number,
    private readonly context: IndexContext,
  ) {
    const size = Math.min(lines * BITS_PER_LINE, source.size);
    this.#bits = new Uint8Array(Math.max(1, Math.ceil(size / 8)));
  }

  /**
   * Maps a hash to a bit. Each round uses another multiplier, and the product's high bits, which are the best mixed.
   */
  #bitOf(hash: number, round: number): number {
    const scattered = Math.imul(hash ^ (hash >>> 15), round === 0 ? 0x85ebca6b : 0xc2b2ae35) >>> 0;
    return Math.floor((scattered / 2 ** 32) * this.#bits.length * 8);
  }

  #add(hash: number, round: number): void {
    const bit = this.#bitOf(hash, round);
    this.#bits[bit >>> 3] |= 1 << (bit & 7);
  }

  #has(hash: number, round: number): boolean {
    const bit = this.#bitOf(hash, round);
    return (this.#bits[bit >>> 3] & (1 << (bit & 7))) !== 0;
  }

  #readMore(): void {
    // The segment is local, so its text comes at once.
    const text = readText(this.source, this.#offset, this.#step, this.context) as ByteString;
    const isLast = this.#offset + text.length >= this.source.size;
    const length = isLast ? text.length : text.lastIndexOf('\n') + 1;
    for (let start = 0; start < length; start = text.indexOf('\n', start) + 1 || length) {
      const hash = hashOf(text, start, text.indexOf(' ', start));
      this.#add(hash, 0);
      this.#add(hash, 1);
    }
    this.#offset += length;
    this.#step = length === 0 ? 2 * this.#step : STEP;
  }

  /** Returns false only if no line has a key with this hash. Until the filter is complete, it always returns true. */
  mayHold(hash: number): boolean {
    if (this.#offset >= this.source.size) return this.#has(hash, 0) && this.#has(hash, 1);
    this.#readMore();
    return true;
  }
}
