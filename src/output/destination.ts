import { accessSync, constants, createWriteStream, existsSync, realpathSync, statSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import type { Writable } from 'node:stream';
import { promisify } from 'node:util';
import { constants as zlib, gunzipSync, gzip } from 'node:zlib';
import { explainSystemError, SurtkitError } from '../errors.js';
import { asBuffer, FileSource } from '../source/node/file.js';
import { mapInOrder } from '../threads/in-order.js';
import { writeAtomically, type Chunks } from './atomic-file.js';
import { writeToStream } from './stream.js';

/** A path, whose file is replaced whole or not at all, or a stream, which is left open. */
export type Destination = string | Writable;

export const compress = promisify(gzip);
export const COMPRESSED_AT_ONCE = 8;

export const ARCHIVE_NAME = /\.(?:(?:w?arc|wat|wet)(?:\.gz|\.zst)?(?:\.open)?|wacz)$/i;
const ARCHIVE_START = /^\s*(?:WARC\/\d|filedesc:\/\/\S+ [\d.]+ \d+ text|PK\x03\x04|\x28\xb5\x2f\xfd|\x5d\x2a\x4d\x18)/;
const SAVED_PAGE = /memento-datetime|\n\s*saved date: /i;

function holdsArchive(path: string): boolean {
  const file = new FileSource(path);
  let start = asBuffer(file.read(0, 16 << 10));
  file.close();
  try {
    start = gunzipSync(start.subarray(0, 4096), { finishFlush: zlib.Z_SYNC_FLUSH });
  } catch {
    // It is not gzipped.
  }
  const text = start.toString('latin1');
  return ARCHIVE_START.test(text) || (/^\W*(?:doctype )?html/i.test(text) && SAVED_PAGE.test(text));
}

/** Fails before the work starts if `path` cannot or must not be written. Returns it with links followed. */
export function checkOutput(path: string): string {
  const refuse = (reason: string): SurtkitError => new SurtkitError('unwritable', reason, { file: path });
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory()) throw refuse('is a folder; name a file');
    if (stats && !stats.isFile()) return path;
    if (stats && (ARCHIVE_NAME.test(path) || holdsArchive(path)))
      throw refuse('is an archive, and will not be overwritten');
    const target = stats ? realpathSync(path) : path;
    accessSync(dirname(target), constants.W_OK);
    return target;
  } catch (error) {
    throw explainSystemError(error, 'unwritable', path);
  }
}

/** Whether a destination is the same file as one of some inputs, under whatever name. */
export function isAmong(destination: Destination | undefined, inputs: readonly unknown[]): destination is string {
  const statOf = (path: unknown): Stats | undefined =>
    typeof path === 'string' && existsSync(path) ? statSync(path) : undefined;
  const own = statOf(destination);
  return own?.isFile() === true && inputs.map(statOf).some((stats) => stats?.ino === own.ino && stats.dev === own.dev);
}

export function refuseOverwriting(destination: Destination | undefined, inputs: readonly unknown[]): void {
  if (isAmong(destination, inputs))
    throw new SurtkitError('unwritable', 'is an input, and will not be overwritten', { file: destination });
}

/** Whether a destination is a regular file, or will be one. */
export const isFile = (destination: Destination): destination is string =>
  typeof destination === 'string' && (statSync(destination, { throwIfNoEntry: false })?.isFile() ?? true);

/** A file whose name ends in `.gz` is gzipped. */
export async function writeTo(destination: Destination, chunks: Chunks, signal?: AbortSignal): Promise<void> {
  if (typeof destination !== 'string') return writeToStream(destination, chunks);
  const target = checkOutput(destination);
  if (destination.endsWith('.gz'))
    chunks = mapInOrder(chunks, COMPRESSED_AT_ONCE, (chunk) => compress(Buffer.from(chunk)));
  if (isFile(target)) return writeAtomically(target, chunks, signal);
  const device = createWriteStream(target);
  await writeToStream(device, chunks, destination).finally(() => device.close());
}
