// The pages of a search that hold its words. They are read on the server's own thread, in turns with other requests.
import type { Capture } from '../../cdx/capture.js';
import type { IndexLine } from '../../cdx/line.js';
import type { Stop } from '../../core/pace.js';
import { formatBytes, formatCount } from '../../core/units.js';
import { PageSearcher } from '../../jobs/text/page-searcher.js';
import type { Snippet } from '../../jobs/text/snippet.js';
import { captureOf } from '../../lookup/results.js';
import { badRequest } from '../request-context.js';
import { addToMonths, matchingLines, revisitFiller, type MonthCounts, type SearchSource } from './matches.js';
import { PAGE_ROWS, type ResultPage, type ResultRow } from './rows.js';
import type { Scope } from './scope.js';
import type { Search } from './search.js';
import { MAX_SEARCHED_BYTES, MAX_SEARCHED_PAGES } from './words-form.js';

const MAX_SECONDS = 30;

export const LIMITS = `${formatCount(MAX_SEARCHED_PAGES)} pages and ${formatBytes(MAX_SEARCHED_BYTES)} as stored`;

export interface WordMatches {
  readonly page: ResultPage;
  readonly months: MonthCounts;
  readonly searched: number;
  /** The pages that are damaged, missing or blocked. */
  readonly unread: readonly Capture[];
}

function withDeadline(signal: Stop | undefined): Stop {
  const deadline = Date.now() + 1000 * MAX_SECONDS;
  return {
    throwIfAborted() {
      signal?.throwIfAborted();
      if (Date.now() > deadline)
        throw badRequest(`reading the pages takes more than the limit of ${MAX_SECONDS} seconds`);
    },
  };
}

/** The lines that may be pages, or `undefined` if they are past the limits. */
async function pagesWithinLimits(
  batches: AsyncIterable<IndexLine[]>,
  searcher: PageSearcher,
): Promise<IndexLine[] | undefined> {
  const pages: IndexLine[] = [];
  let bytes = 0;
  for await (const lines of batches) {
    for (const line of lines.filter(({ capture }) => searcher.mayBePage(capture))) {
      pages.push(line.detached());
      bytes += line.capture.length ?? 0;
    }
    if (pages.length > MAX_SEARCHED_PAGES || bytes > MAX_SEARCHED_BYTES) return undefined;
  }
  return pages;
}

async function pageOf(source: SearchSource, matches: readonly ResultRow[], skip: number): Promise<ResultPage> {
  const fill = revisitFiller(source);
  const rows: ResultRow[] = [];
  for (const row of matches.slice(skip, skip + PAGE_ROWS)) rows.push({ ...row, capture: await fill(row.capture) });
  const before = skip > 0 ? matches.at(skip - 1)?.capture : undefined;
  return { rows, before, after: matches.at(skip + PAGE_ROWS)?.capture };
}

/** Searches all the pages of a scope, or none if they are past the limits. */
export async function findWords(source: SearchSource, scope: Scope, search: Search): Promise<WordMatches | undefined> {
  const { narrowing, period, skip } = search;
  const signal = withDeadline(source.signal);
  const searcher = new PageSearcher({ search: narrowing.containing, retriever: source.retriever, signal });
  const lines = await pagesWithinLimits(matchingLines({ ...source, signal }, scope, narrowing, period), searcher);
  if (!lines) return undefined;

  const captures = lines.map((line) => captureOf(line));
  const matches: { capture: Capture; snippet: Snippet }[] = [];
  const months: MonthCounts = {};
  const unread: Capture[] = [];
  let searched = 0;
  for (const [i, verdict] of (await searcher.search(captures)).entries()) {
    if (verdict.kind === 'unread') unread.push(captures[i]);
    if (verdict.kind !== 'page') continue;
    searched++;
    if (!verdict.snippet) continue;
    matches.push({ capture: captures[i], snippet: verdict.snippet });
    addToMonths(months, [lines[i]]);
  }
  return { page: await pageOf(source, matches, skip), months, searched, unread };
}
