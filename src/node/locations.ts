import { statSync, type Stats } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { explainSystemError } from '../core/errors.js';
import type { RemoteOptions } from '../core/remote-options.js';
import { ServerSource } from '../lookup/servers/server-source.js';
import type { HttpSource } from '../source/http.js';
import { isServer, isUrl, resolveUrl } from '../source/location.js';
import { FileSource } from './file.js';
import { filesBelow } from './folder.js';
import { listRemote, openRemote } from './remote/remote.js';
import { nodeTransport } from './remote/transport.js';

/** A path or URL, however it was given. */
export function toLocation(input: string | URL): string {
  return String(input).startsWith('file://') ? fileURLToPath(input) : String(input);
}

/** Opens a path, or an `http(s)://` or `s3://` URL. A remote source learns its size with its first read. */
export async function openSource(location: string, options: RemoteOptions): Promise<FileSource | HttpSource> {
  if (!isUrl(location)) return new FileSource(location);
  if (isServer(location)) return new ServerSource(location, options, nodeTransport);
  return openRemote(location, options);
}

/** Resolves a path against a file, or a folder that ends in `/`. */
export function resolveLocation(base: string, path: string): string {
  if (isUrl(base) || isUrl(path)) return resolveUrl(base, path);
  return isAbsolute(path) ? path : join(dirname(`${base}.`), path);
}

export function statFile(path: string): Stats {
  try {
    return statSync(path);
  } catch (error) {
    throw explainSystemError(error, 'unreadable', path);
  }
}

/** Every file below a folder, sorted and without the hidden ones, or `undefined` if the location is no folder. */
export async function listFolder(location: string, options: RemoteOptions): Promise<string[] | undefined> {
  if (/^s3:\/\/(?:[^/]+|.*\/)$/s.test(location)) return listRemote(location, options);
  if (isUrl(location) || !statFile(location).isDirectory()) return undefined;
  return filesBelow(location);
}
