// An extraction keeps its downloads in a hidden file beside the output until the output is complete. The same job asks
// for the same ranges in the same order, so a second run finds each where the first one put it.
//
// The file is a row of slots, one for each range. A slot holds a SHA-1, the number of bytes, and then the bytes. The hash
// covers this format's version, the range's name and the bytes, so a stale or half-written slot is fetched again.
import { createHash } from 'node:crypto';
import { closeSync, constants, fstatSync, openSync, readSync, rmSync, writeSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { crc32 } from 'node:zlib';
import { explainSystemError } from '../../core/errors.js';

const VERSION = 'surtkit download 1';
const HASH_LENGTH = 20;
const SLOT_HEADER = HASH_LENGTH + 4;

const MAX_NAME = 60;

const hashOf = (name: string, bytes: Uint8Array): Buffer =>
  createHash('sha1').update(`${VERSION}\n${name}\n`).update(bytes).digest();

/** The room for one range of at most `capacity` bytes. */
export interface Slot {
  readonly position: number;
  readonly capacity: number;
}

export class Spool {
  readonly path: string;
  #descriptor: number | undefined;
  #end = 0;

  constructor(output: string) {
    const name = basename(output);
    // A long name is shortened to fit the file system, and a hash keeps it apart from others with the same start.
    const stem = name.length <= MAX_NAME ? name : `${name.slice(0, MAX_NAME)}-${crc32(name).toString(16)}`;
    this.path = join(dirname(output), `.${stem}.download`);
  }

  get #file(): number {
    const { O_CREAT, O_RDWR, O_NOFOLLOW } = constants;
    this.#descriptor ??= openSync(this.path, O_CREAT | O_RDWR | O_NOFOLLOW, 0o600);
    return this.#descriptor;
  }

  reserve(capacity: number): Slot {
    const position = this.#end;
    this.#end += SLOT_HEADER + capacity;
    return { position, capacity };
  }

  #readAt(position: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(this.#file, bytes, 0, length, position));
  }

  /** Some of the bytes in a slot that has been filled. */
  read({ position }: Slot, offset: number, length: number): Uint8Array {
    return this.#readAt(position + SLOT_HEADER + offset, length);
  }

  /** How many bytes of a range an earlier run left in a slot, if it left them whole. */
  #kept(slot: Slot, name: string): number | undefined {
    const header = this.#readAt(slot.position, SLOT_HEADER);
    if (header.length < SLOT_HEADER) return undefined;
    const length = Math.min(slot.capacity, header.readUInt32LE(HASH_LENGTH));
    return hashOf(name, this.read(slot, 0, length)).equals(header.subarray(0, HASH_LENGTH)) ? length : undefined;
  }

  #write({ position }: Slot, name: string, bytes: Uint8Array): void {
    const count = Buffer.alloc(SLOT_HEADER - HASH_LENGTH);
    count.writeUInt32LE(bytes.length);
    const content = Buffer.concat([hashOf(name, bytes), count, bytes]);
    for (let at = 0; at < content.length;) at += writeSync(this.#file, content, at, content.length - at, position + at);
  }

  #explained<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      throw explainSystemError(error, 'unwritable', this.path);
    }
  }

  /** Downloads a range into a slot, unless an earlier run left it there. Returns the number of bytes in the slot. */
  async fill(slot: Slot, name: string, download: () => Uint8Array | Promise<Uint8Array>): Promise<number> {
    const kept = this.#explained(() => this.#kept(slot, name));
    if (kept !== undefined) return kept;
    const bytes = await download();
    this.#explained(() => this.#write(slot, name, bytes));
    return bytes.length;
  }

  /** Closes the file, and deletes it if the job is done. Returns whether downloads are kept for a later run. */
  close(isDone: boolean): boolean {
    const isWorthKeeping = !isDone && (this.#descriptor === undefined || fstatSync(this.#descriptor).size > 0);
    const wasUsed = this.#descriptor !== undefined;
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
    if (!isWorthKeeping) rmSync(this.path, { force: true });
    return isWorthKeeping && wasUsed;
  }
}
