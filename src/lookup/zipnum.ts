import type { IndexLine } from '../cdx/line.js';
import { parseJsonBlock, parseTabBlock, type Block } from '../cdx/zipnum-summary.js';
import { whenReady } from '../core/byte-source.js';
import type { ByteString } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';
import { Pace, type Stop } from '../core/pace.js';
import { walkLines, type Chunk, type Syntax } from './line-walker.js';
import { batchesOf, emptyScan, filterScan, LAST, nextFilled, type Eager, type KeyRange, type Scan } from './scan.js';
import { takeAdjacent, type Shards } from './shards.js';
import type { SortedFile } from './sorted-file.js';

const MAX_READ = 4 << 20;

export function summarySyntax(layout: 'tab' | 'meta'): Syntax<Block> {
  const parse = layout === 'tab' ? parseTabBlock : parseJsonBlock;
  return {
    parse,
    positionOf: (text) => parse(text)?.position,
    // Skipping a malformed summary line would hide thousands of captures.
    onDamage: (damage) => {
      throw new SurtkitError('damaged', 'malformed line in a ZipNum summary', damage);
    },
  };
}

/** Drops the line that a block shares with its neighbour, since js-wacz writes each boundary line into both blocks. */
function withoutRepeat(text: ByteString, neighbour: ByteString, reverse: boolean): ByteString {
  const later = reverse ? neighbour : text;
  const line = later.slice(0, later.indexOf('\n') + 1);
  if (line === '' || !`\n${(reverse ? text : neighbour).slice(-line.length - 1)}`.endsWith(`\n${line}`)) return text;
  return reverse ? text.slice(0, -line.length) : text.slice(line.length);
}

/** Gives the text of one block after another. The further it goes, the more adjacent blocks it reads at once. */
class BlockReader {
  #listed: Block[] = [];
  #reading: { readonly block: Block; readonly load: () => Eager<Uint8Array> }[] = [];
  #readAhead = 0;
  #previous = '';

  constructor(
    private readonly blocks: Scan<Block>,
    private readonly shards: Shards,
    private readonly reverse: boolean,
    private readonly pace: Pace,
  ) {}

  next(): Eager<Chunk | undefined> {
    if (this.#readAhead > 0 && this.pace.isDue) return this.pace.pause().then(() => this.next());
    if (this.#reading.length > 0 || this.#listed.length > 0) return this.#read();
    return whenReady(nextFilled(this.blocks), (listed) => {
      this.#listed = listed ?? [];
      return listed && this.#read();
    });
  }

  #read(): Eager<Chunk> {
    if (this.#reading.length === 0) {
      const adjacent = takeAdjacent(this.#listed, this.#readAhead);
      this.#reading = this.shards.read(adjacent).map((load, i) => ({ block: adjacent[i], load }));
    }
    const { block, load } = this.#reading.shift()!;
    return whenReady(this.shards.text(block, load), (text) => this.#chunkOf(block, text));
  }

  #chunkOf(block: Block, whole: ByteString): Chunk {
    const text = block.position.endsWith(' ') ? withoutRepeat(whole, this.#previous, this.reverse) : whole;
    this.#previous = whole;
    this.#readAhead = Math.min(MAX_READ, this.#readAhead + block.length);
    return { text, file: this.shards.nameOf(block), offset: block.offset, storedLength: block.length };
  }
}

/** Sorted lines in gzip blocks, found through a summary that is itself searched by bisection. */
export class ZipNum {
  constructor(
    private readonly summary: SortedFile<Block>,
    private readonly shards: Shards,
    private readonly syntax: Syntax<IndexLine>,
  ) {}

  check(): Promise<void> {
    return this.summary.check();
  }

  /** Finds the last block that surely starts before `start`, since the range's first lines may be in it. */
  #firstBlock(start: ByteString): Eager<ByteString> {
    const before = this.summary.scan({ start: '', end: start }, true);
    const fitting = nextFilled(filterScan(before, ({ position }) => !start.startsWith(position)));
    return whenReady(fitting, (blocks) => blocks?.[0].position ?? '');
  }

  #scanBlocks({ start, end }: KeyRange, reverse: boolean, signal?: Stop): Scan<Block> {
    if (start >= LAST) return emptyScan;
    let scan: Scan<Block> | undefined;
    const begin = (first: ByteString): Eager<Block[] | undefined> => {
      scan = this.summary.scan({ start: first, end }, reverse, signal);
      return scan();
    };
    return () => (scan ? scan() : whenReady(this.#firstBlock(start), begin));
  }

  /** The blocks that may hold lines of `range`. */
  blocks(range: KeyRange, reverse: boolean, signal?: Stop): AsyncGenerator<Block[]> {
    return batchesOf(this.#scanBlocks(range, reverse, signal));
  }

  scan(range: KeyRange, reverse: boolean, signal?: Stop): Scan<IndexLine> {
    const reader = new BlockReader(this.#scanBlocks(range, reverse, signal), this.shards, reverse, new Pace(signal));
    return walkLines(() => reader.next(), this.syntax, range, reverse);
  }
}
