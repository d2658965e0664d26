import {
  accessSync,
  constants,
  existsSync,
  lstatSync,
  readlinkSync,
  realpathSync,
  statSync,
  type Stats,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Writable } from 'node:stream';
import { constants as zlib, gunzipSync } from 'node:zlib';
import { ARCHIVE_NAME, startsArchive } from '../../archive/signatures.js';
import { explainSystemError, SurtkitError } from '../../core/errors.js';
import { asBuffer, FileSource } from '../file.js';
import { isDescriptorPath } from './stream.js';

/** Where an output goes. A file at a path is replaced atomically, and a stream is left open after writing. */
export type Destination = string | Writable;

export interface DestinationOptions {
  /** Whether the output is archived content rather than an index. Only then may it be named like an archive. */
  readonly isContent?: boolean;
}

const NOT_AN_ARCHIVE =
  'is named like an archive, which this output is not; name an index .cdxj, or write a WARC with `surtkit extract`';

export const isPackageName = (path: string): boolean => /\.wacz$/i.test(path);

export function holdsArchive(path: string): boolean {
  const file = new FileSource(path);
  let start = asBuffer(file.read(0, 16 << 10));
  file.close();
  try {
    start = gunzipSync(start.subarray(0, 4096), { finishFlush: zlib.Z_SYNC_FLUSH });
  } catch {
    // It is not gzipped.
  }
  return startsArchive(start.toString('latin1'));
}

/** Follows symlinks one at a time, to stop at a path such as `/dev/fd/1` and to find a dangling link's target. */
function followLinks(path: string): string {
  for (;;) {
    const target = join(realpathSync(dirname(path)), basename(path));
    if (isDescriptorPath(target) || !lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink()) return target;
    path = resolve(dirname(target), readlinkSync(target));
  }
}

/** Refuses to overwrite an archive, or to name other output like one. `target` is `path` with symlinks resolved. */
function archiveRefusal(path: string, target: string, exists: boolean, isContent: boolean): string | undefined {
  const isNamedArchive = ARCHIVE_NAME.test(path) || ARCHIVE_NAME.test(target);
  if (exists && (isNamedArchive || holdsArchive(path))) return 'is an archive, and will not be overwritten';
  return isNamedArchive && !isContent ? NOT_AN_ARCHIVE : undefined;
}

/** Throws if `path` cannot or must not be written, so that a job fails early. Returns `path` or its link target. */
export function checkOutput(path: string, { isContent = false }: DestinationOptions = {}): string {
  const refuse = (reason: string): SurtkitError => new SurtkitError('unwritable', reason, { file: path });
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory() || /[/\\]$/.test(path)) throw refuse('is a folder; name a file');
    const followed = followLinks(path);
    if (isDescriptorPath(followed)) return followed;
    if (stats && !stats.isFile()) return path;
    const target = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? followed : path;
    const refusal = archiveRefusal(path, target, stats !== undefined, isContent);
    if (refusal) throw refuse(refusal);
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

/** Whether a destination is a regular file, or will be one. `/dev/stdout` is not, even if redirected to a file. */
export function isFile(destination: Destination): destination is string {
  if (typeof destination !== 'string') return false;
  const stats = statSync(destination, { throwIfNoEntry: false });
  return !stats || (stats.isFile() && !isDescriptorPath(followLinks(destination)));
}
