import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { IndexLine, LF } from '../cdx/line.js';
import { asBuffer } from '../source/node/file.js';
import { mapInOrder } from '../threads/in-order.js';
import { detach, type ByteString } from '../url/byte-string.js';
import { AtomicFile, type Chunks } from './atomic-file.js';
import { compress, COMPRESSED_AT_ONCE } from './destination.js';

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
  let [lines, size] = [0, 0];
  for await (const chunk of chunks) {
    const bytes = asBuffer(chunk);
    let start = 0;
    for (let end = 0; end < bytes.length;) {
      end = bytes.indexOf(LF, end) + 1 || bytes.length;
      if (++lines < linesPerBlock && size + end - start < MAX_BLOCK_SIZE) continue;
      yield Buffer.concat([...parts, bytes.subarray(start, end)]);
      [parts, lines, size, start] = [[], 0, 0, end];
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

export const shardPattern = (stem: string): RegExp =>
  new RegExp(`^${stem.replace(/\W/g, '\\$&')}-\\d{5,}-[0-9a-f]{12}\\.cdx\\.gz$`);

export interface ShardLayout {
  readonly folder: string;
  readonly stem: string;
  readonly firstNumber: number;
  readonly linesPerBlock: number;
  readonly shardSize: number;
}

/**
 * Writes sorted lines as shards, and yields each once it is in place. A shard is named after its content, so writing it
 * twice is harmless, and it never takes the place of one that an older summary needs.
 */
export async function* writeShards(chunks: Chunks, layout: ShardLayout): AsyncGenerator<Shard> {
  const { folder, stem } = layout;
  let number = layout.firstNumber;
  let file: AtomicFile | undefined;
  let blocks: StoredBlock[] = [];
  const finish = async (): Promise<Shard> => {
    const hash = blocks.reduce((all, { sha256 }) => all.update(sha256), createHash('sha256')).digest('hex');
    const shard = { name: `${stem}-${String(number++).padStart(5, '0')}-${hash.slice(0, 12)}.cdx.gz`, blocks };
    await file!.commit(join(folder, shard.name));
    [file, blocks] = [undefined, []];
    return shard;
  };
  const stored = mapInOrder(cutIntoBlocks(chunks, layout.linesPerBlock), COMPRESSED_AT_ONCE, async (block) => ({
    first: firstPosition(block),
    bytes: await compress(block, { chunkSize: 256 << 10 }),
  }));
  try {
    let position = '! 0000';
    for await (const { first, bytes } of stored) {
      file ??= new AtomicFile(join(folder, `${stem}.cdx.gz`));
      position = first ?? position;
      const sha256 = createHash('sha256').update(bytes).digest('hex');
      blocks.push({ position: detach(position), offset: file.size, length: bytes.length, sha256 });
      await file.write(bytes);
      if (file.size >= layout.shardSize) yield await finish();
    }
    if (file) yield await finish();
  } finally {
    await file?.discard();
  }
}
