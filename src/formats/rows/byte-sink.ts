import { viewOf } from './line-fields.js';

const WORD = 4;
const DOUBLE = 8;

/** A growable byte buffer whose memory can be transferred to another thread. */
export class ByteSink {
  bytes: Buffer<ArrayBuffer>;
  view: DataView;
  size = 0;

  constructor(capacity: number) {
    this.bytes = Buffer.allocUnsafeSlow(capacity);
    this.view = viewOf(this.bytes);
  }

  get written(): Buffer {
    return this.bytes.subarray(0, this.size);
  }

  /** Makes room for `length` more bytes. `byte` and `copy` do not check for room, so call this before each row. */
  reserve(length: number): void {
    if (this.size + length <= this.bytes.length) return;
    const larger = Buffer.allocUnsafeSlow(Math.max(this.size + length, 2 * this.bytes.length));
    this.bytes.copy(larger, 0, 0, this.size);
    this.bytes = larger;
    this.view = viewOf(larger);
  }

  byte(value: number): void {
    this.view.setUint8(this.size++, value);
  }

  /**
   * Copies a short value, several times as fast as `Buffer.copy`. It moves eight bytes at a time as a double, and a NaN
   * could be altered on the way. So the value must be UTF-8 without control characters, which never forms a NaN.
   */
  copy(source: DataView, start: number, end: number): void {
    const { view } = this;
    const shift = this.size - start;
    if (end - start < WORD) {
      for (let at = start; at < end; at++) view.setUint8(at + shift, source.getUint8(at));
    } else if (end - start < DOUBLE) {
      view.setInt32(start + shift, source.getInt32(start, true), true);
      view.setInt32(end - WORD + shift, source.getInt32(end - WORD, true), true);
    } else {
      const last = end - DOUBLE;
      for (let at = start; at < last; at += DOUBLE) view.setFloat64(at + shift, source.getFloat64(at, true), true);
      view.setFloat64(last + shift, source.getFloat64(last, true), true);
    }
    this.size = end + shift;
  }

  append(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.size);
    this.size += bytes.length;
  }

  /** Writes text as UTF-8. */
  text(text: string): void {
    this.reserve(3 * text.length);
    this.size += this.bytes.write(text, this.size);
  }
}
