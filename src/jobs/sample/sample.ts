import type { Capture } from '../../cdx/capture.js';
import { IndexLine } from '../../cdx/line.js';
import { compareText } from '../../cdx/order.js';
import { requireInteger } from '../../core/errors.js';
import { checkArgument, NUMBER } from '../../core/options.js';
import type { Index } from '../../lookup/index.js';
import { checkQuery, INDEX } from '../../lookup/option-tables.js';
import { captureOf } from '../../lookup/results.js';
import { SAMPLE_OPTIONS } from '../option-tables.js';
import { Pass, unlessUnusual, type PassOptions } from '../pass/pass.js';
import { linesByKey, type Selection } from '../selection.js';
import { Candidates, candidatesTask } from './candidates.js';

/** Options of {@link sampleCaptures}. */
export interface SampleOptions extends Selection {
  /** How many to draw, at most 10 million. If there are no more than that, all are taken. */
  readonly size: number;
  /** Draw `size` from each year. Captures with implausible dates belong to no year. */
  readonly perYear?: boolean;
  /** Draw from distinct URLs, each by its first capture (of the year), so that a URL captured often is no likelier. */
  readonly distinctUrls?: boolean;
  /** The same seed draws the same sample from the same index. Default: 0. */
  readonly seed?: number;
}

const MAX_SIZE = 10_000_000;
/** Smaller than a pass's default, since all lines of the parts in flight are held in memory. */
const PART_SIZE = 512 << 10;

/** Uniform numbers from 0 to below 1, with 53 bits: Doty-Humphrey's small fast counting generator. */
function seededRandom(seed: number): () => number {
  let a = 0;
  let b = seed >>> 0;
  let c = Math.floor(seed / 2 ** 32);
  let counter = 1;
  const next = (): number => {
    const sum = (a + b + counter++) | 0;
    counter |= 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + sum) | 0;
    return sum >>> 0;
  };
  for (let i = 0; i < 16; i++) next();
  return () => ((next() >>> 11) * 2 ** 32 + next()) / 2 ** 53;
}

/** A uniform sample of the lines that have been offered so far (Vitter's algorithm R). */
interface Reservoir {
  readonly lines: IndexLine[];
  offered: number;
}

/** A reservoir for each year, all filled by one sequence of random numbers. */
class Draw {
  readonly #reservoirs = new Map<number, Reservoir>();
  readonly #size: number;
  readonly #random: () => number;

  constructor({ size, seed = 0 }: SampleOptions) {
    this.#size = size;
    this.#random = seededRandom(seed);
  }

  /** Offers the next item to a year's reservoir. `toLine` is called only if the item is taken. */
  offer<Item>(year: number, item: Item, toLine: (item: Item) => IndexLine): void {
    let reservoir = this.#reservoirs.get(year);
    if (!reservoir) {
      reservoir = { lines: [], offered: 0 };
      this.#reservoirs.set(year, reservoir);
    }
    reservoir.offered++;
    const { offered, lines } = reservoir;
    const slot = offered <= this.#size ? offered - 1 : Math.floor(this.#random() * offered);
    if (slot < this.#size) lines[slot] = toLine(item);
  }

  get lines(): IndexLine[] {
    return [...this.#reservoirs.values()].flatMap(({ lines }) => lines).sort((a, b) => compareText(a.text, b.text));
  }
}

async function drawByLine(index: Index, options: SampleOptions): Promise<IndexLine[]> {
  const draw = new Draw(options);
  const candidates = new Candidates(options);
  const detached = (line: IndexLine): IndexLine => line.detached();
  for await (const lines of linesByKey(index, options)) {
    for (const line of lines) {
      const year = candidates.yearOf(line);
      if (year !== undefined) draw.offer(year, line, detached);
    }
  }
  return draw.lines;
}

async function drawByPart(pass: Pass, options: SampleOptions): Promise<IndexLine[]> {
  const { perYear, distinctUrls } = options;
  const draw = new Draw(options);
  const spares: { spare?: ArrayBuffer; spareTable?: ArrayBuffer }[] = [];
  let lastUrl: string | undefined;
  for await (const part of pass.run(candidatesTask, () => ({ perYear, distinctUrls, ...spares.pop() }))) {
    const table = new Uint32Array(part.table);
    const bytes = Buffer.from(part.buffer);
    const lineAt = (i: number): IndexLine =>
      IndexLine.parse(
        bytes.toString('latin1', i === 0 ? 0 : table[2 * i - 1] + 1, table[2 * i + 1]),
        pass.origin,
      )!.detached();
    const continuesUrl = lastUrl !== undefined && part.firstUrl === lastUrl;
    for (let i = continuesUrl ? 1 : 0; i < part.count; i++) draw.offer(table[2 * i], i, lineAt);
    lastUrl = part.lastUrl ?? lastUrl;
    spares.push({ spare: part.buffer, spareTable: part.table });
  }
  return draw.lines;
}

export async function sampleLines(
  index: Index,
  options: SampleOptions,
  passOptions: PassOptions,
): Promise<IndexLine[]> {
  requireInteger('the sample size', options.size, 1, MAX_SIZE);
  requireInteger('the seed', options.seed, 0);
  const pass = await Pass.plan(index, options, { partSize: PART_SIZE, ...passOptions });
  const lines = pass && (await unlessUnusual(() => drawByPart(pass, options)));
  return lines ?? drawByLine(index, options);
}

/** A uniform random sample, drawn in one pass and given in the order of the index. */
export async function sampleCaptures(index: Index, options: SampleOptions): Promise<Capture[]> {
  checkArgument('the index', index, INDEX);
  checkQuery(options, SAMPLE_OPTIONS);
  checkArgument('size', options.size, NUMBER);
  return (await sampleLines(index, options, { files: index.onlyFiles, threads: options.threads })).map((line) =>
    captureOf(line, options.fields),
  );
}
