/** Bytes that can be read at any offset: a file, an HTTP resource, a Blob, an entry of a ZIP. */
export interface ByteSource {
  /** The name that messages use. It holds no credentials. */
  readonly name: string;
  /** The size in bytes. It is `Infinity` until a remote source's first read, or until the end of a stream. */
  readonly size: number;
  /** True if each read costs a round trip, so that few large reads beat many small ones. */
  readonly remote?: boolean;
  /** Only for a stream: the first offset that can still be read. */
  readonly earliest?: number;
  /** When the content was last changed, in milliseconds since 1970, if that is known. */
  readonly modified?: number;
  /**
   * Reads `length` bytes, or fewer only at the end. A source that can answer at once does so without a promise, and may
   * then return a part of `scratch` in place of new memory.
   */
  read(offset: number, length: number, scratch?: Uint8Array): Uint8Array | Promise<Uint8Array>;
  /** Whether the underlying file has been changed or replaced since it was opened. */
  isStale?(): boolean;
  close?(): void | Promise<void>;
}

export function bytesSource(bytes: Uint8Array, name: string): ByteSource {
  return { name, size: bytes.length, read: (offset, length) => bytes.subarray(offset, offset + length) };
}

/** Returns a view of a byte range of `source`. Closing the view leaves `source` open. */
export function sliceSource(source: ByteSource, start: number, size: number, name = source.name): ByteSource {
  return {
    name,
    size,
    remote: source.remote,
    read: (offset, length, scratch) =>
      source.read(start + offset, Math.max(0, Math.min(length, size - offset)), scratch),
  };
}

/** Wraps a source that someone else owns, so that closing the wrapper leaves it open. */
export function borrowSource(source: ByteSource): ByteSource {
  return {
    name: source.name,
    remote: source.remote,
    modified: source.modified,
    get size() {
      return source.size;
    },
    read: (offset, length, scratch) => source.read(offset, length, scratch),
  };
}

export function blobSource(blob: Blob & Partial<Pick<File, 'name' | 'lastModified'>>): ByteSource {
  return {
    name: blob.name ?? 'blob',
    size: blob.size,
    modified: blob.lastModified,
    read: async (offset, length) => new Uint8Array(await blob.slice(offset, offset + length).arrayBuffer()),
  };
}

const REMOTE_READ = 4 << 20;

/** Reads a whole source, in pieces of at most `size` bytes. */
export async function* readInPieces(source: ByteSource, size: number): AsyncGenerator<Uint8Array, void> {
  for (let offset = 0; offset < source.size;) {
    const bytes = await source.read(offset, source.remote ? Math.max(size, REMOTE_READ) : size);
    if (bytes.length === 0) return;
    offset += bytes.length;
    for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
  }
}

/** Calls `next` with a value: synchronously if it is not a promise, and otherwise once it resolves. */
export function whenReady<Value, Result>(
  value: Value | Promise<Value>,
  next: (value: Value) => Result | Promise<Result>,
): Result | Promise<Result> {
  return value instanceof Promise ? value.then(next) : next(value);
}
