import { fromBytes, isAscii, type ByteString } from '../core/byte-string.js';
import { hasBytesAt } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import { loadLate } from '../core/late-import.js';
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

const utf8 = /* @__PURE__ */ new TextDecoder('utf-8', { ignoreBOM: true });

/** Converts bytes to a byte string. No `TextDecoder` maps each byte to itself, but UTF-8's does for the usual ASCII. */
function toText(bytes: Uint8Array, start = 0, end = bytes.length): ByteString {
  const part = bytes.subarray(start, end);
  const text = utf8.decode(part);
  return isAscii(text) ? text : fromBytes(part);
}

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
  toText,
  indexOf,
  gunzip,

  async loadDecoders() {
    decoders ??= await loadLate(import('./decoders.js'));
  },
  crc32: (bytes, previous) => decoders!.crc32(bytes, previous),
  createHasher: (name) => decoders!.createHasher(name),
  createInflater: (format) => decoders!.createInflater(format),

  async *decodeBrotli(pieces) {
    const { decodeBrotli } = await loadLate(import('./brotli.js'));
    yield* decodeBrotli(pieces);
  },
  async loadZstd(use) {
    if (use === 'archive') throw new SurtkitError('unsupported', 'a zstd archive can be read only by surtkit/node');
    const { createZstdDecoder } = await loadLate(import('./zstd.js'));
    return createZstdDecoder;
  },
};
