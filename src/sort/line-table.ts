import { LF } from '../cdx/line.js';

const KEY_BYTES = 6;
/** A key's low three bits count the bytes left in the line, up to this value, so that a shorter line sorts first. */
const CONTINUES = KEY_BYTES + 1;

/** An index of the lines in a buffer, which addresses them by number. */
export class LineTable {
  readonly count: number;
  /** Where each line starts, with a last entry for the end. A line ends one byte before the next start. */
  readonly starts: Int32Array;
  readonly #view: DataView;

  /** `buffer` holds `length` bytes of whole lines, followed by at least 8 bytes of padding. */
  constructor(buffer: ArrayBuffer, length: number) {
    const bytes = Buffer.from(buffer, 0, length);
    let starts = new Int32Array((length >> 7) + 2);
    let count = 0;
    for (let start = 0; start < length; starts[++count] = start) {
      start = bytes.indexOf(LF, start) + 1;
      if (count + 1 < starts.length) continue;
      const larger = new Int32Array(starts.length * 2);
      larger.set(starts);
      starts = larger;
    }
    this.count = count;
    this.starts = starts;
    this.#view = new DataView(buffer);
  }

  /** The sort key of a line at `depth`: its next six bytes, as a number that sorts as they do. */
  keyAt(line: number, depth: number): number {
    const at = this.starts[line] + depth;
    const left = this.starts[line + 1] - 1 - at;
    const bytes = this.#view.getUint32(at) * 0x10000 + this.#view.getUint16(at + 4);
    if (left >= CONTINUES) return bytes * 8 + CONTINUES;
    return (bytes - (bytes % 256 ** (KEY_BYTES - left))) * 8 + left;
  }

  /** Where to go on comparing lines that share `key` at `depth`, or -1 if they are equal. */
  static depthAfter(key: number, depth: number): number {
    return key - Math.floor(key / 8) * 8 === CONTINUES ? depth + KEY_BYTES : -1;
  }

  isSame(a: number, b: number): boolean {
    const { starts } = this;
    return starts[a + 1] - starts[a] === starts[b + 1] - starts[b] && this.compare(a, b, 0) === 0;
  }

  /** Byte order of two lines that agree up to `depth`. */
  compare(a: number, b: number, depth: number): number {
    const view = this.#view;
    let x = this.starts[a] + depth;
    let y = this.starts[b] + depth;
    const xLeft = this.starts[a + 1] - 1 - x;
    const yLeft = this.starts[b + 1] - 1 - y;
    const stop = x + Math.min(xLeft, yLeft);
    while (x + 4 <= stop && view.getInt32(x, true) === view.getInt32(y, true)) {
      x += 4;
      y += 4;
    }
    while (x < stop) {
      const difference = view.getUint8(x) - view.getUint8(y);
      if (difference !== 0) return difference;
      x++;
      y++;
    }
    return xLeft - yLeft;
  }
}
