import { lineBetween, lineEnd } from '../cdx/line.js';
import { whenReady, type ByteSource } from '../core/byte-source.js';
import { detach, type ByteString } from '../core/byte-string.js';
import type { Stop } from '../core/pace.js';
import { ChunkReader, readText } from './chunk-reader.js';
import type { IndexContext } from './context.js';
import { unsortedError, walkLines, type Chunk, type NextChunk, type Syntax } from './line-walker.js';
import { EVERYTHING, LAST, nextFilled, type Eager, type KeyRange, type Positioned, type Scan } from './scan.js';

/** Binary search stops at a span of this size, a leaf, since reading it whole costs less than further probes. */
const LEAF_SIZE = 12 << 10;
const PROBE_SIZE = 640;
/**
 * The most probes to cache. Binary search always probes the same offsets, so its top levels serve every later search.
 */
const KEPT_PROBES = 1 << 18;
const EVEN_SAMPLES = 32;
/** Each file caches the leaf that it read last, unless the index has more files than this. */
const MAX_KEPT_LEAVES = 128;

interface Probe {
  readonly position: ByteString;
  readonly offset: number;
}

/**
 * The state of a binary search. The first line after `low` sorts before `bound`, and the first after `high` does not.
 */
interface Bisection {
  readonly bound: ByteString;
  node: number;
  low: number;
  lowPosition: ByteString;
  high: number;
  highPosition: ByteString;
  /** The lines from `low` on, once they have been read. */
  leaf: Chunk | undefined;
}

/** Where the order of a large file is sampled, in ascending order. A remote file gets fewer samples. */
function sampleOffsets(size: number, isRemote: boolean): number[] {
  const offsets = new Set([0, size - LEAF_SIZE]);
  for (let distance = size / 2; distance > LEAF_SIZE; distance /= isRemote ? 4 : 2) {
    offsets.add(Math.floor(distance));
    offsets.add(size - Math.floor(distance));
  }
  if (!isRemote) {
    for (let i = 1; i < EVEN_SAMPLES; i++) offsets.add(Math.floor((size * i) / EVEN_SAMPLES));
  }
  return [...offsets].sort((a, b) => a - b);
}

/** Drops each sample that starts within an earlier one, since the repeated lines would look out of order. */
function withoutOverlaps(samples: readonly (Chunk | undefined)[]): Chunk[] {
  const apart: Chunk[] = [];
  let end = 0;
  for (const chunk of samples) {
    if (!chunk || chunk.offset < end) continue;
    apart.push(chunk);
    end = chunk.offset + chunk.text.length;
  }
  return apart;
}

/** A text file in the order of its lines' positions, searched by bisection. */
export class SortedFile<Line extends Positioned> {
  /** Cached probe results, by node of the search tree: the root is 1, and the children of `n` are `2n` and `2n + 1`. */
  readonly #kept: (ByteString | undefined)[];
  #lastSearch: Bisection | undefined;

  constructor(
    readonly source: ByteSource,
    private readonly syntax: Syntax<Line>,
    private readonly context: IndexContext,
  ) {
    const nodes = Math.min(KEPT_PROBES, (2 * source.size) / LEAF_SIZE, (4 * KEPT_PROBES) / context.fileCount);
    this.#kept = new Array<undefined>(Math.ceil(nodes)).fill(undefined);
  }

  #firstIn({ text, offset }: Chunk): Probe | undefined {
    for (let start = 0, end; start < text.length; start = end + 1) {
      end = lineEnd(text, start);
      const position = this.syntax.positionOf(lineBetween(text, start, end));
      if (position !== undefined) return { position, offset: offset + start };
    }
    return undefined;
  }

  /** The first line that starts after `offset`. */
  #probe(offset: number): Probe | Promise<Probe> {
    const text = this.source.remote ? '' : readText(this.source, offset, PROBE_SIZE, this.context);
    // The probe need not hold the whole line, since key and timestamp are complete once a space follows them.
    const start = typeof text === 'string' && offset > 0 ? text.indexOf('\n') + 1 : 0;
    const position =
      start > 0
        ? this.syntax.positionOf(lineBetween(text as string, start, lineEnd(text as string, start)))
        : undefined;
    return position === undefined ? this.#probeFar(offset) : { position, offset: offset + start };
  }

  #probeFar(offset: number): Eager<Probe> {
    const reader = new ChunkReader(this.source, this.context, offset, PROBE_SIZE);
    const probesIn = (chunk: Chunk | undefined): Probe[] | undefined => {
      if (!chunk) return undefined;
      const probe = this.#firstIn(chunk);
      return probe ? [probe] : [];
    };
    let reads = 0;
    const probes = nextFilled(() => whenReady(reader.forwards(reads++ === 0), probesIn));
    return whenReady(probes, (found) => found?.[0] ?? { position: LAST, offset: this.source.size });
  }

  /** Keeps the position that a node's probe found for later searches, while there is room. */
  #keep(node: number, position: ByteString): void {
    if (node >= this.#kept.length || position.length >= PROBE_SIZE || this.context.spareProbes <= 0) return;
    this.context.spareProbes--;
    this.#kept[node] = position;
  }

  /** Narrows a search with cached probes and synchronous reads. If a probe must be awaited, it returns that promise. */
  #narrow(search: Bisection, awaited?: Probe): Promise<Probe> | undefined {
    const kept = this.#kept;
    while (search.high - search.low > LEAF_SIZE) {
      const { node } = search;
      const middle = Math.floor((search.low + search.high) / 2);
      let position = node < kept.length && !awaited ? kept[node] : undefined;
      if (position === undefined) {
        const probe = awaited ?? this.#probe(middle);
        if (probe instanceof Promise) return probe;
        awaited = undefined;
        position = detach(probe.position);
        if (position < search.lowPosition || position > search.highPosition)
          throw unsortedError(this.source.name, probe.offset);
        this.#keep(node, position);
      }
      if (position < search.bound) {
        search.low = middle;
        search.lowPosition = position;
        search.node = 2 * node + 1;
      } else {
        search.high = middle;
        search.highPosition = position;
        search.node = 2 * node;
      }
    }
    return undefined;
  }

  async #finish(search: Bisection, first: Promise<Probe>): Promise<Bisection> {
    let waiting: Promise<Probe> | undefined = first;
    while (waiting) waiting = this.#narrow(search, await waiting);
    this.#lastSearch = search;
    return search;
  }

  #bisect(bound: ByteString): Eager<Bisection> {
    const last = this.#lastSearch;
    // The last search can often be reused, since a URL's keys in other dialects mostly sort next to its default key.
    if (last && bound > last.lowPosition && bound <= last.highPosition) return last;
    const high = this.source.size;
    const search: Bisection = { bound, node: 1, low: 0, lowPosition: '', high, highPosition: LAST, leaf: undefined };
    const waiting = this.#narrow(search);
    if (waiting) return this.#finish(search, waiting);
    this.#lastSearch = search;
    return search;
  }

  #readerAt(offset: number, { low, high }: Bisection, signal: Stop | undefined): ChunkReader {
    return new ChunkReader(this.source, this.context, offset, high - low + PROBE_SIZE, signal);
  }

  /** Returns the leaf, which is the lines from the search's `low` on, and moves `reader` past it. */
  #leafOf(search: Bisection, reader: ChunkReader): Eager<Chunk | undefined> {
    if (search.leaf) return reader.skip(search.leaf);
    const leaf = reader.forwards(true);
    if (!(leaf instanceof Promise) && this.context.fileCount <= MAX_KEPT_LEAVES) search.leaf = leaf;
    return leaf;
  }

  #chunksFrom(start: ByteString, signal: Stop | undefined): NextChunk {
    let reader: ChunkReader | undefined;
    const readLeaf = (search: Bisection): Eager<Chunk | undefined> => {
      reader = this.#readerAt(search.low, search, signal);
      return this.#leafOf(search, reader);
    };
    return () => (reader ? reader.forwards(false) : whenReady(this.#bisect(start), readLeaf));
  }

  #chunksBefore(end: ByteString, signal: Stop | undefined): NextChunk {
    let reader: ChunkReader | undefined;
    const readFromProbe = (search: Bisection): Eager<Chunk | undefined> =>
      whenReady(this.#probe(search.high), ({ offset }) => {
        reader = this.#readerAt(offset, search, signal);
        return reader.backwards(true);
      });
    // The leaf is read forwards and cached, since a forward scan from about the same place often follows.
    const readLeaf = (search: Bisection): Eager<Chunk | undefined> =>
      whenReady(this.#leafOf(search, this.#readerAt(search.low, search, signal)), (leaf) => {
        const reachesHigh = leaf && leaf.offset + leaf.text.length >= Math.min(search.high + 1, this.source.size);
        if (!reachesHigh) return readFromProbe(search);
        reader = this.#readerAt(leaf.offset, search, signal);
        return leaf;
      });
    return () => (reader ? reader.backwards(false) : whenReady(this.#bisect(end), readLeaf));
  }

  chunks(range: KeyRange, reverse: boolean, signal?: Stop): NextChunk {
    return reverse ? this.#chunksBefore(range.end, signal) : this.#chunksFrom(range.start, signal);
  }

  scan(range: KeyRange, reverse: boolean, signal?: Stop): Scan<Line> {
    return walkLines(this.chunks(range, reverse, signal), this.syntax, range, reverse);
  }

  /**
   * Checks that the file is sorted. A small file is checked in full. A large one is sampled evenly, and more densely
   * towards both ends, where a smaller sorted file may have been concatenated to it.
   */
  async check(): Promise<void> {
    const { size, remote = false } = this.source;
    const isSmall = size <= this.context.wholeCheckSize(remote);
    const offsets = isSmall ? [0] : sampleOffsets(size, remote);
    const sizeAtEnds = isSmall ? size : LEAF_SIZE;
    const reads = offsets.map(async (offset, i) => {
      const isEnd = i === 0 || i === offsets.length - 1;
      return new ChunkReader(this.source, this.context, offset, isEnd ? sizeAtEnds : PROBE_SIZE).forwards(true);
    });
    const apart = withoutOverlaps(await Promise.all(reads));
    const scan = walkLines(() => apart.shift(), { ...this.syntax, onDamage: () => undefined }, EVERYTHING, false);
    while (await scan());
  }
}
