// A stream cannot be cut into ranges for threads to open. So blocks of it are copied to them, and each lists the run of
// regular records in its block. A run counts only if the one reader of the stream arrives at its very start.
import type { ByteSource } from '../../core/byte-source.js';
import { Window } from '../../core/window.js';
import type { IndexedRange, ReadAhead } from '../../indexer/in-order.js';
import { RangeReader, type RangeSummary } from '../../indexer/range-reader.js';
import { nodeRuntime } from '../../node/runtime.js';
import type { Pool } from '../../node/threads/pool.js';
import { joinBytes, type Task } from '../../node/threads/task.js';
import type { IndexJob } from './range-task.js';

const BLOCK_SIZE = 1 << 20;
/** A stream forgets what lies far behind its last read, so no more blocks than this are under way. */
const MAX_BLOCKS = 8;

interface Block {
  readonly bytes: ArrayBuffer;
  readonly start: number;
  readonly filename: string;
  readonly job: IndexJob;
}

/** Zeros follow the block. They are no record, and keep its end from passing for the end of the archive. */
function sourceOf({ bytes, start, filename }: Block): ByteSource {
  const block = new Uint8Array(bytes);
  function read(offset: number, length: number): Uint8Array {
    const part = block.subarray(offset - start, offset - start + length);
    return part.length === length ? part : Buffer.concat([part], length);
  }
  return { name: filename, size: Infinity, earliest: start, read };
}

export const blockTask: Task<Block, { summary: RangeSummary; lines: ArrayBuffer }> = {
  name: 'index block',
  async run(block, signal) {
    const { start, filename, job } = block;
    const end = start + block.bytes.byteLength;
    const window = await Window.open(sourceOf(block), nodeRuntime, signal);
    const reader = await RangeReader.open(window, { filename, container: 'gzip', start }, job);
    await reader.guessStart(end);
    const { summary, lines } = await reader.readRegular(end);
    return { summary, lines: joinBytes(lines) };
  },
};

export function readAheadOn(pool: Pool, source: ByteSource, filename: string, job: IndexJob): ReadAhead {
  const started: Promise<IndexedRange>[] = [];
  let nextBlock = 0;

  async function startBlocks(position: number): Promise<void> {
    nextBlock = Math.max(nextBlock, position);
    while (started.length < Math.min(MAX_BLOCKS, pool.capacity) && nextBlock < source.size) {
      const bytes = joinBytes([await source.read(nextBlock, BLOCK_SIZE)]);
      const start = nextBlock;
      nextBlock += bytes.byteLength;
      if (nextBlock === start) return;
      const running = pool.run(blockTask, { bytes, start, filename, job });
      const run = running.then(({ summary, lines }) => ({ summary, lines: new Uint8Array(lines) }));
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
