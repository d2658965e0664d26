import type { ByteSource } from './byte-source.js';
import type { ByteString } from './byte-string.js';
import { copyBytes, NO_BYTES } from './bytes.js';
import { Pace, type Stop } from './pace.js';
import type { Runtime } from './runtime.js';

const MIN_READ = 4096;
/** Long reads end at a multiple of this size, which is small enough to fit in the CPU cache. */
export const READ_ALIGNMENT = 256 << 10;
const MIN_REMOTE_READ = 1 << 20;
const MAX_REMOTE_READ = 8 << 20;

/** The memory of released windows. It outlives many collections, so if it were dropped it would be freed late. */
const idleScratches: Uint8Array[] = [];

/**
 * A read buffer over a source, for one reader. Its read-ahead grows during sequential reads, and is reset by a seek.
 */
export class Window {
  /** The source's bytes from `start` to `end`. They are valid until the next load. */
  bytes = NO_BYTES;
  start = 0;
  end = 0;
  /** The source's size. A stream's is known once its end has been met. */
  size: number;
  #scratch = idleScratches.pop() ?? NO_BYTES;
  #readAhead = MIN_READ;

  private constructor(
    readonly source: ByteSource,
    readonly runtime: Runtime,
    readonly pace: Pace,
    limit: number,
  ) {
    this.size = Math.min(source.size, limit);
  }

  /** Opens a window that treats `limit` as the end of the source, which avoids fetching unwanted remote bytes. */
  static async open(source: ByteSource, runtime: Runtime, signal?: Stop, limit = Infinity): Promise<Window> {
    await runtime.loadDecoders();
    return new Window(source, runtime, new Pace(signal), limit);
  }

  /** Leaves its memory to the next window. Nothing that it has given may be used after this. */
  release(): void {
    if (this.#scratch.length > 0) idleScratches.push(this.#scratch);
    this.#scratch = NO_BYTES;
    this.bytes = NO_BYTES;
    this.end = this.start;
  }

  get isStream(): boolean {
    return this.source.earliest !== undefined;
  }

  /** The first offset that can still be read. */
  get earliest(): number {
    return this.source.earliest ?? 0;
  }

  /** Whether the `length` bytes from `offset` are in memory, or all of them that precede the end of the source. */
  covers(offset: number, length: number): boolean {
    return offset >= this.start && (offset + length <= this.end || this.end >= this.size);
  }

  /** Adjusts the read-ahead, and returns the offset at which a read of `length` bytes from `offset` should end. */
  #planRead(offset: number, length: number): number {
    const min = this.source.remote ? MIN_REMOTE_READ : MIN_READ;
    const max = this.source.remote ? MAX_REMOTE_READ : READ_ALIGNMENT;
    const isSteady = offset >= this.start && offset <= this.end + min;
    this.#readAhead = isSteady ? Math.max(min, Math.min(max, this.#readAhead * 2)) : min;
    const end = offset + Math.max(length, this.#readAhead);
    if (this.#readAhead < max) return end;
    return Math.max(offset + length, Math.round(end / READ_ALIGNMENT) * READ_ALIGNMENT);
  }

  async load(offset: number, length: number): Promise<void> {
    if (this.covers(offset, length)) return;
    if (this.pace.isDue) await this.pace.pause();
    const wanted = Math.max(0, Math.min(this.#planRead(offset, length), this.size) - offset);
    if (this.#scratch.length < wanted && !this.source.remote) this.#scratch = this.runtime.allocate(wanted * 2);
    const read = this.source.read(offset, wanted, this.#scratch);
    this.bytes = read instanceof Promise ? await read : read;
    this.start = offset;
    this.end = offset + this.bytes.length;
    this.size = Math.min(this.size, this.source.size);
    // A source that never tells its size shows its end by a short read.
    if (this.bytes.length < wanted) this.size = Math.min(this.size, this.end);
  }

  /** Up to `length` bytes from `offset`. They are valid until the next load. */
  async view(offset: number, length: number): Promise<Uint8Array> {
    await this.load(offset, length);
    return this.bytes.subarray(offset - this.start, offset - this.start + length);
  }

  async text(offset: number, length: number): Promise<ByteString> {
    return this.runtime.toText(await this.view(offset, length));
  }

  /** Yields copies of the bytes from `start` up to `end`, or up to the end of the source. */
  async *pieces(start: number, end: number): AsyncGenerator<Uint8Array, void> {
    for (let at = start; at < Math.min(end, this.size);) {
      await this.load(at, 1);
      const length = Math.min(READ_ALIGNMENT, end - at, this.end - at);
      if (length <= 0) return;
      yield copyBytes(this.bytes.subarray(at - this.start, at - this.start + length));
      at += length;
    }
  }

  /**
   * Returns the first offset of `needle` from `from` up to `limit`. If it is absent, returns `limit` or the source's
   * end.
   */
  async find(needle: Uint8Array, from: number, limit: number): Promise<number> {
    for (let at = Math.max(from, this.earliest); at < Math.min(limit, this.size); at = this.end - needle.length + 1) {
      await this.load(at, needle.length);
      const found = this.runtime.indexOf(this.bytes, needle, at - this.start);
      if (found !== -1) return Math.min(limit, this.start + found);
      if (this.end >= this.size) break;
    }
    return Math.min(limit, this.size);
  }
}
