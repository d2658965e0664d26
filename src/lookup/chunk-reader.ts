import { MAX_LINE_LENGTH } from '../cdx/line.js';
import { whenReady, type ByteSource } from '../core/byte-source.js';
import type { ByteString } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';
import { Pace, type Stop } from '../core/pace.js';
import type { IndexContext } from './context.js';
import type { Chunk } from './line-walker.js';
import type { Eager } from './scan.js';

/** All readers share this buffer. That is safe, since a synchronous read's bytes are turned into text at once. */
const scratch = new Uint8Array(64 << 10);

export function readText(
  source: ByteSource,
  offset: number,
  length: number,
  { runtime }: IndexContext,
): ByteString | Promise<ByteString> {
  const bytes = source.read(offset, length, source.remote ? undefined : scratch);
  return bytes instanceof Promise ? bytes.then((read) => runtime.toText(read)) : runtime.toText(bytes);
}

export function lineTooLong(file: string, offset: number): SurtkitError {
  return new SurtkitError('too-large', `a line is longer than the limit of ${MAX_LINE_LENGTH >> 20} MiB`, {
    file,
    offset,
  });
}

/** Reads whole lines from an offset on, in chunks that grow. */
export class ChunkReader {
  #pace: Pace | undefined;

  constructor(
    private readonly source: ByteSource,
    private readonly context: IndexContext,
    private offset: number,
    private size: number,
    private readonly signal?: Stop,
  ) {}

  /** Increases the read size, and yields to the event loop if that is due. */
  #breathe(): Eager<void> {
    this.size = Math.min(this.size * 4, this.context.maxRead(this.source.remote === true));
    this.#pace ??= new Pace(this.signal);
    return this.#pace.isDue ? this.#pace.pause() : undefined;
  }

  /** Reads the next chunk of whole lines. The first starts after the offset, or at it if the offset is 0. */
  forwards(isFirst: boolean): Eager<Chunk | undefined> {
    return isFirst ? this.#readForwards(this.size) : whenReady(this.#breathe(), () => this.#readForwards(this.size));
  }

  /** Reads the chunk of whole lines before the offset, which must be the start of a line or the end of the file. */
  backwards(isFirst: boolean): Eager<Chunk | undefined> {
    return isFirst ? this.#readBackwards(this.size) : whenReady(this.#breathe(), () => this.#readBackwards(this.size));
  }

  /** Moves the offset past a chunk, which may have been read by another reader, and returns the chunk. */
  skip(chunk: Chunk): Chunk {
    const end = chunk.offset + chunk.text.length;
    // The next read starts with the line feed, which shows that a line starts there.
    this.offset = end >= this.source.size ? end : end - 1;
    return chunk;
  }

  #readForwards(size: number): Eager<Chunk | undefined> {
    const { source, offset } = this;
    if (offset >= source.size) return undefined;
    return whenReady(readText(source, offset, size, this.context), (text) => {
      const isLast = offset + text.length >= source.size;
      const start = offset === 0 ? 0 : text.indexOf('\n') + 1 || text.length;
      const end = isLast ? text.length : text.lastIndexOf('\n') + 1;
      if (isLast || end > Math.max(start, 1))
        return this.skip({ text: text.slice(start, end), file: source.name, offset: offset + start });
      if (size > 2 * MAX_LINE_LENGTH) throw lineTooLong(source.name, offset);
      return this.#readForwards(size * 4);
    });
  }

  #readBackwards(size: number): Eager<Chunk | undefined> {
    const { source, offset } = this;
    if (offset === 0) return undefined;
    const from = Math.max(0, offset - size);
    return whenReady(readText(source, from, offset - from, this.context), (text) => {
      const start = from === 0 ? 0 : text.indexOf('\n') + 1 || text.length;
      if (start < text.length) {
        this.offset = from + start;
        return { text: text.slice(start), file: source.name, offset: this.offset };
      }
      if (size > 2 * MAX_LINE_LENGTH) throw lineTooLong(source.name, from);
      return this.#readBackwards(size * 4);
    });
  }
}
