// Threads cannot open ranges of a stream, so blocks of it are copied to them, and each indexes the run of regular
// records in its block. A run is used only if the stream's sequential reader arrives exactly at its start.
import type { ByteSource } from '../../core/byte-source.js';
import { Window } from '../../core/window.js';
import type { ReadAhead } from '../../indexer/in-order.js';
import { RangeReader, type IndexedRange, type RangeSummary } from '../../indexer/range-reader.js';
import { nodeRuntime } from '../../node/runtime.js';
import type { Pool } from '../../node/threads/pool.js';
import type { Task } from '../../node/threads/task.js';
import type { IndexJob } from './range-task.js';

const BLOCK_SIZE = 1 << 20;
/** The most blocks in flight. A stream keeps only recent bytes, so reading must not get too far ahead. */
const MAX_BLOCKS = 8;

interface Block {
  /** The block's memory. The worker sends it back for reuse, since its garbage collector would free it late. */
  readonly bytes: ArrayBuffer;
  readonly start: number;
  readonly end: number;
  readonly filename: string;
  readonly job: IndexJob;
}

/** The block as a source, padded with endless zeros so that its end is not mistaken for the end of the archive. */
function sourceOf({ bytes, start, end, filename }: Block): ByteSource {
  const block = Buffer.from(bytes, 0, end - start);
  function read(offset: number, length: number): Uint8Array {
    const part = block.subarray(offset - start, offset - start + length);
    return part.length === length ? part : Buffer.concat([part], length);
  }
  return { name: filename, size: Infinity, earliest: start, read };
}

export const blockTask: Task<Block, { summary: RangeSummary; lines: ArrayBuffer; bytes: ArrayBuffer }> = {
  name: 'index block',
  async run(block, signal) {
    const { bytes, start, end, filename, job } = block;
    const window = await Window.open(sourceOf(block), nodeRuntime, signal);
    const reader = await RangeReader.open(window, { filename, container: 'gzip', start }, job);
    await reader.guessStart(end);
    const { summary, lines } = await reader.readRegular(end);
    window.release();
    return { summary, lines: lines.buffer as ArrayBuffer, bytes };
  },
};

export function readAheadOn(pool: Pool, source: ByteSource, filename: string, job: IndexJob): ReadAhead {
  const started: Promise<IndexedRange>[] = [];
  const idleBlocks: ArrayBuffer[] = [];
  let nextBlock = 0;

  async function listBlock(block: Block): Promise<IndexedRange> {
    const { summary, lines, bytes } = await pool.run(blockTask, block);
    idleBlocks.push(bytes);
    return { summary, lines: new Uint8Array(lines) };
  }

  async function startBlocks(position: number): Promise<void> {
    nextBlock = Math.max(nextBlock, position);
    while (started.length < Math.min(MAX_BLOCKS, pool.capacity) && nextBlock < source.size) {
      const bytes = idleBlocks.pop() ?? new ArrayBuffer(BLOCK_SIZE);
      const block = new Uint8Array(bytes);
      const start = nextBlock;
      const read = await source.read(start, BLOCK_SIZE, block);
      if (read.buffer !== bytes) block.set(read);
      nextBlock += read.length;
      if (nextBlock === start) return;
      const run = listBlock({ bytes, start, end: nextBlock, filename, job });
      run.catch(() => undefined);
      started.push(run);
    }
  }

  return async (position) => {
    for (;;) {
      await startBlocks(position);
      if (started.length === 0) return undefined;
      const run = await pool.wait(started[0]);
      const { start, next } = run.summary;
      if (start >= position && next > position) return run;
      void started.shift();
    }
  };
}
