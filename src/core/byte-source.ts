import { SurtkitError } from './errors.js';

/** Bytes that can be read at any offset: a file, an HTTP resource, a Blob, an entry of a ZIP. */
export interface ByteSource {
  /** For messages. It holds no credentials. */
  readonly name: string;
  /** `Infinity` for a stream, whose end shows as a short read. */
  readonly size: number;
  /** True if each read costs a round trip, so that few large reads beat many small ones. */
  readonly remote?: boolean;
  /**
   * Reads `length` bytes, or fewer only at the end. A source that can answer at once does so without a promise, and may
   * then return a part of `scratch` in place of new memory.
   */
  read(offset: number, length: number, scratch?: Uint8Array): Uint8Array | Promise<Uint8Array>;
  /** Whether other content has taken this source's place since it was opened. */
  isStale?(): boolean;
  close?(): void | Promise<void>;
}

export function bytesSource(bytes: Uint8Array, name: string): ByteSource {
  return { name, size: bytes.length, read: (offset, length) => bytes.subarray(offset, offset + length) };
}

/** A part of another source, which stays open when the part is closed. */
export function sliceSource(source: ByteSource, start: number, size: number, name = source.name): ByteSource {
  return {
    name,
    size,
    remote: source.remote,
    read: (offset, length, scratch) =>
      source.read(start + offset, Math.max(0, Math.min(length, size - offset)), scratch),
  };
}

export function concatBytes(parts: readonly Uint8Array[]): Uint8Array {
  if (parts.length === 1) return parts[0];
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let filled = 0;
  for (const part of parts) {
    whole.set(part, filled);
    filled += part.length;
  }
  return whole;
}

export function blobSource(blob: Blob): ByteSource {
  return {
    name: 'name' in blob ? String(blob.name) : 'blob',
    size: blob.size,
    read: async (offset, length) => new Uint8Array(await blob.slice(offset, offset + length).arrayBuffer()),
  };
}

const REMOTE_READ = 4 << 20;

/** All of a source, in pieces of `size` bytes. */
export async function* readInPieces(source: ByteSource, size: number): AsyncGenerator<Uint8Array, void> {
  for (let offset = 0; offset < source.size;) {
    const bytes = await source.read(offset, source.remote ? Math.max(size, REMOTE_READ) : size);
    if (bytes.length === 0) return;
    offset += bytes.length;
    for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
  }
}

/** Joins a stream's pieces, and refuses more than `limit` bytes. */
export async function collectBytes(
  pieces: AsyncIterable<Uint8Array>,
  limit: number,
  file: string,
): Promise<Uint8Array> {
  const parts: Uint8Array[] = [];
  let size = 0;
  for await (const piece of pieces) {
    if ((size += piece.length) > limit)
      throw new SurtkitError('too-large', `larger than the limit of ${limit >> 20} MiB`, { file });
    parts.push(piece);
  }
  return concatBytes(parts);
}

/** Goes on at once if the value is at hand, and otherwise when it comes. */
export function whenReady<Value, Result>(
  value: Value | Promise<Value>,
  next: (value: Value) => Result | Promise<Result>,
): Result | Promise<Result> {
  return value instanceof Promise ? value.then(next) : next(value);
}
