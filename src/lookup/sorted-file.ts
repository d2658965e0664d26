import { detach, lineBetween, lineEnd } from '../cdx/line.js';
import type { ByteSource } from '../source/source.js';
import type { ByteString } from '../url/byte-string.js';
import { ChunkReader, readText } from './chunk-reader.js';
import type { Context } from './context.js';
import { unsortedError, walkLines, type Chunks, type Syntax } from './line-walker.js';
import { EVERYTHING, LAST, type KeyRange, type Positioned, type Scan } from './scan.js';

/** Below this, one read costs less than further probes. */
const LEAF_SIZE = 12 << 10;
const PROBE_SIZE = 768;
/** Bisection always probes the same offsets, so what it found in its top levels serves every later search. */
const KEPT_PROBES = 1 << 17;
const EVEN_SAMPLES = 32;

interface Probe {
  readonly position: ByteString;
  readonly offset: number;
}

/** A text file in the order of its lines' positions, searched by bisection. */
export class SortedFile<Line extends Positioned> {
  /** By node: the root is 1, and the halves of `n` are `2n` and `2n + 1`. */
  readonly #kept: (ByteString | undefined)[];

  constructor(
    readonly source: ByteSource,
    private readonly syntax: Syntax<Line>,
    private readonly context: Context,
  ) {
    const nodes = Math.min(KEPT_PROBES, (2 * source.size) / LEAF_SIZE, (4 * KEPT_PROBES) / context.fileCount);
    this.#kept = new Array<undefined>(Math.ceil(nodes)).fill(undefined);
  }

  #firstIn(text: ByteString, start: number, offset: number): Probe | undefined {
    for (let end; start < text.length; start = end + 1) {
      const position = this.syntax.positionOf(lineBetween(text, start, (end = lineEnd(text, start))));
      if (position !== undefined) return { position, offset: offset + start };
    }
    return undefined;
  }

  /** The first line that starts after `offset`. */
  #probe(offset: number): Probe | Promise<Probe> {
    const text = this.source.remote ? '' : readText(this.source, offset, PROBE_SIZE, this.context);
    const probe =
      typeof text === 'string' &&
      offset > 0 &&
      this.#firstIn(text.slice(0, text.lastIndexOf('\n') + 1), text.indexOf('\n') + 1, offset);
    return probe || this.#probeFar(offset);
  }

  async #probeFar(offset: number): Promise<Probe> {
    const reader = new ChunkReader(this.source, this.context, offset, PROBE_SIZE);
    for (let chunk = await reader.forwards(true); chunk; chunk = await reader.forwards(false)) {
      const probe = this.#firstIn(chunk.text, 0, chunk.offset);
      if (probe) return probe;
    }
    return { position: LAST, offset: this.source.size };
  }

  /** Offsets such that the first line after one sorts before `bound`, and the first line after the other does not. */
  async #bisect(bound: ByteString): Promise<[number, number]> {
    const kept = this.#kept;
    let [low, lowPosition] = [0, ''];
    let [high, highPosition] = [this.source.size, LAST];
    for (let node = 1; high - low > LEAF_SIZE;) {
      const middle = Math.floor((low + high) / 2);
      let position = node < kept.length ? kept[node] : undefined;
      if (position === undefined) {
        const probing = this.#probe(middle);
        const probe = probing instanceof Promise ? await probing : probing;
        position = probe.position;
        if (position < lowPosition || position > highPosition) throw unsortedError(this.source.name, probe.offset);
        if (node < kept.length && position.length < PROBE_SIZE && this.context.spareProbes-- > 0)
          kept[node] = detach(position);
      }
      if (position < bound) {
        low = middle;
        lowPosition = position;
        node = 2 * node + 1;
      } else {
        high = middle;
        highPosition = position;
        node = 2 * node;
      }
    }
    return [low, high];
  }

  chunks(range: KeyRange, reverse: boolean, signal?: AbortSignal): Chunks {
    let reader: ChunkReader | undefined;
    return async () => {
      const isFirst = !reader;
      if (!reader) {
        const [low, high] = await this.#bisect(reverse ? range.end : range.start);
        const start = reverse ? (await this.#probe(high)).offset : low;
        reader = new ChunkReader(this.source, this.context, start, high - low + PROBE_SIZE, signal);
      }
      return await (reverse ? reader.backwards(isFirst) : reader.forwards(isFirst));
    };
  }

  scan(range: KeyRange, reverse: boolean, signal?: AbortSignal): Scan<Line> {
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
