import { blobSource, borrowSource, bytesSource, type ByteSource } from '../core/byte-source.js';
import { SurtkitError } from '../core/errors.js';
import type { RemoteOptions } from '../core/remote-options.js';
import type { Runtime } from '../core/runtime.js';
import { StreamSource } from '../core/stream-source.js';
import { piecesOfStream } from '../core/web-streams.js';
import { isUrl, lastSegment, pathOfUrl } from './location.js';

/** Where bytes come from: a URL, in Node also a path, a `File` or `Blob`, bytes, a stream, or a source of your own. */
export type ByteInput =
  string | URL | Blob | Uint8Array | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array> | ByteSource;

/** How messages and indexes name a stream. */
export const STREAM_FILENAME = '-';

export const isByteSource = (input: object): input is ByteSource => 'read' in input && 'size' in input;

/** The last part of a source's path or URL. */
export const baseNameOf = (name: string): string => lastSegment(isUrl(name) ? pathOfUrl(name) : name);

export const isLocation = (input: unknown): input is string | URL => typeof input === 'string' || input instanceof URL;

/** Returns the base name of a `File`, a source, or a stream that has a path. An unnamed input is `blob` or `-`. */
export function nameOfInput(input: object): string {
  const { name, path } = input as { name?: unknown; path?: unknown };
  const own = name ?? path ?? (input instanceof Blob ? 'blob' : undefined);
  return typeof own === 'string' ? baseNameOf(own) : STREAM_FILENAME;
}

function streamSource(
  stream: ReadableStream<Uint8Array> | AsyncIterable<Uint8Array>,
  fallbackName: string,
): ByteSource {
  const name = 'path' in stream && typeof stream.path === 'string' ? stream.path : fallbackName;
  return new StreamSource('getReader' in stream ? piecesOfStream(stream) : stream, name);
}

/**
 * Opens an input. `name` is used in messages if it has no name. A `ByteSource` that the caller gave is never closed.
 */
export async function openInput(
  input: ByteInput,
  runtime: Runtime,
  options: RemoteOptions,
  name = STREAM_FILENAME,
): Promise<ByteSource> {
  if (isLocation(input)) {
    const location = runtime.toLocation(input);
    const isPipe = !isUrl(location) && runtime.inspect?.(location).isPipe;
    return isPipe ? new StreamSource(runtime.readPipe!(location), location) : runtime.open(location, options);
  }
  if (input instanceof Blob) return blobSource(input);
  if (input instanceof Uint8Array) return bytesSource(input, name);
  const isObject = typeof input === 'object' && input !== null;
  if (isObject && isByteSource(input)) return borrowSource(input);
  if (isObject && ('getReader' in input || Symbol.asyncIterator in input)) return streamSource(input, name);
  throw new SurtkitError('bad-option', 'an input must be a path, a URL, a Blob, bytes, a stream or a ByteSource');
}
