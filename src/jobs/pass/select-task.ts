import { LF } from '../../cdx/line.js';
import { runBytes } from '../../formats/index-parts.js';
import type { Edges, LineScanner } from '../../formats/line-scanner.js';
import type { Task } from '../../node/threads/task.js';
import { prepareScan, type PartQuery } from './part-task.js';

/** A buffer from an earlier result, for reuse. Page faults on new memory cost more than filling it. */
export interface Spare {
  readonly spare?: ArrayBuffer;
}

/** Some lines of a part, each with a line feed. */
export interface SelectedLines extends Edges {
  readonly buffer: ArrayBuffer;
  readonly length: number;
  readonly count: number;
}

/** Copies selected lines out of `runBytes`. Adjacent lines are copied in one call. */
export class LineCollector {
  count = 0;
  /** The length of all lines that were added, with their line feeds. */
  length = 0;
  #bytes: Buffer<ArrayBuffer>;
  #pendingStart = 0;
  #pendingEnd = -1;

  constructor(spare = new ArrayBuffer(0)) {
    this.#bytes = Buffer.from(spare);
  }

  get buffer(): ArrayBuffer {
    return this.#bytes.buffer;
  }

  readonly add = ({ start, end }: LineScanner): void => {
    if (this.#pendingEnd === -1 || start !== this.#pendingEnd + 1) {
      this.flush();
      this.#pendingStart = start;
    }
    this.#pendingEnd = end;
    this.length += end - start + 1;
    this.count++;
  };

  readonly flush = (): void => {
    if (this.#pendingEnd === -1) return;
    const filled = this.length - (this.#pendingEnd - this.#pendingStart + 1);
    if (this.length > this.#bytes.length) {
      const larger = Buffer.allocUnsafeSlow(Math.ceil(1.25 * this.length) + (128 << 10));
      this.#bytes.copy(larger, 0, 0, filled);
      this.#bytes = larger;
    }
    this.#bytes.set(new Uint8Array(runBytes.buffer, this.#pendingStart, this.#pendingEnd - this.#pendingStart), filled);
    this.#bytes[this.length - 1] = LF;
    this.#pendingEnd = -1;
  };
}

export const selectTask: Task<PartQuery & Spare, SelectedLines> = {
  name: 'select',
  async run(part) {
    const scan = await prepareScan(part);
    const lines = new LineCollector(part.spare);
    const edges = scan(lines.add, lines.flush);
    return { ...edges, buffer: lines.buffer, length: lines.length, count: lines.count };
  },
};
