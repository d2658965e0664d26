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

/** A block ends early rather than grow past this, so that a reader can always inflate it. */
const MAX_BLOCK_SIZE = 32 << 20;

/** A gzip member of a shard. */
export interface StoredBlock {
  /** The key and timestamp of its first line. */
  readonly position: ByteString;
  readonly offset: number;
  readonly length: number;
  readonly sha256: string;
}

/** A file of a ZipNum that has been written, as plain data. */
export interface Shard {
  readonly name: string;
  readonly blocks: StoredBlock[];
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
  async function finish(file: TemporaryFile, blocks: StoredBlock[]): Promise<void> {
    const hasher = createHash('sha256');
    for (const { sha256 } of blocks) hasher.update(sha256);
    const hash = hasher.digest('hex');
    const number = String(layout.firstNumber + shards.length).padStart(5, '0');
    const name = `${stem}-${number}-${hash.slice(0, 12)}.cdx.gz`;
    await publication.place(file, join(dirname(summary), name));
    shards.push({ name, blocks, temporaryPath: file.path });
  }
  const stored = mapInOrder(cutIntoBlocks(chunks, layout.linesPerBlock), COMPRESSED_AT_ONCE, async (block) => ({
    first: firstPosition(block),
    bytes: await compress(block, { chunkSize: 256 << 10 }),
  }));
  let open: { file: TemporaryFile; blocks: StoredBlock[] } | undefined;
  let position = '! 0000';
  for await (const { first, bytes } of stored) {
    open ??= { file: publication.create(summary), blocks: [] };
    position = first ?? position;
    const sha256 = createHash('sha256').update(bytes).digest('hex');
    open.blocks.push({ position: detach(position), offset: open.file.size, length: bytes.length, sha256 });
    await open.file.write(bytes);
    if (open.file.size < layout.shardSize) continue;
    await finish(open.file, open.blocks);
    open = undefined;
  }
  if (open) await finish(open.file, open.blocks);
  return shards;
}
