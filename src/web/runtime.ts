import { fromBytes } from '../core/byte-string.js';
import { hasBytesAt } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import { HttpClient } from '../http/client.js';
import { HttpSource } from '../source/http.js';
import { displayName, resolveUrl } from '../source/location.js';
import { gunzip } from './gunzip.js';

let decoders: typeof import('./decoders.js') | undefined;

/** A relative URL is relative to the page or worker. */
function toLocation(given: string | URL): string {
  const base = globalThis.location?.href;
  return URL.canParse(given, base) ? new URL(given, base).href : String(given);
}

function indexOf(bytes: Uint8Array, needle: Uint8Array, from: number): number {
  let at = bytes.indexOf(needle[0], from);
  while (at !== -1 && !hasBytesAt(bytes, at, needle)) at = bytes.indexOf(needle[0], at + 1);
  return at;
}

const lacking = (name: string): SurtkitError =>
  new SurtkitError('unsupported', `${name} cannot be decoded here; surtkit/node reads it`);

/** For browsers, workers and every other platform that has `fetch`. */
export const webRuntime: Runtime = {
  async open(location, options) {
    const url = toLocation(location);
    return new HttpSource({ name: displayName(url), url }, new HttpClient(options));
  },
  list: async () => undefined,
  resolve: (base, path) => resolveUrl(toLocation(base), path),
  toLocation,

  allocate: (size) => new Uint8Array(size),
  toText: (bytes, start = 0, end = bytes.length) => fromBytes(bytes, start, Math.min(end, bytes.length)),
  indexOf,
  gunzip,

  async loadDecoders() {
    decoders ??= await import('./decoders.js');
  },
  crc32: (bytes, previous) => decoders!.crc32(bytes, previous),
  createHasher: (name) => decoders!.createHasher(name),
  createInflater: (format) => decoders!.createInflater(format),

  decodeBrotli() {
    throw lacking('Brotli');
  },
  async loadZstd() {
    throw lacking('zstd');
  },
};
