import { tmpdir } from 'node:os';
import { LF } from '../cdx/line.js';
import { bytesSource, type ByteSource } from '../core/byte-source.js';
import { requireInteger } from '../core/errors.js';
import { asBuffer } from '../node/file.js';
import type { Pool } from '../node/threads/pool.js';
import { sliceRuns } from './slices.js';
import { roomToSort, sortTask, type LineBatch } from './sort-task.js';
import { SpillFile } from './spill.js';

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
/** An input of up to this many first batches is small, and goes on being sorted in batches of that size. */
const SMALL_INPUT = 40;
/** The fewest bytes that are read of a run at a time. It limits how many runs are merged at once. */
const MIN_READ = 32 << 10;

const linesOf = ({ buffer, start, end }: LineBatch): Buffer => Buffer.from(buffer, start, end - start);

/** Sorts any amount of lines in byte order, in bounded memory, on all threads of a pool. Repeated lines are dropped. */
export class Sorter {
  /** How many bytes are sorted at a time. It grows with the input, so that a small one is sorted while it comes. */
  #batchSize: number;
  readonly #maxBatchSize: number;
  #inputSize = 0;
  readonly #pool: Pool;
  readonly #tempDir: string;
  /** Buffers are reused, because the first touch of new memory costs more than sorting what it holds. */
  readonly #spareBuffers: ArrayBuffer[] = [];
  readonly #spills: SpillFile[] = [];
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
    if (this.#inputSize > SMALL_INPUT * FIRST_BATCH) this.#grow();
  }

  #grow(): void {
    if (this.#batchSize === this.#maxBatchSize) return;
    this.#batchSize = this.#maxBatchSize;
    this.#spareBuffers.length = 0;
  }

  /** Sorts chunks of whole lines together with the added runs. Each chunk of the result is valid until the next. */
  async *sort(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    try {
      for await (const lines of this.#sortBatches(this.#gather(chunks))) this.addRun(await this.#store(lines));
      if (this.#runs.length > SMALL_INPUT + 1) this.#grow();
      const maxRuns = Math.max(SMALL_INPUT + 1, Math.floor(this.#batchSize / MIN_READ));
      while (this.#runs.length > maxRuns) await this.#mergeInGroups(maxRuns);
      yield* this.#merge(this.#runs);
    } finally {
      await Promise.all(this.#spills.splice(0).map((spill) => spill.close()));
    }
  }

  #allocate(length: number): Buffer {
    const spare = length <= this.#batchSize ? this.#spareBuffers.pop() : undefined;
    return Buffer.from(spare ?? Buffer.allocUnsafeSlow(roomToSort(Math.max(length, this.#batchSize))).buffer);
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
        const length = fitting || (batch ? 0 : rest.indexOf(LF) + 1);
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
    this.#spills[0] ??= await SpillFile.create(this.#tempDir);
    return this.#spills[0].append([lines]);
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
    const spill = await SpillFile.create(this.#tempDir);
    this.#spills.push(spill);
    const merged: ByteSource[] = [];
    while (this.#runs.length > 0) merged.push(await spill.append(this.#merge(this.#runs.splice(0, size))));
    this.#runs = merged;
    await Promise.all(this.#spills.splice(0, this.#spills.length - 1).map((used) => used.close()));
  }
}
