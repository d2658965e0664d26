import { tmpdir } from 'node:os';
import { LF } from '../cdx/line.js';
import { bytesSource, type ByteSource } from '../core/byte-source.js';
import { requireInteger } from '../core/errors.js';
import { asBuffer } from '../node/file.js';
import type { Pool } from '../node/threads/pool.js';
import { sizeOfRuns, sliceRuns } from './slices.js';
import { roomToSort, sortTask, type LineBatch } from './sort-task.js';
import { SpilledRuns } from './spilled-runs.js';

/** Limits on sorting. */
export interface SortOptions {
  /** About how many bytes sorting may use. Default: 512 MiB. */
  readonly memory?: number;
  /** Where what does not fit in memory goes. Default: beside the output file, or else the system's folder. */
  readonly tempDir?: string;
}

const DEFAULT_MEMORY = 512 << 20;
const FIRST_BATCH = 1 << 20;
const MAX_BATCH = 64 << 20;
/** At least this many runs are merged at once, however small the batches are. */
const MIN_MERGED_RUNS = 41;
/** The fewest bytes that are read of a run at a time. It limits how many runs are merged at once. */
const MIN_READ = 16 << 10;

const linesOf = ({ buffer, start, end }: LineBatch): Buffer => Buffer.from(buffer, start, end - start);

/** Sorts any amount of lines in byte order, in bounded memory, on all threads of a pool. Repeated lines are dropped. */
export class Sorter {
  /** How many bytes are sorted at a time. Small batches stay in the processor's cache, but make more runs. */
  #batchSize: number;
  readonly #maxBatchSize: number;
  #inputSize = 0;
  readonly #pool: Pool;
  readonly #tempDir: string;
  /** Buffers are reused, because page faults on new memory cost more than sorting what it holds. */
  readonly #spareBuffers: ArrayBuffer[] = [];
  readonly #spills: SpilledRuns[] = [];
  #runs: ByteSource[] = [];
  #memoryForRuns: number;

  constructor(pool: Pool, { memory = DEFAULT_MEMORY, tempDir = tmpdir() }: SortOptions) {
    requireInteger('memory', memory, 1024);
    this.#pool = pool;
    this.#tempDir = tempDir;
    this.#maxBatchSize = Math.ceil(Math.min(MAX_BATCH, memory / (4 * (pool.capacity + 1))));
    this.#batchSize = Math.min(FIRST_BATCH, this.#maxBatchSize);
    this.#memoryForRuns = memory / 8;
  }

  /** Adds whole lines that are already in strictly ascending order. They are read only when merging. */
  addRun(run: ByteSource): void {
    this.#runs.push(run);
    this.#inputSize += run.size;
    // Grow the batches well before there are too many runs to merge at once. A long run counts as several batches.
    const runCount = Math.max(this.#runs.length, this.#inputSize / this.#batchSize);
    if (2 * runCount > this.#maxRuns) this.#batchSize = Math.min(2 * this.#batchSize, this.#maxBatchSize);
  }

  get #maxRuns(): number {
    return Math.max(MIN_MERGED_RUNS, Math.floor(this.#batchSize / MIN_READ));
  }

  /** Sorts chunks of whole lines together with the added runs. Each chunk of the result is valid until the next. */
  async *sort(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    try {
      for await (const lines of this.#sortBatches(this.#gather(chunks))) this.addRun(await this.#store(lines));
      while (this.#runs.length > this.#maxRuns) await this.#mergeInGroups(this.#maxRuns);
      yield* this.#merge(this.#runs);
    } finally {
      await Promise.all(this.#spills.splice(0).map((spill) => spill.close()));
    }
  }

  #allocate(length: number): Buffer {
    const size = roomToSort(Math.max(length, this.#batchSize));
    const spare = this.#spareBuffers.pop();
    return spare?.byteLength === size ? Buffer.from(spare) : Buffer.allocUnsafeSlow(size);
  }

  /** Copies chunks into batches of whole lines. A line that is longer than a batch gets one to itself. */
  async *#gather(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<LineBatch> {
    let batch: Buffer | undefined;
    let filled = 0;
    let size = 0;
    for await (const chunk of chunks) {
      for (let rest = asBuffer(chunk); rest.length > 0;) {
        if (!batch) size = this.#batchSize;
        const fitting = filled < size ? rest.lastIndexOf(LF, size - filled - 1) + 1 : 0;
        const isOverlong = fitting === 0 && !batch;
        const length = isOverlong ? rest.indexOf(LF) + 1 : fitting;
        batch ??= this.#allocate(length);
        filled += rest.copy(batch, filled, 0, length);
        rest = rest.subarray(length);
        if (rest.length === 0) break;
        yield { buffer: batch.buffer as ArrayBuffer, start: 0, end: filled };
        batch = undefined;
        filled = 0;
      }
    }
    if (batch) yield { buffer: batch.buffer as ArrayBuffer, start: 0, end: filled };
  }

  async *#sortBatches(batches: AsyncIterable<LineBatch>): AsyncGenerator<Buffer> {
    for await (const sorted of this.#pool.map(batches, (batch) =>
      this.#pool.run(sortTask, batch, batch.end <= FIRST_BATCH),
    )) {
      yield linesOf(sorted);
      if (sorted.buffer.byteLength === roomToSort(this.#batchSize)) this.#spareBuffers.push(sorted.buffer);
    }
  }

  async #store(lines: Buffer): Promise<ByteSource> {
    this.#memoryForRuns -= lines.length;
    if (this.#memoryForRuns >= 0) return bytesSource(Buffer.from(lines), 'sorted lines');
    this.#spills[0] ??= new SpilledRuns(this.#tempDir);
    return this.#spills[0].add([lines], lines.length);
  }

  async *#slices(runs: readonly ByteSource[]): AsyncGenerator<LineBatch> {
    for await (const parts of sliceRuns(runs, this.#batchSize - Math.min(runs.length, this.#batchSize / 2))) {
      const batch = this.#allocate(parts.reduce((length, part) => length + part.length, 0));
      const runEnds: number[] = [];
      let end = 0;
      for (const part of parts) {
        if (part.length === 0) continue;
        end += part.copy(batch, end);
        runEnds.push(end);
      }
      yield { buffer: batch.buffer as ArrayBuffer, start: 0, end, runEnds };
    }
  }

  #merge(runs: readonly ByteSource[]): AsyncGenerator<Buffer> {
    return this.#sortBatches(this.#slices(runs));
  }

  async #mergeInGroups(size: number): Promise<void> {
    const spill = new SpilledRuns(this.#tempDir);
    this.#spills.push(spill);
    const merged: ByteSource[] = [];
    while (this.#runs.length > 0) {
      const group = this.#runs.splice(0, size);
      merged.push(await spill.add(this.#merge(group), sizeOfRuns(group)));
    }
    this.#runs = merged;
    await Promise.all(this.#spills.splice(0, this.#spills.length - 1).map((used) => used.close()));
  }
}
