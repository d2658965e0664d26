import { FIRST_LOOK } from '../../archive/record-parser.js';
import { isWorthSkipping } from '../../archive/skimming.js';
import { OUTPUT_SIZE, type Sink } from '../../compression/codec.js';
import type { ByteString } from '../../core/byte-string.js';
import type { Hasher, Runtime } from '../../core/runtime.js';
import type { RegularHead } from './head.js';

/** Headers that are longer than this are left to the general reader. */
export const LAST_LOOK = 8 * FIRST_LOOK;
/** CRLF twice, as a big-endian number. */
const SEPARATOR = 0x0d0a0d0a;

/** Takes the content of one member after another, and stops at whatever is not a regular record. */
export class RegularMemberSink implements Sink {
  readonly takesStoredBlocks = true;
  room = OUTPUT_SIZE;
  /** Whether decoding was stopped after the headers, so that the member's end can be searched for. */
  isSkipped = false;
  hasher: Hasher | undefined;
  #hasHead = false;
  #text: ByteString = '';
  #size = 0;
  #lastBytes = 0;

  constructor(
    private readonly head: RegularHead,
    private readonly runtime: Runtime,
    private readonly skims: boolean,
  ) {}

  start(): void {
    this.room = this.skims ? FIRST_LOOK : OUTPUT_SIZE;
    this.isSkipped = false;
    this.hasher = undefined;
    this.#hasHead = false;
    this.#text = '';
    this.#size = 0;
  }

  /** Whether the member held exactly one whole record. It is false if the sink stopped the decoder. */
  get isWhole(): boolean {
    return this.#hasHead && this.#size === this.head.size && this.#lastBytes === SEPARATOR;
  }

  #readHead(bytes: Uint8Array, length: number): boolean {
    const firstEnd = Math.min(length, FIRST_LOOK);
    this.#text += this.runtime.toText(bytes, 0, firstEnd);
    if (this.head.read(this.#text)) return true;
    if (length === firstEnd) return false;
    this.#text += this.runtime.toText(bytes, firstEnd, Math.min(length, LAST_LOOK));
    return this.head.read(this.#text);
  }

  push(bytes: Uint8Array, length: number): boolean {
    const { head } = this;
    const position = this.#size;
    this.#size += length;
    if (!this.#hasHead) {
      this.#hasHead = this.#readHead(bytes, length);
      if (!this.#hasHead) return this.#size >= LAST_LOOK;
      this.room = OUTPUT_SIZE;
      if (head.needsDigest) this.hasher = this.runtime.createHasher('sha1');
      else if (this.skims) this.isSkipped = this.#size < head.size && isWorthSkipping(head);
      if (this.isSkipped) return true;
    }
    if (this.hasher) this.#hash(bytes, position, length);
    for (let at = Math.max(0, length - 4); at < length; at++) this.#lastBytes = (this.#lastBytes << 8) | bytes[at];
    return this.#size > head.size;
  }

  #hash(bytes: Uint8Array, position: number, length: number): void {
    const from = Math.max(0, this.head.payloadStart - position);
    const to = Math.min(length, this.head.blockEnd - position);
    if (from < to) this.hasher!.update(bytes.subarray(from, to));
  }
}
