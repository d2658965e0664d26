import { decodeUtf8, type ByteString } from '../../core/byte-string.js';
import { choose } from '../../core/errors.js';
import { checkArgument } from '../../core/options.js';
import type { Index } from '../../lookup/index.js';
import { checkQuery, INDEX } from '../../lookup/option-tables.js';
import { STATS_OPTIONS } from '../option-tables.js';
import { Pass, unlessUnusual, type PassOptions } from '../pass/pass.js';
import { linesByKey, sortTexts, type Selection } from '../selection.js';
import type { PageReadingOptions } from '../text/options.js';
import { addPart, noCounts, type Counts, type Dimension, type Part } from './counter.js';
import { countByLine, countByPart, type NamedPart } from './tallies.js';

/** Options of {@link collectStats}. */
export interface StatsOptions extends Selection, PageReadingOptions {
  /** Default: no groups, only the total. */
  readonly by?: readonly Dimension[];
  /** Count the pages whose text holds these words, and these phrases in double quotes. */
  readonly containing?: string;
}

/** The captures that agree in all dimensions. */
export interface StatsGroup extends Counts {
  /** One for each dimension. A value that a capture lacks is `-`, and the period of an implausible date `implausible`. */
  readonly values: string[];
  /**
   * Its part, from 0 to 1, of the captures of its year, month or day; or of all, if it is a whole period or has none.
   * With `containing`, it is the part of its own `pages` that hold the text.
   */
  readonly share: number;
}

/** What an index holds. */
export interface Stats {
  /** The dimensions, periods first. */
  readonly by: Dimension[];
  readonly total: Counts;
  /** In batches, ordered by their values. They can be read once, and there can be more than fit in memory. */
  readonly groups: AsyncIterable<StatsGroup[]>;
}

const IS_PERIOD: Record<Dimension, boolean> = {
  year: true,
  month: true,
  day: true,
  host: false,
  domain: false,
  suffix: false,
  mime: false,
  status: false,
  filename: false,
};
/** Larger than usual, since each part reports all its groups. */
const PART_SIZE = 4 << 20;

export const isPeriod = (dimension: Dimension): boolean => IS_PERIOD[dimension];

/** How many of the first dimensions make the period that shares are taken of. */
export function periodLength(by: readonly Dimension[]): number {
  const periods = by.filter(isPeriod).length;
  return periods === by.length ? 0 : periods;
}

/** Adds up the parts of each group, which sorting has brought together. */
async function* sumParts(
  batches: AsyncIterable<ByteString[]>,
  newCounts: () => Counts,
  shareOf: (values: string[], counts: Counts) => number,
): AsyncGenerator<StatsGroup[]> {
  let open: { name: ByteString; counts: Counts } | undefined;
  const close = ({ name, counts }: NonNullable<typeof open>): StatsGroup => {
    const values = decodeUtf8(name).split(' ');
    return Object.assign(counts, { values, share: shareOf(values, counts) });
  };
  for await (const parts of batches) {
    const groups: StatsGroup[] = [];
    for (const part of parts) {
      const nameEnd = part.indexOf('\t');
      const name = part.slice(0, nameEnd);
      if (open?.name !== name) {
        if (open) groups.push(close(open));
        open = { name, counts: newCounts() };
      }
      addPart(open.counts, JSON.parse(part.slice(nameEnd)) as Part);
    }
    yield groups;
  }
  if (open) yield [close(open)];
}

/** Sums the parts of the total, which has the empty name, and sorts those of the groups. */
async function gather(batches: AsyncIterable<NamedPart[]>, by: Dimension[], options: StatsOptions): Promise<Stats> {
  const newCounts = options.containing === undefined ? noCounts : (): Counts => ({ ...noCounts(), pages: 0 });
  const total = newCounts();
  const periods = new Map<string, number>();
  const periodWidth = periodLength(by);
  const periodOf = (values: string[]): string =>
    periodWidth === 1 ? values[0] : values.slice(0, periodWidth).join(' ');
  let serial = 0;

  async function* texts(): AsyncGenerator<ByteString[]> {
    for await (const parts of batches) {
      const lines: ByteString[] = [];
      for (const { name, part } of parts) {
        if (name === '') {
          addPart(total, part);
          continue;
        }
        const period = periodOf(name.split(' ', periodWidth));
        periods.set(period, (periods.get(period) ?? 0) + part[0]);
        // Sorting drops repeated lines, so a serial number keeps two parts with equal counts apart.
        lines.push(`${name}\t[${part.join()},${serial++}]`);
      }
      yield lines;
    }
  }

  const shareOf = (values: string[], { captures, pages }: Counts): number =>
    captures / (pages ?? periods.get(periodOf(values))!);
  const groups = sumParts(sortTexts(texts(), options), newCounts, shareOf);
  // Sorting yields nothing before it has seen everything, so the total is whole after this.
  const first = await groups.next();
  async function* allGroups(): AsyncGenerator<StatsGroup[]> {
    if (!first.done) yield first.value;
    yield* groups;
  }
  return { by, total, groups: allGroups() };
}

export async function statsOf(index: Index, options: StatsOptions, passOptions: PassOptions): Promise<Stats> {
  const by = [...new Set(options.by)].sort((a, b) => +IS_PERIOD[b] - +IS_PERIOD[a]);
  for (const dimension of by) choose('dimension', IS_PERIOD, dimension);
  if (options.containing !== undefined) {
    const { countContaining } = await import('./text-counts.js');
    return gather(countContaining(index, options.containing, by, options), by, options);
  }
  const pass = await Pass.plan(index, options, { partSize: PART_SIZE, ...passOptions });
  const stats = pass && (await unlessUnusual(() => gather(countByPart(pass, by), by, options)));
  return stats ?? gather(countByLine(linesByKey(index, options), by), by, options);
}

/**
 * Counts an index's captures, URLs, hosts and bytes in one pass and in bounded memory, in total and by group.
 *
 * @example
 * ```ts
 * const { total, groups } = await collectStats(index, { by: ['year', 'suffix'] });
 * for await (const batch of groups) for (const { values, captures, share } of batch) console.log(values, captures, share);
 * ```
 */
export async function collectStats(index: Index, options: StatsOptions = {}): Promise<Stats> {
  checkArgument('the index', index, INDEX);
  checkQuery(options, STATS_OPTIONS);
  return statsOf(index, options, { files: index.onlyFiles, threads: options.threads });
}
