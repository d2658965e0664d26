import { closeSync, fstatSync, lstatSync, openSync, readSync, statSync, type Stats } from 'node:fs';
import type { ByteSource } from '../core/byte-source.js';
import { explainSystemError, SurtkitError } from '../core/errors.js';

/** The files that hold a descriptor, oldest first. The others open theirs again when they are next read. */
const holders = new Set<FileSource>();
let maxHolders = 512;

const identityOf = ({ ino, size, mtimeMs }: Stats): string => `${ino} ${size} ${mtimeMs}`;

/** A string that changes whenever a file does, even in its permissions. If `stat` fails, it is the error's message. */
export function versionOf(path: string): string {
  try {
    const own = lstatSync(path, { throwIfNoEntry: false });
    const stats = own?.isSymbolicLink() ? statSync(path) : own;
    return stats ? `${identityOf(stats)} ${stats.ctimeMs}` : '';
  } catch (error) {
    return (error as Error).message;
  }
}

function openDescriptor(path: string): number {
  for (;;) {
    for (const oldest of holders) {
      if (holders.size < maxHolders) break;
      oldest.release();
    }
    try {
      return openSync(path, 'r');
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EMFILE' || holders.size === 0) throw error;
      maxHolders = Math.ceil(holders.size / 2);
    }
  }
}

function roomFor(length: number, scratch: Uint8Array | undefined): Uint8Array {
  if (!scratch || scratch.length < length) return Buffer.allocUnsafe(length);
  return scratch.length === length ? asBuffer(scratch) : Buffer.from(scratch.buffer, scratch.byteOffset, length);
}

/** A local file, read synchronously: an awaited read costs forty times as much. Any number can be open at once. */
export class FileSource implements ByteSource {
  readonly remote = false;
  readonly size: number;
  /** Changes whenever the file is modified or replaced. */
  readonly version: string;
  /** Stays the same while the file is appended to. */
  readonly inode: number;
  readonly modified: number;
  #descriptor: number | undefined;
  #isClosed = false;

  constructor(readonly name: string) {
    try {
      const stats = fstatSync(this.#open());
      this.size = stats.size;
      this.version = identityOf(stats);
      this.inode = stats.ino;
      this.modified = stats.mtimeMs;
      if (!stats.isFile()) throw new SurtkitError('unreadable', 'not a regular file', { file: name });
    } catch (error) {
      this.close();
      throw explainSystemError(error, 'unreadable', name);
    }
  }

  #open(): number {
    this.#descriptor = openDescriptor(this.name);
    holders.add(this);
    return this.#descriptor;
  }

  #reopen(): number {
    if (this.#isClosed) throw new SurtkitError('unreadable', 'read after it was closed', { file: this.name });
    const descriptor = this.#open();
    if (identityOf(fstatSync(descriptor)) === this.version) return descriptor;
    this.release();
    throw new SurtkitError('changed', 'the file changed while it was in use', { file: this.name });
  }

  read(offset: number, length: number, scratch?: Uint8Array): Uint8Array {
    const wanted = Math.max(0, Math.min(length, this.size - offset));
    try {
      return readFully(this.#descriptor ?? this.#reopen(), roomFor(wanted, scratch), offset, this.name);
    } catch (error) {
      throw explainSystemError(error, 'unreadable', this.name);
    }
  }

  isStale(): boolean {
    const stats = statSync(this.name, { throwIfNoEntry: false });
    return stats?.ino !== this.inode || stats.size !== this.size || stats.mtimeMs !== this.modified;
  }

  release(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
    holders.delete(this);
  }

  close(): void {
    this.#isClosed = true;
    this.release();
  }
}

export function readFully(descriptor: number, bytes: Uint8Array, offset: number, file: string): Uint8Array {
  for (let filled = 0; filled < bytes.length;) {
    const count = readSync(descriptor, bytes, filled, bytes.length - filled, offset + filled);
    if (count === 0)
      throw new SurtkitError('changed', 'the file shrank while it was in use', { file, offset: offset + filled });
    filled += count;
  }
  return bytes;
}

/** The same memory as a Buffer, whose search methods are many times faster. */
export const asBuffer = (bytes: Uint8Array): Buffer =>
  Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

export const toByteString = (bytes: Uint8Array): string => asBuffer(bytes).toString('latin1');
