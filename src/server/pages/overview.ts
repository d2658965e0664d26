// What a whole index holds, from one pass over it.
import { digestOf } from '../../jobs/stats/stats-formats.js';
import { collectStats, type Stats } from '../../jobs/stats/stats.js';
import type { Index } from '../../lookup/index.js';
import { batchesOf } from '../../lookup/scan.js';
import type { Visit } from '../request-context.js';
import type { Counted } from './counting/background-counts.js';
import { countIndex, watchedIndex } from './counting/count-index.js';
import { addToMonths, type MonthCounts, type SearchSource } from './matches.js';
import { homePageOf, ShortestPages, startPagesOf, type StartPage } from './start-pages.js';

const LARGEST_SITES = 10;
/** The hosts are sorted in this much memory, and on disk beyond it. Each sort holds queries up while it lasts. */
const SORT_MEMORY = 8 << 20;
const FIRST_LINES = 1000;
/** Merely opening the front page reads no more than about this many lines of a remote index. */
const REMOTE_LINES = 2000;

export interface SiteSize {
  readonly host: string;
  readonly captures: number;
}

export interface Overview {
  readonly total: Stats['total'];
  readonly months: MonthCounts;
  /** The largest first. */
  readonly sites: readonly SiteSize[];
  readonly pages: readonly StartPage[];
}

async function countOverview(source: SearchSource): Promise<Overview> {
  const months: MonthCounts = {};
  const shortest = new ShortestPages();
  const index = watchedIndex(source.index.table, (lines) => {
    addToMonths(months, lines);
    for (const line of lines) shortest.add(line);
  });
  const stats = await collectStats(index, { by: ['host'], threads: 1, memory: SORT_MEMORY });
  // One of the groups may be that of the captures without a host.
  const { groups } = await digestOf(stats, LARGEST_SITES + 1);
  const sites = groups
    .filter(({ hosts }) => hosts > 0)
    .slice(0, LARGEST_SITES)
    .map(({ values, captures }) => ({ host: values[0], captures }));
  const homes = await Promise.all(sites.map(({ host }) => homePageOf(source, host)));
  const candidates = [...homes.filter((home) => home !== undefined), ...shortest.captures];
  return { total: stats.total, months, sites, pages: await startPagesOf(candidates, source.retriever) };
}

export function overviewOf(visit: Visit, mayDownload = false): Promise<Counted<Overview>> {
  const { retriever } = visit.lease;
  const count = (index: Index): Promise<Overview> => countOverview({ index, retriever });
  const remoteLines = mayDownload ? Infinity : REMOTE_LINES;
  return countIndex(visit, { name: 'overview', isLasting: true, remoteLines, count });
}

/** Pages from the first lines of the index, for as long as there is no overview. */
export async function firstPagesOf(visit: Visit): Promise<readonly StartPage[]> {
  async function count(index: Index): Promise<StartPage[]> {
    const shortest = new ShortestPages();
    for await (const lines of batchesOf(index.scan({ limit: FIRST_LINES }).nextLines)) {
      for (const line of lines) shortest.add(line);
    }
    return startPagesOf(shortest.captures, visit.lease.retriever);
  }
  const { value = [] } = await countIndex(visit, { name: 'first pages', remoteLines: REMOTE_LINES, count });
  return value;
}
