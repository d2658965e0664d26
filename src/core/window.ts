import { asBuffer } from '../node/file.js';
import type { Pace } from './pace.js';
import type { ByteSource } from './byte-source.js';
import { StreamSource } from './stream-source.js';

const MIN_READ = 8192;
/** Long reads end at a multiple of this, and stay in the processor's cache. */
export const READ_ALIGNMENT = 256 << 10;
const MIN_REMOTE_READ = 1 << 20;
const MAX_REMOTE_READ = 8 << 20;

/** The part of a source that is in memory. It reads ahead far when it moves steadily, and little when it jumps. */
export class Window {
  /** Valid until the next load. */
  bytes: Buffer = Buffer.alloc(0);
  start = 0;
  end = 0;
  /** The source's size. A stream's is known once its end has been met. */
  size: number;
  #scratch: Buffer = this.bytes;
  #readAhead = MIN_READ;

  constructor(
    readonly source: ByteSource,
    readonly pace: Pace,
    limit = Infinity,
  ) {
    this.size = Math.min(source.size, limit);
  }

  /** The first offset that can still be read. */
  get earliest(): number {
    return this.source instanceof StreamSource ? this.source.earliest : 0;
  }

  /** Whether `length` bytes from `offset`, or all that there are, are in memory. */
  covers(offset: number, length: number): boolean {
    return offset >= this.start && (offset + length <= this.end || this.end >= this.size);
  }

  async load(offset: number, length: number): Promise<void> {
    if (this.covers(offset, length)) return;
    if (this.pace.isDue) await this.pace.pause();
    const [min, max] = this.source.remote ? [MIN_REMOTE_READ, MAX_REMOTE_READ] : [MIN_READ, READ_ALIGNMENT];
    const isSteady = offset >= this.start && offset <= this.end + min;
    this.#readAhead = Math.max(min, isSteady ? Math.min(max, this.#readAhead * 2) : 0);
    let end = offset + Math.max(length, this.#readAhead);
    if (this.#readAhead === max) end = Math.max(offset + length, Math.round(end / READ_ALIGNMENT) * READ_ALIGNMENT);

    const wanted = Math.max(0, Math.min(end, this.size) - offset);
    if (this.#scratch.length < wanted && !this.source.remote) this.#scratch = Buffer.allocUnsafeSlow(wanted * 2);
    const read = this.source.read(offset, wanted, this.#scratch);
    this.bytes = asBuffer(read instanceof Promise ? await read : read);
    this.start = offset;
    this.end = offset + this.bytes.length;
    this.size = Math.min(this.size, this.source.size);
    if (this.bytes.length < wanted && this.source instanceof StreamSource) this.size = this.source.received;
  }

  /** Up to `length` bytes from `offset`, valid until the next load. */
  async view(offset: number, length: number): Promise<Buffer> {
    await this.load(offset, length);
    return this.bytes.subarray(offset - this.start, offset - this.start + length);
  }

  /** The first offset of `needle` from `from` and before `limit`. Otherwise `limit`, or the size if that is less. */
  async find(needle: Buffer, from: number, limit: number): Promise<number> {
    for (let at = Math.max(from, this.earliest); at < Math.min(limit, this.size); at = this.end - needle.length + 1) {
      await this.load(at, needle.length);
      const found = this.bytes.indexOf(needle, at - this.start);
      if (found !== -1) return Math.min(limit, this.start + found);
      if (this.end >= this.size) break;
    }
    return Math.min(limit, this.size);
  }
}
