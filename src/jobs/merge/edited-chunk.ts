import { LF } from '../../cdx/line.js';
import type { ByteString } from '../../core/byte-string.js';

const MAX_PENDING_TEXT = 32 << 10;

/** Collects a chunk's converted lines. Unchanged lines are copied as bytes, and an unchanged chunk is not copied. */
export class EditedChunk {
  readonly #input: Buffer;
  #output = Buffer.alloc(0);
  #size = 0;
  /** What is still to be written: first this text, then these bytes of the input. */
  #text = '';
  #start = 0;
  #end = 0;

  constructor(buffer: ArrayBuffer, length: number) {
    this.#input = Buffer.from(buffer, 0, length);
  }

  /** Adds `text` for the line that was read as `old`, at `start`. */
  add(text: ByteString, old: ByteString, start: number): void {
    if (text === old && this.#input[start + old.length] === LF && this.#input[start] === old.charCodeAt(0)) {
      if (start !== this.#end && this.#start < this.#end) this.#flush();
      if (this.#start === this.#end) this.#start = start;
      this.#end = start + old.length + 1;
      return;
    }
    if (this.#start < this.#end || this.#text.length > MAX_PENDING_TEXT) this.#flush();
    this.#text += `${text}\n`;
  }

  #flush(): void {
    const needed = this.#size + this.#text.length + this.#end - this.#start;
    if (needed > this.#output.length) {
      const larger = Buffer.allocUnsafeSlow(Math.max(needed, this.#input.length) + (needed >> 1));
      this.#output.copy(larger, 0, 0, this.#size);
      this.#output = larger;
    }
    this.#size += this.#output.write(this.#text, this.#size, 'latin1');
    this.#size += this.#input.copy(this.#output, this.#size, this.#start, this.#end);
    this.#text = '';
    this.#start = this.#end;
  }

  finish(): { lines: ArrayBuffer; size: number } {
    const isUnedited = this.#size === 0 && this.#text === '' && this.#start === 0;
    if (isUnedited) return { lines: this.#input.buffer as ArrayBuffer, size: this.#end };
    this.#flush();
    return { lines: this.#output.buffer, size: this.#size };
  }
}
