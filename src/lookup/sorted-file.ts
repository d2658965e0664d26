import { lineBetween, lineEnd } from '../cdx/line.js';
import type { ByteSource } from '../core/byte-source.js';
import { detach, type ByteString } from '../core/byte-string.js';
import type { Stop } from '../core/pace.js';
import { ChunkReader, readText } from './chunk-reader.js';
import type { IndexContext } from './context.js';
import { unsortedError, walkLines, type Chunk, type NextChunk, type Syntax } from './line-walker.js';
import { EVERYTHING, LAST, type KeyRange, type Positioned, type Scan } from './scan.js';

/** Below this, one read costs less than further probes. */
const LEAF_SIZE = 12 << 10;
const PROBE_SIZE = 640;
/** Bisection always probes the same offsets, so what it found in its top levels serves every later search. */
const KEPT_PROBES = 1 << 18;
const EVEN_SAMPLES = 32;

interface Probe {
  readonly position: ByteString;
  readonly offset: number;
}

/** The first line after `low` sorts before `bound`, and the first line after `high` does not. */
interface Bisection {
  readonly bound: ByteString;
  node: number;
  low: number;
  lowPosition: ByteString;
  high: number;
  highPosition: ByteString;
}

/** A text file in the order of its lines' positions, searched by bisection. */
export class SortedFile<Line extends Positioned> {
  /** By node: the root is 1, and the halves of `n` are `2n` and `2n + 1`. */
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
      const position = this.syntax.positionOf(lineBetween(text, start, (end = lineEnd(text, start))));
      if (position !== undefined) return { position, offset: offset + start };
    }
    return undefined;
  }

  /** The first line that starts after `offset`. */
  #probe(offset: number): Probe | Promise<Probe> {
    const text = this.source.remote ? '' : readText(this.source, offset, PROBE_SIZE, this.context);
    // The position is whole once a blank follows it, so the line need not be.
    const start = typeof text === 'string' && offset > 0 ? text.indexOf('\n') + 1 : 0;
    const position =
      start > 0
        ? this.syntax.positionOf(lineBetween(text as string, start, lineEnd(text as string, start)))
        : undefined;
    return position === undefined ? this.#probeFar(offset) : { position, offset: offset + start };
  }

  async #probeFar(offset: number): Promise<Probe> {
    const reader = new ChunkReader(this.source, this.context, offset, PROBE_SIZE);
    for (let chunk = await reader.forwards(true); chunk; chunk = await reader.forwards(false)) {
      const probe = this.#firstIn(chunk);
      if (probe) return probe;
    }
    return { position: LAST, offset: this.source.size };
  }

  /** Narrows a search by the positions that are kept or can be read at once. Returns the probe that it must wait for. */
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
        if (node < kept.length && position.length < PROBE_SIZE && this.context.spareProbes-- > 0) kept[node] = position;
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

  chunks(range: KeyRange, reverse: boolean, signal?: Stop): NextChunk {
    let reader: ChunkReader | undefined;
    const seek = async (): Promise<Chunk | undefined> => {
      const bound = reverse ? range.end : range.start;
      let search = this.#lastSearch;
      // The other keys of a URL mostly lie beside its first.
      if (!search || bound <= search.lowPosition || bound > search.highPosition) {
        search = { bound, node: 1, low: 0, lowPosition: '', high: this.source.size, highPosition: LAST };
        for (let waiting = this.#narrow(search); waiting;) waiting = this.#narrow(search, await waiting);
        this.#lastSearch = search;
      }
      const { low, high } = search;
      reader = new ChunkReader(
        this.source,
        this.context,
        reverse ? (await this.#probe(high)).offset : low,
        high - low + PROBE_SIZE,
        signal,
      );
      return await (reverse ? reader.backwards(true) : reader.forwards(true));
    };
    return () => (!reader ? seek() : reverse ? reader.backwards(false) : reader.forwards(false));
  }

  scan(range: KeyRange, reverse: boolean, signal?: Stop): Scan<Line> {
    return walkLines(this.chunks(range, reverse, signal), this.syntax, range, reverse);
  }

  /**
   * Checks the order of a small file wholly. A large one is sampled evenly, and ever more densely towards both ends,
   * where a smaller sorted file would have been joined to it.
   */
  async check(): Promise<void> {
    const { size, remote = false } = this.source;
    const isSmall = size <= this.context.wholeCheckSize(remote);
    const offsets = new Set([0]);
    for (let distance = size / 2; !isSmall && distance > LEAF_SIZE; distance /= remote ? 4 : 2) {
      offsets.add(Math.floor(distance)).add(size - Math.floor(distance));
    }
    for (let i = 1; !isSmall && !remote && i < EVEN_SAMPLES; i++) offsets.add(Math.floor((size * i) / EVEN_SAMPLES));
    const span = isSmall ? size : LEAF_SIZE;
    if (!isSmall) offsets.add(size - span);

    const sorted = [...offsets].sort((a, b) => a - b);
    const samples = await Promise.all(
      sorted.map((offset, i) =>
        new ChunkReader(
          this.source,
          this.context,
          offset,
          i === 0 || i === sorted.length - 1 ? span : PROBE_SIZE,
        ).forwards(true),
      ),
    );
    let checkedUntil = 0;
    const apart = samples.filter(
      (chunk) => chunk && chunk.offset >= checkedUntil && (checkedUntil = chunk.offset + chunk.text.length) >= 0,
    );
    const scan = walkLines(async () => apart.shift(), { ...this.syntax, onDamage: () => undefined }, EVERYTHING, false);
    while (await scan());
  }
}
