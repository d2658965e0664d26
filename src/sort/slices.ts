import { LF } from '../cdx/line.js';
import { compareBytes } from '../cdx/order.js';
import type { ByteSource } from '../core/byte-source.js';
import { SurtkitError } from '../core/errors.js';

/** A read buffer for a run, which is a source of whole lines in strictly ascending order. */
class RunBuffer {
  #bytes: Buffer;
  #start = 0;
  #end = 0;
  #offset = 0;

  constructor(
    readonly run: ByteSource,
    capacity: number,
  ) {
    this.#bytes = Buffer.allocUnsafeSlow(Math.min(capacity, run.size));
  }

  get hasUnread(): boolean {
    return this.#offset < this.run.size;
  }

  get isEmpty(): boolean {
    return this.#start === this.#end && !this.hasUnread;
  }

  /** The end of the last whole line, past its line feed. */
  get #linesEnd(): number {
    return this.#lineStart(this.#end);
  }

  #lineStart(at: number): number {
    return at > this.#start ? Math.max(this.#start, this.#bytes.lastIndexOf(LF, at - 1) + 1) : this.#start;
  }

  /** Whether the buffer is half empty or has no whole line. The emptiest buffer limits the length of a slice. */
  get needsFilling(): boolean {
    return this.hasUnread && (this.#end - this.#start <= this.#bytes.length / 2 || this.#linesEnd === this.#start);
  }

  async fill(): Promise<void> {
    do {
      const kept = this.#bytes.subarray(this.#start, this.#end);
      if (kept.length === this.#bytes.length) this.#bytes = Buffer.allocUnsafeSlow(kept.length * 2);
      this.#bytes.set(kept);
      const room = this.#bytes.subarray(kept.length);
      const read = await this.run.read(this.#offset, room.length, room);
      if (read.buffer !== room.buffer) room.set(read);
      this.#offset += read.length;
      this.#start = 0;
      this.#end = kept.length + read.length;
    } while (this.hasUnread && this.#linesEnd === 0);
    if (this.#linesEnd === 0)
      throw new SurtkitError('changed', 'the file changed while it was in use', { file: this.run.name });
  }

  get lastLine(): Buffer {
    const end = this.#linesEnd - 1;
    return this.#bytes.subarray(this.#lineStart(end), end);
  }

  /** Takes the lines up to and including `limit`, or all. They stay valid until the next fill. */
  take(limit: Buffer | undefined): Buffer {
    let low = this.#start;
    let high = this.#linesEnd;
    // The binary search probes the first line first, since a run that lies wholly after `limit` then ends it at once.
    for (let start = low; limit && low < high; start = this.#lineStart((low + high) >>> 1)) {
      const end = this.#bytes.indexOf(LF, start);
      if (compareBytes(this.#bytes, start, end, limit, 0, limit.length) <= 0) low = end + 1;
      else high = start;
    }
    const lines = this.#bytes.subarray(this.#start, high);
    this.#start = high;
    return lines;
  }
}

export const sizeOfRuns = (runs: readonly ByteSource[]): number => runs.reduce((sum, run) => sum + run.size, 0);

/**
 * Cuts runs at common keys into slices of at most about `size` bytes. Every line of a slice sorts before those of the
 * next, so slices can be merged on different threads. A slice is valid until the next is asked for.
 */
export async function* sliceRuns(runs: readonly ByteSource[], size: number): AsyncGenerator<Buffer[]> {
  const total = sizeOfRuns(runs);
  // Half of the room is shared evenly and half by the runs' sizes, since a long run is used up faster.
  const roomFor = (run: ByteSource): number => Math.ceil((size / runs.length + (size * run.size) / (total || 1)) / 2);
  let buffers = runs.filter((run) => run.size > 0).map((run) => new RunBuffer(run, roomFor(run)));
  while (buffers.length > 0) {
    let limit: Buffer | undefined;
    for (const buffer of buffers) {
      if (buffer.needsFilling) await buffer.fill();
      const last = buffer.hasUnread ? buffer.lastLine : undefined;
      if (last && (!limit || last.compare(limit) < 0)) limit = last;
    }
    yield buffers.map((buffer) => buffer.take(limit));
    buffers = buffers.filter((buffer) => !buffer.isEmpty);
  }
}
