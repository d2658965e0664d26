import { SurtkitError } from './errors.js';

/** A stream of bytes, as an async iterable of byte arrays. */
export type Pieces = AsyncIterable<Uint8Array>;

export const NO_BYTES: Uint8Array = new Uint8Array(0);

/** Reads a little-endian 32-bit number, as gzip, zstd and ZIP store them. */
export const uint32At = (bytes: Uint8Array, at: number): number =>
  (bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24)) >>> 0;

export function hasBytesAt(bytes: Uint8Array, at: number, expected: Uint8Array): boolean {
  for (let i = 0; i < expected.length; i++) {
    if (bytes[at + i] !== expected[i]) return false;
  }
  return true;
}

/** Copies bytes into new memory. `slice` would not do, since on a Node `Buffer` it shares memory. */
export const copyBytes = (bytes: Uint8Array): Uint8Array => new Uint8Array(bytes);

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

export async function* asPieces(...parts: Uint8Array[]): AsyncGenerator<Uint8Array, void> {
  for (const part of parts) {
    if (part.length > 0) yield part;
  }
}

/** Joins a stream's pieces, and refuses more than `limit` bytes. */
export async function collectBytes(pieces: Pieces, limit: number, file: string): Promise<Uint8Array> {
  const parts: Uint8Array[] = [];
  let size = 0;
  for await (const piece of pieces) {
    size += piece.length;
    if (size > limit) throw new SurtkitError('too-large', `larger than the limit of ${limit >> 20} MiB`, { file });
    parts.push(piece);
  }
  return concatBytes(parts);
}

/**
 * Yields the bytes from `start` up to `end`. Without `end` it reads the whole stream, so final checksums are checked.
 */
export async function* slicePieces(pieces: Pieces, start: number, end = Infinity): AsyncGenerator<Uint8Array, void> {
  let position = 0;
  for await (const piece of pieces) {
    const part = piece.subarray(Math.max(0, start - position), Math.min(piece.length, end - position));
    if (part.length > 0) yield part;
    position += piece.length;
    if (position >= end) return;
  }
}

/** A stream whose first bytes have been looked at. */
export interface PeekedPieces {
  /** The stream's first bytes: at least as many as were asked for, unless the stream is shorter. */
  readonly start: Uint8Array;
  /** Whether `start` is known to be the whole stream. */
  readonly isWhole: boolean;
  /** The stream again, from its first byte. */
  readonly pieces: AsyncGenerator<Uint8Array, void>;
}

export async function peekPieces(stream: Pieces, length: number): Promise<PeekedPieces> {
  const rest = stream[Symbol.asyncIterator]();
  const parts: Uint8Array[] = [];
  let isWhole = false;
  for (let size = 0; size < length && !isWhole;) {
    const next = await rest.next();
    if (next.done) {
      isWhole = true;
    } else {
      parts.push(next.value);
      size += next.value.length;
    }
  }
  const start = concatBytes(parts);
  async function* pieces(): AsyncGenerator<Uint8Array, void> {
    try {
      if (start.length > 0) yield start;
      if (!isWhole) yield* { [Symbol.asyncIterator]: () => rest };
    } finally {
      await rest.return?.();
    }
  }
  return { start, isWhole, pieces: pieces() };
}
