import { decodeUtf8, type ByteString } from '../../core/byte-string.js';
import { choose } from '../../core/errors.js';
import { checkArgument } from '../../core/options.js';
import type { Index } from '../../lookup/index.js';
import { checkQuery, INDEX } from '../../lookup/option-tables.js';
import { STATS_OPTIONS } from '../option-tables.js';
import { linesByKey, sortTexts, type Selection } from '../selection.js';
import { addPart, Counter, countsOf, noCounts, partOf, type Counts, type Dimension, type Part } from './counter.js';

/** Options of {@link collectStats}. */
export interface StatsOptions extends Selection {
  /** Default: no groups, only the total. */
  readonly by?: readonly Dimension[];
}

/** The captures that agree in all dimensions. */
export interface StatsGroup extends Counts {
  /** One for each dimension. A value that a capture lacks is `-`, and the period of an implausible date `implausible`. */
  readonly values: string[];
  /** Its part, from 0 to 1, of the captures of its year or month; or of all, if it is a whole period or has none. */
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
  host: false,
  domain: false,
  suffix: false,
  mime: false,
  status: false,
};
const MAX_GROUPS_IN_MEMORY = 20_000;

/** How many of the first dimensions make the period that shares are taken of. */
export function periodLength(by: readonly Dimension[]): number {
  const periods = by.filter((dimension) => IS_PERIOD[dimension]).length;
  return periods === by.length ? 0 : periods;
}

/** Adds up the parts of each group, which sorting has brought together. */
async function* sumParts(
  batches: AsyncIterable<ByteString[]>,
  shareOf: (values: string[], captures: number) => number,
): AsyncGenerator<StatsGroup[]> {
  let open: { name: ByteString; counts: Counts } | undefined;
  const close = ({ name, counts }: NonNullable<typeof open>): StatsGroup => {
    const values = decodeUtf8(name).split(' ');
    return Object.assign(counts, { values, share: shareOf(values, counts.captures) });
  };
  for await (const parts of batches) {
    const groups: StatsGroup[] = [];
    for (const part of parts) {
      const nameEnd = part.indexOf('\t');
      const name = part.slice(0, nameEnd);
      if (open?.name !== name) {
        if (open) groups.push(close(open));
        open = { name, counts: noCounts() };
      }
      addPart(open.counts, JSON.parse(part.slice(nameEnd)) as Part);
    }
    yield groups;
  }
  if (open) yield [close(open)];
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
  const by = [...new Set(options.by)].sort((a, b) => +IS_PERIOD[b] - +IS_PERIOD[a]);
  for (const dimension of by) choose('dimension', IS_PERIOD, dimension);
  const { domainOfHost } = by.includes('domain') || by.includes('suffix') ? await import('../../url/domain.js') : {};
  const counter = new Counter(by, domainOfHost!);
  const periods = new Map<string, number>();
  const periodWidth = periodLength(by);
  const periodOf = (values: string[]): string =>
    periodWidth === 1 ? values[0] : values.slice(0, periodWidth).join(' ');
  let serial = 0;

  function takeParts(): ByteString[] {
    const parts = Array.from(counter.groups.values(), (group) => {
      const period = periodOf(group.name.split(' ', periodWidth));
      periods.set(period, (periods.get(period) ?? 0) + group.captures);
      // Sorting drops repeated lines, so a serial number keeps two parts with equal counts apart.
      return `${group.name}\t[${partOf(group).join()},${serial++}]`;
    });
    counter.groups = new Map();
    return parts;
  }
  async function* parts(): AsyncGenerator<ByteString[]> {
    for await (const lines of linesByKey(index, options)) {
      for (const line of lines) {
        if (counter.groups.size > MAX_GROUPS_IN_MEMORY && counter.startsUrl(line)) yield takeParts();
        counter.add(line);
      }
    }
    yield takeParts();
  }

  const groups = sumParts(sortTexts(parts(), options), (values, captures) => captures / periods.get(periodOf(values))!);
  // Sorting yields nothing before it has seen everything, so the total is whole after this.
  const first = await groups.next();
  async function* allGroups(): AsyncGenerator<StatsGroup[]> {
    if (!first.done) yield first.value;
    yield* groups;
  }
  return { by, total: countsOf(counter.total), groups: allGroups() };
}
