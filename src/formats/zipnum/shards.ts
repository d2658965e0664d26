import { createHash } from 'node:crypto';
import { dirname, join } from 'node:path';
import { IndexLine, LF } from '../../cdx/line.js';
import { detach, type ByteString } from '../../core/byte-string.js';
import { mapInOrder } from '../../core/in-order.js';
import { asBuffer } from '../../node/file.js';
import { compress, COMPRESSED_AT_ONCE } from '../../node/output/gzip.js';
import type { Publication } from '../../node/output/publication.js';
import type { Chunks } from '../../node/output/stream.js';
import type { TemporaryFile } from '../../node/output/temporary-file.js';
import { BlockStore, type StoredBlock } from './block-store.js';

/** A block ends early rather than grow past this, so that a reader can always inflate it. */
const MAX_BLOCK_SIZE = 32 << 20;
const BLOCKS_PER_BATCH = 1024;

/** A file of a ZipNum that has been written. */
export interface Shard {
  readonly name: string;
  /** The shard's blocks, in batches. */
  readonly blocks: Iterable<StoredBlock[]>;
}

async function* cutIntoBlocks(chunks: Chunks, linesPerBlock: number): AsyncGenerator<Buffer> {
  let parts: Buffer[] = [];
  let lines = 0;
  let size = 0;
  for await (const chunk of chunks) {
    const bytes = asBuffer(chunk);
    let start = 0;
    for (let end = 0; end < bytes.length;) {
      end = bytes.indexOf(LF, end) + 1 || bytes.length;
      lines++;
      if (lines < linesPerBlock && size + end - start < MAX_BLOCK_SIZE) continue;
      yield Buffer.concat([...parts, bytes.subarray(start, end)]);
      parts = [];
      lines = 0;
      size = 0;
      start = end;
    }
    parts.push(Buffer.from(bytes.subarray(start)));
    size += bytes.length - start;
  }
  if (lines > 0) yield Buffer.concat(parts);
}

function firstPosition(block: Buffer): ByteString | undefined {
  for (let start = 0, end; start < block.length; start = end) {
    end = block.indexOf(LF, start) + 1 || block.length;
    const position = IndexLine.positionOf(block.toString('latin1', start, end));
    if (position !== undefined) return position;
  }
  return undefined;
}

/** Whether a file is named as {@link stageShards} names them. No other file is ever deleted as a shard. */
export const isShardName = (name: string): boolean => /^[^/\\]*-\d{5,}-[0-9a-f]{12}\.cdx\.gz$/.test(name);

export interface ShardLayout {
  /** The shards lie beside this file, and get its owner and mode if it exists. */
  readonly summary: string;
  readonly stem: string;
  readonly firstNumber: number;
  readonly linesPerBlock: number;
  readonly shardSize: number;
}

/** A shard whose bytes are still in a temporary file. */
export interface StagedShard extends Shard {
  readonly temporaryPath: string;
}

/** A shard that is being written. */
class OpenShard {
  readonly #hasher = createHash('sha256');
  readonly #batches: (() => StoredBlock[])[] = [];
  #blocks: StoredBlock[] = [];

  constructor(
    readonly file: TemporaryFile,
    private readonly store: BlockStore,
  ) {}

  async #storeBlocks(): Promise<void> {
    if (this.#blocks.length > 0) this.#batches.push(await this.store.keep(this.#blocks));
    this.#blocks = [];
  }

  async append(position: ByteString, bytes: Uint8Array): Promise<void> {
    const sha256 = createHash('sha256').update(bytes).digest('hex');
    this.#hasher.update(sha256);
    this.#blocks.push({ position: detach(position), offset: this.file.size, length: bytes.length, sha256 });
    await this.file.write(bytes);
    if (this.#blocks.length === BLOCKS_PER_BATCH) await this.#storeBlocks();
  }

  async finish(stem: string, number: number): Promise<StagedShard> {
    await this.#storeBlocks();
    const batches = this.#batches;
    function* loadBatches(): Generator<StoredBlock[]> {
      for (const load of batches) yield load();
    }
    const name = `${stem}-${String(number).padStart(5, '0')}-${this.#hasher.digest('hex').slice(0, 12)}.cdx.gz`;
    return { name, blocks: { [Symbol.iterator]: loadBatches }, temporaryPath: this.file.path };
  }
}

/**
 * Stages sorted lines as shards. A shard is named after its content, so writing it twice is harmless, and it never
 * takes the place of one that an older summary needs.
 */
export async function stageShards(
  publication: Publication,
  chunks: Chunks,
  layout: ShardLayout,
): Promise<StagedShard[]> {
  const { summary, stem } = layout;
  const shards: StagedShard[] = [];
  const store = new BlockStore(() => publication.create(summary));
  async function finish(open: OpenShard): Promise<void> {
    const shard = await open.finish(stem, layout.firstNumber + shards.length);
    await publication.place(open.file, join(dirname(summary), shard.name));
    shards.push(shard);
  }
  const stored = mapInOrder(cutIntoBlocks(chunks, layout.linesPerBlock), COMPRESSED_AT_ONCE, async (block) => ({
    first: firstPosition(block),
    // Half the block's size usually holds its gzip in one chunk, and avoids a large allocation for a small block.
    bytes: await compress(block, { chunkSize: Math.min(1024 + (block.length >> 1), 256 << 10) }),
  }));
  let open: OpenShard | undefined;
  let position = '! 0000';
  for await (const { first, bytes } of stored) {
    open ??= new OpenShard(publication.create(summary), store);
    position = first ?? position;
    await open.append(position, bytes);
    if (open.file.size < layout.shardSize) continue;
    await finish(open);
    open = undefined;
  }
  if (open) await finish(open);
  return shards;
}
