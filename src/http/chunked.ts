import { headerName, type Head } from './header-block.js';

export const TRANSFER_ENCODING = headerName('Transfer-Encoding');

const SIZE_LINE = /^(?:\r?\n)?([0-9a-f]{1,12})[ \t]*(?:;[^\n]*)?\r?\n/i;
const MAX_SIZE_LINE = 256;

export const isChunked = (http: Head | undefined): boolean => /chunked/i.test(http?.raw(TRANSFER_ENCODING) ?? '');

/** Removes HTTP's chunk framing. Some crawlers remove it and keep the header, so what is not framed passes as it is. */
export class Dechunker {
  #held: Buffer = Buffer.alloc(0);
  /** How much of the current chunk is still to come. */
  #left = 0;
  #isDone = false;

  push(piece: Buffer, isLast: boolean): Buffer[] {
    let bytes = this.#held.length > 0 ? Buffer.concat([this.#held, piece]) : piece;
    const data: Buffer[] = [];
    while (bytes.length > 0 && !this.#isDone) {
      if (this.#left === 0) {
        const start = bytes.toString('latin1', 0, MAX_SIZE_LINE);
        const line = SIZE_LINE.exec(start);
        if (!line && start.length < MAX_SIZE_LINE && (!isLast || start.trim() === '')) break;
        this.#left = line ? parseInt(line[1], 16) : Infinity;
        this.#isDone = this.#left === 0;
        bytes = bytes.subarray(line?.[0].length);
      }
      const length = Math.min(this.#left, bytes.length);
      if (length > 0) data.push(bytes.subarray(0, length));
      this.#left -= length;
      bytes = bytes.subarray(length);
    }
    this.#held = bytes.subarray(0, this.#isDone ? 0 : undefined);
    return data;
  }
}
