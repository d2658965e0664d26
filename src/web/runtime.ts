import { HttpClient } from '../http/client.js';
import { HttpSource, type RemoteOptions } from '../source/http.js';
import { displayName, resolveUrl } from '../source/location.js';
import { bytesSource, collectBytes, type ByteSource } from '../core/byte-source.js';
import { inflateSource } from '../source/zip.js';
import { fromBytes, type ByteString } from '../core/byte-string.js';

/** The most that one compressed block, or one deflated index in a package, may inflate to. */
export const MAX_INFLATED = 256 << 20;

/** What differs between Node and a browser. */
export interface Platform {
  open(location: string, options: RemoteOptions): Promise<ByteSource>;
  /** The files below a folder, or `undefined` for anything else. */
  list(location: string, options: RemoteOptions): Promise<string[] | undefined>;
  resolve(base: string, path: string): string;
  toText(bytes: Uint8Array): ByteString;
  gunzip(bytes: Uint8Array): Uint8Array | Promise<Uint8Array>;
}

const absolute = (url: string): string =>
  URL.canParse(url, globalThis.location?.href) ? new URL(url, globalThis.location?.href).href : url;

export const webPlatform: Platform = {
  open: async (url, options) =>
    new HttpSource({ name: displayName(absolute(url)), url: absolute(url) }, new HttpClient(options)),
  list: async () => undefined,
  resolve: (base, path) => resolveUrl(absolute(base), path),
  toText: (bytes) => fromBytes(bytes),
  gunzip: (bytes) => collectBytes(inflateSource(bytesSource(bytes, 'block'), 'gzip'), MAX_INFLATED, 'block'),
};
