import type { Capture } from '../../cdx/capture.js';
import type { IndexLine } from '../../cdx/line.js';
import { compareText } from '../../cdx/order.js';
import { requireInteger } from '../../core/errors.js';
import { checkArgument, NUMBER } from '../../core/options.js';
import { plausibleTimes } from '../../core/timestamp.js';
import type { Index } from '../../lookup/index.js';
import { checkQuery, INDEX } from '../../lookup/option-tables.js';
import { captureOf } from '../../lookup/results.js';
import { SAMPLE_OPTIONS } from '../option-tables.js';
import { linesByKey, type Selection } from '../selection.js';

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
class Reservoir {
  readonly lines: IndexLine[] = [];
  #seen = 0;

  constructor(
    private readonly size: number,
    private readonly random: () => number,
  ) {}

  offer(line: IndexLine): void {
    this.#seen++;
    const slot = this.#seen <= this.size ? this.#seen - 1 : Math.floor(this.random() * this.#seen);
    if (slot < this.size) this.lines[slot] = line.detached();
  }
}

export async function sampleLines(index: Index, options: SampleOptions): Promise<IndexLine[]> {
  const { size, perYear, distinctUrls, seed = 0 } = options;
  requireInteger('the sample size', size, 1, MAX_SIZE);
  requireInteger('the seed', seed, 0);
  const random = seededRandom(seed);
  const plausibleTime = plausibleTimes();
  const reservoirs = new Map<string, Reservoir>();
  let previous = '';
  for await (const lines of linesByKey(index, options)) {
    for (const line of lines) {
      if (perYear && !plausibleTime(line.timestamp)) continue;
      const year = perYear ? line.timestamp.slice(0, 4) : '';
      if (distinctUrls) {
        const keyAndYear = line.position.slice(0, line.key.length + 1 + year.length);
        if (keyAndYear === previous) continue;
        previous = keyAndYear;
      }
      let reservoir = reservoirs.get(year);
      if (!reservoir) {
        reservoir = new Reservoir(size, random);
        reservoirs.set(year, reservoir);
      }
      reservoir.offer(line);
    }
  }
  return [...reservoirs.values()].flatMap(({ lines }) => lines).sort((a, b) => compareText(a.text, b.text));
}

/** A uniform random sample, drawn in one pass and given in the order of the index. */
export async function sampleCaptures(index: Index, options: SampleOptions): Promise<Capture[]> {
  checkArgument('the index', index, INDEX);
  checkQuery(options, SAMPLE_OPTIONS);
  checkArgument('size', options.size, NUMBER);
  return (await sampleLines(index, options)).map((line) => captureOf(line, options.fields));
}
