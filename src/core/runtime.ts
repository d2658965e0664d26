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
  /** If neither the input nor the room is used up, the stream has ended. After an error both counts are 0. */
  step(input: Uint8Array, start: number, length: number, output: Uint8Array, room: number): void;
}

/** Deflate data by itself (RFC 1951), or within zlib's header and checksum (RFC 1950). */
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
  /** A location as the other methods take it: a `file:` URL becomes a path in Node, and a relative URL absolute in a page. */
  toLocation(given: string | URL): string;
  /** Only where there are local files: what is at a path, with its links followed. It throws if nothing is. */
  inspect?(path: string): { readonly isFolder: boolean; readonly isPipe: boolean; readonly realPath: string };
  /** Only where there are local files: a text that changes with the file at a path, and is empty if nothing is there. */
  versionOf?(path: string): string;
  /** Only where there are local files: the bytes of a pipe or device. */
  readPipe?(path: string): AsyncIterable<Uint8Array>;

  /** Memory whose content is arbitrary. */
  allocate(size: number): Uint8Array;
  toText(bytes: Uint8Array, start?: number, end?: number): ByteString;
  /** The first place of `needle` from `from` on, or -1. */
  indexOf(bytes: Uint8Array, needle: Uint8Array, from: number): number;
  /** Inflates a whole gzip file of at most {@link MAX_INFLATED} bytes. */
  gunzip(bytes: Uint8Array): Uint8Array | Promise<Uint8Array>;

  /** Must be awaited before the next three are called. A page that only looks captures up never loads their code. */
  loadDecoders(): Promise<void>;
  crc32(bytes: Uint8Array, previous: number): number;
  createHasher(name: HashName): Hasher;
  createInflater(format: DeflateFormat): Inflater;

  /** Gives what can be decoded of a stream that is cut short, and throws on corrupt data. */
  decodeBrotli(pieces: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array>;
  /** Returns the function that makes a decoder for each frame. One for an archive must verify checksums. */
  loadZstd(use: 'archive' | 'payload', dictionary?: Uint8Array): Promise<() => ZstdDecoder | Promise<ZstdDecoder>>;
}

/** The most that one compressed block, or one deflated index in a package, may inflate to. */
export const MAX_INFLATED = 256 << 20;
