import * as fs from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { explainSystemError } from '../../core/errors.js';

const writeSome = promisify(fs.write);
const flush = promisify(fs.fdatasync);

/** A background flush starts after every so many bytes, so that the final flush has little left to do. */
const FLUSH_INTERVAL = 64 << 20;
const PREFIX = `.surtkit-${hostname().replace(/\W/g, '_')}-`;

const unfinished = new Set<string>();
const sweptFolders = new Set<string>();

function removeUnfinished(): void {
  for (const path of unfinished) fs.rmSync(path, { force: true, recursive: true });
}

export const temporaryPathIn = (folder: string): string =>
  join(folder, `${PREFIX}${process.pid}-${Math.random().toString(36).slice(2)}.tmp`);

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}

/** Deletes the temporary files that killed processes on this machine left in a folder. */
function sweep(folder: string): void {
  if (sweptFolders.has(folder)) return;
  sweptFolders.add(folder);
  for (const name of fs.readdirSync(folder)) {
    const isOurs = name.startsWith(PREFIX) && name.endsWith('.tmp');
    if (!isOurs || isRunning(parseInt(name.slice(PREFIX.length)))) continue;
    try {
      fs.rmSync(join(folder, name), { recursive: true });
    } catch {
      // Another writer has just removed it, or it belongs to another user.
    }
  }
}

/** Returns a new temporary path in a folder. It is deleted at exit or, if the process is killed, by the next writer. */
export function registerTemporary(folder: string): string {
  sweep(folder);
  const path = temporaryPathIn(folder);
  if (unfinished.size === 0) process.on('exit', removeUnfinished);
  unfinished.add(path);
  return path;
}

export function forgetTemporary(path: string): void {
  unfinished.delete(path);
  if (unfinished.size === 0) process.off('exit', removeUnfinished);
}

/** Returns false if the change is refused. Only root may set another owner, or a group that it is not in. */
function tryChangingOwner(descriptor: number, uid: number, gid: number): boolean {
  try {
    fs.fchownSync(descriptor, uid, gid);
    return true;
  } catch {
    return false;
  }
}

function copyOwnerAndMode(descriptor: number, model: string): void {
  const stats = fs.statSync(model, { throwIfNoEntry: false });
  if (!stats) return;
  if (!tryChangingOwner(descriptor, stats.uid, stats.gid)) tryChangingOwner(descriptor, -1, stats.gid);
  fs.fchmodSync(descriptor, stats.mode);
}

/** A hidden file beside `destination`, which is written, finished, and then either renamed or discarded. */
export class TemporaryFile {
  readonly path: string;
  size = 0;
  #descriptor: number | undefined;
  /** The chain of background flushes. It keeps any failure for `finish`, since the system reports that only once. */
  #flushing = Promise.resolve();

  /** The file gets the owner and mode of `model`, if that exists. */
  constructor(
    private readonly destination: string,
    model: string,
  ) {
    try {
      this.path = registerTemporary(dirname(destination));
      this.#descriptor = fs.openSync(this.path, 'wx');
      copyOwnerAndMode(this.#descriptor, model);
    } catch (error) {
      void this.discard();
      throw explainSystemError(error, 'unwritable', destination);
    }
  }

  async write(bytes: Uint8Array): Promise<void> {
    const descriptor = this.#descriptor!;
    try {
      for (let at = 0; at < bytes.length;) at += (await writeSome(descriptor, bytes, at)).bytesWritten;
    } catch (error) {
      throw explainSystemError(error, 'unwritable', this.destination);
    }
    if ((this.size % FLUSH_INTERVAL) + bytes.length >= FLUSH_INTERVAL) this.#startFlushing();
    this.size += bytes.length;
  }

  #startFlushing(): void {
    this.#flushing = this.#flushing.then(() => flush(this.#descriptor!));
    this.#flushing.catch(() => undefined);
  }

  /** Puts the bytes on disk, and closes the file. */
  async finish(): Promise<void> {
    try {
      this.#startFlushing();
      await this.#flushing;
      this.#close();
    } catch (error) {
      throw explainSystemError(error, 'unwritable', this.destination);
    }
  }

  #close(): void {
    const descriptor = this.#descriptor;
    this.#descriptor = undefined;
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }

  renameTo(path: string): void {
    try {
      fs.renameSync(this.path, path);
    } catch (error) {
      throw explainSystemError(error, 'unwritable', path);
    }
    forgetTemporary(this.path);
  }

  /** Closes and deletes the file, unless it has been renamed. */
  async discard(): Promise<void> {
    if (!unfinished.has(this.path)) return;
    await this.#flushing.catch(() => undefined);
    this.#close();
    fs.rmSync(this.path, { force: true });
    forgetTemporary(this.path);
  }
}
