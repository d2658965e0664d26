import { detach } from '../../core/byte-string.js';
import { toDate } from '../../core/timestamp.js';
import { formatBytes, formatCount, plural } from '../../core/units.js';
import type { Cell } from '../../formats/csv-writer.js';
import type { Chunks } from '../../node/output/stream.js';
import type { Counts } from './counter.js';
import { isPeriod, periodLength, type Stats, type StatsGroup } from './stats.js';

export interface Look {
  /** How many groups of each period a table or report shows. */
  readonly top: number;
  readonly hasBars: boolean;
  readonly title: string;
}

/** The groups that people are shown: all periods, and the largest groups of each. */
export interface Digest {
  /** For a count of pages with a text: those pages and all that were searched, by year, month or day. */
  readonly textTimeline: ReadonlyMap<string, { captures: number; pages: number }>;
  readonly groups: StatsGroup[];
  readonly omitted: number;
}

export const formatShare = (share: number): string => `${(100 * (share || 0)).toFixed(1)}%`;
/** Most words are on few pages, so a small share keeps two digits. */
export const formatTextShare = (share: number): string =>
  share > 0 && share < 0.01 ? `${Number((100 * share).toPrecision(2))}%` : formatShare(share);
export const formatDay = (timestamp: string | undefined): string =>
  timestamp ? toDate(timestamp).toISOString().slice(0, 10) : '-';

const SHORTEST_FIRST = ['day', 'month', 'year'] as const;

/** Which of the dimensions is the shortest period, or -1 if none is a period. */
export const timeColumnOf = (by: Stats['by']): number =>
  by.indexOf(SHORTEST_FIRST.find((period) => by.includes(period)) ?? 'year');

export async function digestOf({ by, groups }: Stats, top: number): Promise<Digest> {
  const isTimeline = by.every(isPeriod);
  const periods = new Map<string, StatsGroup[]>();
  /** By period, a size that `top` groups have reached already. */
  const smallest = new Map<string, number>();
  const prune = (members: StatsGroup[]): StatsGroup[] =>
    isTimeline ? members : members.sort((a, b) => b.captures - a.captures).slice(0, top);
  const periodWidth = periodLength(by);
  const timeColumn = timeColumnOf(by);
  const textTimeline = new Map<string, { captures: number; pages: number }>();
  function addToTimeline({ values, captures, pages }: StatsGroup): void {
    if (pages === undefined || timeColumn === -1) return;
    const sum = textTimeline.get(values[timeColumn]) ?? { captures: 0, pages: 0 };
    textTimeline.set(detach(values[timeColumn]), { captures: sum.captures + captures, pages: sum.pages + pages });
  }
  let count = 0;
  for await (const batch of groups) {
    count += batch.length;
    for (const group of batch) {
      addToTimeline(group);
      const period = group.values.slice(0, periodWidth).join();
      const members = periods.get(period) ?? [];
      if (!isTimeline && group.captures <= (smallest.get(period) ?? -1)) continue;
      members.push({ ...group, values: group.values.map(detach) });
      periods.set(period, members);
      if (members.length <= 2 * top + 64) continue;
      // Pruning sorts the members, so the one at `top` is then the largest that was dropped.
      periods.set(period, prune(members));
      smallest.set(period, members[top].captures);
    }
  }
  const shown = [...periods.values()].flatMap(prune);
  return { groups: shown, omitted: count - shown.length, textTimeline };
}

function describeCaptures({ captures, pages }: Counts): [string, string][] {
  if (pages === undefined) return [['Captures', formatCount(captures)]];
  return [
    ['Pages searched', formatCount(pages)],
    ['With the text', formatCount(captures)],
    ['Share', formatTextShare(captures / pages)],
  ];
}

export function describeTotal(total: Counts): [string, string][] {
  return [
    ...describeCaptures(total),
    ['URLs', formatCount(total.urls)],
    ['Hosts', formatCount(total.hosts)],
    ['Size', formatBytes(total.bytes)],
    ['Revisits', formatShare(total.revisits / total.captures)],
    ['First', formatDay(total.first)],
    ['Last', formatDay(total.last)],
    ['Implausible dates', formatCount(total.implausibleDates)],
  ];
}

/** The headings of what {@link measuresOf} gives. */
export function measureNames({ pages }: Counts): string[] {
  const counts = pages === undefined ? ['captures'] : ['captures', 'pages'];
  return [...counts, 'share', 'urls', 'hosts', 'size', 'revisits'];
}

export const measuresOf = ({ captures, pages, share, urls, hosts, bytes, revisits }: StatsGroup): string[] => [
  formatCount(captures),
  ...(pages === undefined ? [formatShare(share)] : [formatCount(pages), formatTextShare(share)]),
  formatCount(urls),
  formatCount(hosts),
  formatBytes(bytes),
  formatShare(revisits / captures),
];

export const describeOmitted = (omitted: number): string =>
  `This leaves out ${plural(omitted, 'smaller group')}; CSV and JSON have all.`;

const BAR_WIDTH = 24;

/** The lines of a table of groups, with its heading. Values are aligned to the left and numbers to the right. */
function groupLines(by: Stats['by'], groups: readonly StatsGroup[], hasBars: boolean): string[] {
  const rows = [[...by, ...measureNames(groups[0])], ...groups.map((group) => [...group.values, ...measuresOf(group)])];
  const widths = rows[0].map((_, column) => rows.reduce((width, row) => Math.max(width, row[column].length), 0));
  const largest = groups.reduce((share, group) => Math.max(share, group.share), 0);
  return rows.map((row, i) => {
    const cells = row.map((cell, column) =>
      column < by.length ? cell.padEnd(widths[column]) : cell.padStart(widths[column]),
    );
    if (hasBars && i > 0 && groups[i - 1].share > 0)
      cells.push('█'.repeat(Math.round((BAR_WIDTH * groups[i - 1].share) / largest)) || '▏');
    return cells.join('  ');
  });
}

async function* toTable(stats: Stats, { top, hasBars }: Look): AsyncGenerator<Buffer> {
  const { groups, omitted } = await digestOf(stats, top);
  let lines = describeTotal(stats.total).map(([label, value]) => label.padEnd(19) + value);
  if (groups.length > 0) lines = [...lines, '', ...groupLines(stats.by, groups, hasBars)];
  if (omitted > 0) lines.push('', describeOmitted(omitted));
  yield Buffer.from(`${lines.join('\n')}\n`);
}

const COLUMNS = [
  'captures',
  'share',
  'urls',
  'hosts',
  'bytes',
  'revisits',
  'implausibleDates',
  'first',
  'last',
] as const;

async function toStatsCsv({ by, total, groups }: Stats): Promise<Chunks> {
  const columns = total.pages === undefined ? COLUMNS : (['captures', 'pages', ...COLUMNS.slice(1)] as const);
  const totalShare = total.pages === undefined ? 1 : total.captures / Math.max(1, total.pages);
  const toRow = (group: StatsGroup): Cell[] => [
    ...group.values,
    ...columns.map((name) => (name === 'share' ? +group.share.toPrecision(6) : group[name])),
  ];
  async function* rows(): AsyncGenerator<Cell[][]> {
    if (by.length === 0) yield [toRow({ ...total, values: [], share: totalShare })];
    for await (const batch of groups) yield batch.map(toRow);
  }
  return (await import('../../formats/csv-writer.js')).toCsv([...by, ...columns], rows());
}

async function* toStatsJson({ by, total, groups }: Stats): AsyncGenerator<Buffer> {
  yield Buffer.from(`{"by":${JSON.stringify(by)},"total":${JSON.stringify(total)},"groups":[`);
  let count = 0;
  for await (const batch of groups) {
    const objects = batch.map(({ values, share, ...counts }) =>
      JSON.stringify({ ...Object.fromEntries(by.map((name, i) => [name, values[i]])), share, ...counts }),
    );
    yield Buffer.from(objects.map((object) => (count++ === 0 ? '\n' : ',\n') + object).join(''));
  }
  yield Buffer.from('\n]}\n');
}

export const STATS_FORMATS: Record<string, (stats: Stats, look: Look) => Chunks | Promise<Chunks>> = {
  table: toTable,
  csv: toStatsCsv,
  json: toStatsJson,
  html: async (stats, look) => [Buffer.from(await (await import('./stats-report.js')).toReport(stats, look))],
};
