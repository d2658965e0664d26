import type { ByteSource } from './byte-source.js';
import type { ByteString } from './byte-string.js';
import type { RemoteOptions } from './remote-options.js';

/** Inflates into the caller's buffer, without waiting, and says how much input that took. */
export interface Inflater {
  /** How many bytes the last step consumed. */
  readonly read: number;
  /** How many bytes the last step produced. */
  readonly written: number;
  readonly error: string | undefined;
  reset(): void;
  /**
   * Inflates up to `room` bytes. Leftover input and room mean that the stream ended. An error sets both counts to 0.
   */
  step(input: Uint8Array, start: number, length: number, output: Uint8Array, room: number): void;
}

/** Bare deflate data (RFC 1951), or deflate data with zlib's header and checksum (RFC 1950). */
export type DeflateFormat = 'raw' | 'zlib';

export type HashName = 'md5' | 'sha1' | 'sha256' | 'sha384' | 'sha512';

export interface Hasher {
  update(bytes: Uint8Array): unknown;
  digest(): Uint8Array;
}

/** Decodes one zstd frame. Its methods throw on corrupt data. */
export interface ZstdDecoder {
  push(bytes: Uint8Array): Uint8Array;
  finish(): Uint8Array;
  free(): void;
}

/**
 * Every call that differs between Node and a browser. The portable folders reach the platform only through this;
 * `node/runtime.ts` and `web/runtime.ts` implement it.
 */
export interface Runtime {
  /** Opens a path or URL. A remote source learns its size with its first read. */
  open(location: string, options: RemoteOptions): Promise<ByteSource>;
  /** The files below a folder, or `undefined` if the location is no folder. */
  list(location: string, options: RemoteOptions): Promise<string[] | undefined>;
  /** Resolves a path against a file, or against a folder that ends in `/`. */
  resolve(base: string, path: string): string;
  /**
   * Normalizes a location for the other methods: a `file:` URL to a path in Node, a relative URL to an absolute one in
   * a page.
   */
  toLocation(given: string | URL): string;
  /** Describes what is at a local path, following symbolic links, and throws if nothing is. Browsers lack this. */
  inspect?(path: string): { readonly isFolder: boolean; readonly isPipe: boolean; readonly realPath: string };
  /** Returns a string that changes whenever a local file does, or `''` if it is missing. Browsers lack this. */
  versionOf?(path: string): string;
  /** Reads a local pipe or device. Browsers lack this. */
  readPipe?(path: string): AsyncIterable<Uint8Array>;

  /** Allocates memory that need not be zeroed. */
  allocate(size: number): Uint8Array;
  toText(bytes: Uint8Array, start?: number, end?: number): ByteString;
  /** Returns the first index of `needle` at or after `from`, or -1. */
  indexOf(bytes: Uint8Array, needle: Uint8Array, from: number): number;
  /** Inflates a whole gzip file of at most {@link MAX_INFLATED} bytes. */
  gunzip(bytes: Uint8Array): Uint8Array | Promise<Uint8Array>;

  /**
   * Loads the code of `crc32`, `createHasher` and `createInflater`, which a lookup does not need. Await it before using
   * them.
   */
  loadDecoders(): Promise<void>;
  crc32(bytes: Uint8Array, previous: number): number;
  createHasher(name: HashName): Hasher;
  createInflater(format: DeflateFormat): Inflater;

  /** Decodes a Brotli stream. A truncated one yields what it holds, and corrupt data throws. */
  decodeBrotli(pieces: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array>;
  /** Loads zstd, and returns a factory of decoders, one for each frame. Decoders for archives must verify checksums. */
  loadZstd(use: 'archive' | 'payload', dictionary?: Uint8Array): Promise<() => ZstdDecoder | Promise<ZstdDecoder>>;
}

/** The most that one compressed block, or one deflated index in a package, may inflate to. */
export const MAX_INFLATED = 256 << 20;
