import { IndexLine, lineBetween, lineEnd, type LineOrigin } from '../../cdx/line.js';
import { SNIFF_SIZE, sniffFormat } from '../../cdx/sniff.js';
import type { Block } from '../../cdx/zipnum-summary.js';
import type { ByteString } from '../../core/byte-string.js';
import { lineStartFrom, unusual, type FileStretch } from '../../formats/index-parts.js';
import { IndexContext } from '../../lookup/context.js';
import { LocatedFile, Opener } from '../../lookup/file-reference.js';
import { LAST, type KeyRange } from '../../lookup/scan.js';
import { Shards, takeAdjacent } from '../../lookup/shards.js';
import type { Index } from '../../lookup/index.js';
import { FileSource, toByteString } from '../../node/file.js';
import { nodeRuntime } from '../../node/runtime.js';
import { isUrl } from '../../source/location.js';

/** Bisection stops at a span of this size. */
const LEAF_SIZE = 12 << 10;
const PROBE_SIZE = 4096;
/** About how many bytes of lines a byte of a ZipNum block holds. */
const BLOCK_RATIO = 6;

/** The one file, or the one ZipNum, that an index consists of. */
export interface StoredIndex {
  readonly origin: LineOrigin;
  /** The stretches that hold the lines of a range, and a few more. Each holds about `size` bytes of lines. */
  stretchesOf(range: KeyRange, size: number): Promise<FileStretch[]>;
}

/** The position and offset of the first capture line that starts at or after `offset`. */
function probe(source: FileSource, offset: number): { position: ByteString; offset: number } {
  for (let at = lineStartFrom(source, offset); at < source.size; at = lineStartFrom(source, at + 1)) {
    const text = toByteString(source.read(at, PROBE_SIZE));
    const position = IndexLine.positionOf(lineBetween(text, 0, lineEnd(text, 0)));
    if (position !== undefined) return { position, offset: at };
  }
  return { position: LAST, offset: source.size };
}

/** The offsets of two nearby lines, one before `bound` and one at or after it. Either may be an end of the file. */
function bisect(source: FileSource, bound: ByteString): { low: number; high: number } {
  let low = { position: '', offset: 0 };
  let high = { position: LAST, offset: source.size };
  for (let end = source.size; end - low.offset > LEAF_SIZE;) {
    const middle = Math.floor((low.offset + end) / 2);
    const found = probe(source, middle);
    if (found.position < low.position || found.position > high.position) throw unusual('lines out of order');
    if (found.position < bound) low = found;
    else {
      high = found;
      end = middle;
    }
  }
  return { low: low.offset, high: high.offset };
}

function stretchesOfText(path: string, version: string, range: KeyRange, size: number): FileStretch[] {
  const source = new FileSource(path);
  try {
    const stop = Math.min(source.size, bisect(source, range.end).high + 1);
    const stretches: FileStretch[] = [];
    for (let start = bisect(source, range.start).low; start < stop; start += size)
      stretches.push({ path, version, start, end: Math.min(stop, start + size) });
    return stretches;
  } finally {
    source.close();
  }
}

/** The blocks of a ZipNum that may hold lines of a range. */
async function* blocksIn(index: Index, { start, end }: KeyRange): AsyncGenerator<Block[]> {
  // The range may begin in the last block that certainly starts before it, so that block is kept.
  let wanted: Block[] = [];
  for await (const blocks of index.blocksOf('*', {})!) {
    for (const block of blocks) {
      if (block.position >= end) break;
      if (block.position < start && !start.startsWith(block.position)) wanted = [];
      wanted.push(block);
    }
    if (blocks.at(-1)!.position >= end) break;
    if (blocks.at(-1)!.position >= start) yield wanted.splice(0);
  }
  yield wanted;
}

/** Groups ZipNum blocks into stretches. It throws unless their shards are the very files that the index has open. */
async function stretchesOfBlocks(
  batches: AsyncIterable<Block[]>,
  files: readonly string[],
  metaShard: string | undefined,
  size: number,
): Promise<FileStretch[]> {
  const opener = new Opener(nodeRuntime, {});
  const stretches: FileStretch[] = [];
  try {
    const shards = await Shards.open(new LocatedFile(files[0], opener), metaShard, new IndexContext(nodeRuntime));
    await shards.hold();
    if (opener.names.join('\0') !== files.slice(1).join('\0')) throw unusual('shards in other places');
    for await (const blocks of batches) {
      // js-wacz lists blocks by key alone, and repeats a line at each boundary between blocks.
      if (blocks.some(({ position }) => position.endsWith(' '))) throw unusual('blocks that overlap');
      while (blocks.length > 0) stretches.push(stretchOf(takeAdjacent(blocks, size / BLOCK_RATIO), shards, files[0]));
    }
    return stretches;
  } finally {
    await opener.close();
  }
}

function stretchOf(blocks: readonly Block[], shards: Shards, summary: string): FileStretch {
  const path = shards.nameOf(blocks[0]);
  const isAscending = blocks.every((block, i) => i === 0 || block.offset > blocks[i - 1].offset);
  if (path === summary || !isAscending) throw unusual('blocks that are missing or shuffled');
  const source = new FileSource(path);
  source.close();
  const last = blocks.at(-1)!;
  const blockLengths = blocks.map(({ length }) => length);
  return { path, version: source.version, start: blocks[0].offset, end: last.offset + last.length, blockLengths };
}

/** How an index is stored, if threads can read it directly. `files` lists all the files of the index. */
export function storedIndexOf(index: Index, files: readonly string[]): StoredIndex | undefined {
  if (index.guard) return undefined;
  if (files.length === 0 || files.some(isUrl) || index.packages.length > 0 || index.isStale) return undefined;
  const source = new FileSource(files[0]);
  const { name, version } = source;
  const start = toByteString(source.read(0, SNIFF_SIZE));
  source.close();
  const head = sniffFormat(start, name);
  if (head.kind === 'lines' && files.length === 1) {
    return {
      origin: { name, legend: head.legend },
      stretchesOf: async (range, size) => stretchesOfText(name, version, range, size),
    };
  }
  if (head.kind !== 'summary' || !index.blocksOf('*', {})) return undefined;
  return {
    origin: { name },
    stretchesOf: (range, size) => stretchesOfBlocks(blocksIn(index, range), files, head.metaShard, size),
  };
}
