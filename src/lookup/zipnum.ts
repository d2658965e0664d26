import type { IndexLine } from '../cdx/line.js';
import { parseJsonBlock, parseTabBlock, type Block } from '../cdx/zipnum-summary.js';
import type { ByteString } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';
import { Pace, type Stop } from '../core/pace.js';
import { walkLines, type Chunk, type Syntax } from './line-walker.js';
import { batchesOf, LAST, type KeyRange, type Scan } from './scan.js';
import { takeAdjacent, type Shards } from './shards.js';
import type { SortedFile } from './sorted-file.js';

const MAX_READ = 4 << 20;

export function summarySyntax(layout: 'tab' | 'meta'): Syntax<Block> {
  const parse = layout === 'tab' ? parseTabBlock : parseJsonBlock;
  return {
    parse,
    positionOf: (text) => parse(text)?.position,
    // Passing over it would hide thousands of captures.
    onDamage: (damage) => {
      throw new SurtkitError('damaged', 'malformed line in a ZipNum summary', damage);
    },
  };
}

/** js-wacz writes the line at each seam into both blocks. */
function withoutRepeat(text: ByteString, neighbour: ByteString, reverse: boolean): ByteString {
  const later = reverse ? neighbour : text;
  const line = later.slice(0, later.indexOf('\n') + 1);
  if (line === '' || !`\n${(reverse ? text : neighbour).slice(-line.length - 1)}`.endsWith(`\n${line}`)) return text;
  return reverse ? text.slice(0, -line.length) : text.slice(line.length);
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

  /** A key's lines can begin in the last block that surely starts before it. */
  async #firstBlock(start: ByteString): Promise<ByteString> {
    for await (const blocks of batchesOf(this.summary.scan({ start: '', end: start }, true))) {
      const block = blocks.find(({ position }) => !start.startsWith(position));
      if (block) return block.position;
    }
    return '';
  }

  /** The blocks that may hold lines of `range`. */
  async *blocks({ start, end }: KeyRange, reverse: boolean, signal?: Stop): AsyncGenerator<Block[]> {
    if (start < LAST)
      yield* batchesOf(this.summary.scan({ start: await this.#firstBlock(start), end }, reverse, signal));
  }

  async *#chunks(range: KeyRange, reverse: boolean, signal?: Stop): AsyncGenerator<Chunk, undefined> {
    const pace = new Pace(signal);
    let readAhead = 0;
    let previous = '';
    for await (const blocks of this.blocks(range, reverse, signal)) {
      while (blocks.length > 0) {
        const adjacent = takeAdjacent(blocks, readAhead);
        for (const [i, load] of this.shards.read(adjacent).entries()) {
          const block = adjacent[i];
          const text = await this.shards.text(block, load);
          const isRepeating = block.position.endsWith(' ');
          yield {
            text: isRepeating ? withoutRepeat(text, previous, reverse) : text,
            file: this.shards.nameOf(block),
            offset: block.offset,
            storedLength: block.length,
          };
          previous = text;
          readAhead = Math.min(MAX_READ, readAhead + block.length);
          if (pace.isDue) await pace.pause();
        }
      }
    }
  }

  scan(range: KeyRange, reverse: boolean, signal?: Stop): Scan<IndexLine> {
    const chunks = this.#chunks(range, reverse, signal);
    return walkLines(async () => (await chunks.next()).value, this.syntax, range, reverse);
  }
}
