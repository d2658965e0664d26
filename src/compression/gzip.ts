import { crc32 } from 'node:zlib';
import { OUTPUT_SIZE, type Codec, type MemberFault, type Sink } from './codec.js';
import { Inflater } from '../node/inflater.js';
import { READ_ALIGNMENT, type Window } from '../core/window.js';

// A member (RFC 1952): 1f 8b 08, flags, 6 more bytes, optional fields, deflate data, CRC-32, size modulo 2^32.
const MAGIC = Buffer.from([0x1f, 0x8b, 0x08]);
const FIXED_HEADER = 10;
const TRAILER = 8;
const [HAS_HEADER_CRC, HAS_EXTRA, HAS_NAME, HAS_COMMENT, RESERVED_FLAGS] = [2, 4, 8, 16, 0xe0];
const MAX_TEXT_FIELD = 8192;
const MAX_HEADER = FIXED_HEADER + 0x10002 + 2 * MAX_TEXT_FIELD + 2;
export const CUT_SHORT = 'gzip member is cut short';

/** Where the deflate data starts, or -1. */
function headerEnd(bytes: Buffer, start: number): number {
  const flags = bytes[start + 3];
  let at = start + FIXED_HEADER;
  if (flags & HAS_EXTRA) at += 2 + (bytes[at] | (bytes[at + 1] << 8));
  for (const field of [HAS_NAME, HAS_COMMENT]) {
    if (!(flags & field)) continue;
    const length = bytes.subarray(at, at + MAX_TEXT_FIELD).indexOf(0);
    if (length === -1) return -1;
    at += length + 1;
  }
  return flags & RESERVED_FLAGS ? -1 : at + (flags & HAS_HEADER_CRC);
}

/** One member being decoded. It runs without a promise for as long as the window has its bytes. */
class Decoding {
  readonly #inflater = new Inflater();
  readonly #output = Buffer.allocUnsafeSlow(OUTPUT_SIZE);
  readonly #memory = this.#output.buffer;
  #stage: 'header' | 'data' | 'trailer' = 'header';
  #at = 0;
  #checksum = 0;
  #size = 0;
  /** How many bytes it waits for. */
  #wanted = 0;

  start(offset: number): void {
    this.#inflater.reset();
    this.#stage = 'header';
    this.#at = offset;
    this.#checksum = this.#size = 0;
  }

  #lacks(window: Window, length: number): boolean {
    return !window.covers(this.#at, (this.#wanted = length));
  }

  /** Returns `undefined` when it has to wait. */
  advance(window: Window, sink: Sink): number | MemberFault | undefined {
    if (this.#stage === 'header') {
      const offset = this.#at;
      if (this.#lacks(window, FIXED_HEADER)) return undefined;
      const { bytes, start } = window;
      const first = offset - start;
      if (bytes[first] !== MAGIC[0] || bytes[first + 1] !== MAGIC[1] || bytes[first + 2] !== MAGIC[2]) {
        return { cause: 'not the start of a gzip member', soundUntil: offset };
      }
      const hasFields = bytes[first + 3] !== 0;
      if (hasFields && this.#lacks(window, MAX_HEADER)) return undefined;
      this.#at = hasFields ? start + headerEnd(bytes, first) : offset + FIXED_HEADER;
      if (this.#at < offset) return { cause: 'corrupt gzip header', soundUntil: offset };
      this.#stage = 'data';
    }
    while (this.#stage === 'data') {
      if (this.#lacks(window, 1)) return undefined;
      const at = this.#at;
      if (at >= window.end) return { cause: CUT_SHORT, soundUntil: window.size };
      // Steps end at fixed offsets, so an error is placed alike however the window happens to lie.
      const piece = at - (at % READ_ALIGNMENT);
      const available = Math.min(window.end, piece + READ_ALIGNMENT) - at;
      const { room } = sink;
      const inflater = this.#inflater;
      inflater.step(window.bytes, at - window.start, available, this.#output, room);
      if (inflater.error) return { cause: `corrupt gzip member (${inflater.error})`, soundUntil: piece };
      const { read, written } = inflater;
      this.#at += read;
      this.#size += written;
      if (read < available && written < room) this.#stage = 'trailer';
      if (written === 0) continue;
      if (sink.push(this.#output, written)) return this.#at;
      this.#checksum = crc32(new Uint8Array(this.#memory, 0, written), this.#checksum);
      if (sink.drain || (written === OUTPUT_SIZE && window.pace.isDue)) return undefined;
    }
    return this.#lacks(window, TRAILER) ? undefined : this.#checkTrailer(window);
  }

  #checkTrailer({ bytes, start, end }: Window): number | MemberFault {
    const at = this.#at;
    if (at + TRAILER > end) return { cause: CUT_SHORT, soundUntil: at };
    const hasChecksum = bytes.readUInt32LE(at - start) === this.#checksum;
    const hasSize = bytes.readUInt32LE(at - start + 4) === this.#size >>> 0;
    if (hasChecksum && hasSize) return at + TRAILER;
    // A size that fits shows that this is the trailer. A checksum does not: the member may be cut just after it.
    return {
      cause: 'gzip member fails its checksum',
      soundUntil: at,
      end: hasSize && this.#size > 0 ? at + TRAILER : undefined,
    };
  }

  async finish(window: Window, sink: Sink): Promise<number | MemberFault> {
    try {
      for (;;) {
        if (sink.drain) await sink.drain();
        if (window.pace.isDue) await window.pace.pause();
        await window.load(this.#at, this.#wanted);
        const end = this.advance(window, sink);
        if (end !== undefined) return end;
      }
    } finally {
      idle.push(this);
    }
  }
}

/** Making an inflater costs more than a small file does, so readers share the idle ones. */
const idle: Decoding[] = [];

function decode(window: Window, offset: number, sink: Sink): number | MemberFault | Promise<number | MemberFault> {
  const decoding = idle.pop() ?? new Decoding();
  decoding.start(offset);
  const end = decoding.advance(window, sink);
  if (end === undefined) return decoding.finish(window, sink);
  idle.push(decoding);
  return end;
}

export const gzip: Codec = {
  name: 'gzip',
  magic: MAGIC,
  longestVerbatimRun: 0xffff,
  decode,
  async endsBefore(window, offset, size) {
    return offset - 4 >= window.earliest && (await window.view(offset - 4, 4)).readUInt32LE() === size % 2 ** 32;
  },
};
