// The captures that a search finds. Its rows and its counts both come from here, so they agree.
import type { Capture } from '../../cdx/capture.js';
import { hasEmptyDigest } from '../../cdx/empty-digest.js';
import type { IndexLine } from '../../cdx/line.js';
import { detach } from '../../core/byte-string.js';
import { comparableDigest } from '../../core/digest.js';
import type { Stop } from '../../core/pace.js';
import type { Index } from '../../lookup/index.js';
import { isRevisit, isRevisitLine } from '../../lookup/originals.js';
import { captureOf } from '../../lookup/results.js';
import { batchesOf } from '../../lookup/scan.js';
import type { Retriever } from '../../retrieve/retriever.js';
import type { Scope } from './scope.js';
import type { Narrowing } from './search.js';

const PAGE_TYPE = /^(?:text\/html|application\/xhtml\+xml)(?:$|[;\s])/i;
/** The latest versions of this many URLs that share a key are remembered. */
const MAX_SPELLINGS = 10_000;

/** Where a search reads. The retriever tells what a revisit stands for, where the index does not. */
export interface SearchSource {
  readonly index: Index;
  readonly retriever: Retriever;
  readonly signal?: Stop;
}

/** A saved page has no status. */
export const isPage = ({ mime = '', status = 200 }: Capture): boolean => status === 200 && PAGE_TYPE.test(mime);

export const wasRevisit = (capture: Capture): boolean => isRevisit(capture) || capture.extra?.revisit !== undefined;

export function titleOfCapture({ extra }: Capture): string {
  return typeof extra?.title === 'string' ? extra.title.trim() : '';
}

/** Whether a capture has other content than the one before it. Without a digest, only a revisit is known not to. */
export function hasChanged(capture: Capture, earlierDigest: string | undefined): boolean {
  if (saysUnchanged(capture)) return false;
  return !capture.digest || !earlierDigest || comparableDigest(capture.digest) !== comparableDigest(earlierDigest);
}

/** Where a server answered "not modified", crawlers note no digest, or that of nothing. */
export const saysUnchanged = (capture: Capture): boolean =>
  wasRevisit(capture) && (!capture.digest || hasEmptyDigest(capture));

/** Makes a function that gives a revisit the type and status of its original. Records are read only if they must be. */
export function revisitFiller({ index, retriever, signal }: SearchSource): (capture: Capture) => Promise<Capture> {
  const byIndex = index.revisitResolver({ signal });
  const byRecords = index.revisitResolver({ signal, resolveRevisits: retriever.readReference });
  return async (capture) => {
    if (!isRevisit(capture)) return capture;
    const filled = await byIndex.resolve(capture);
    return filled.extra?.revisit === 'resolved' ? filled : byRecords.resolve(capture);
  };
}

function pageFilter(source: SearchSource): (lines: IndexLine[]) => Promise<IndexLine[]> {
  const fill = revisitFiller(source);
  return async (lines) => {
    const pages: IndexLine[] = [];
    for (const line of lines) {
      if (isRevisitLine(line)) {
        if (isPage(await fill(captureOf(line)))) pages.push(line);
      } else if (PAGE_TYPE.test(line.field('mime') ?? '') && isPage(line.capture)) {
        pages.push(line);
      }
    }
    return pages;
  };
}

/** Each URL is compared with itself alone, since a page and the redirect that leads to it often share a key. */
function changeTest({ match }: Scope): (line: IndexLine) => boolean {
  const digests = new Map<string, string | undefined>();
  let key = '';
  return (line) => {
    // The lines of one URL come in order of time, even if they have several keys.
    if ((match !== 'exact' && line.key !== key) || digests.size > MAX_SPELLINGS) digests.clear();
    key = line.key;
    const { capture } = line;
    const isNew = !digests.has(capture.url) || hasChanged(capture, digests.get(capture.url));
    if (isNew) digests.set(capture.url, capture.digest);
    return isNew;
  };
}

/** The lines of a scope that are left after narrowing, in order of URL and time. */
export async function* matchingLines(
  source: SearchSource,
  scope: Scope,
  { pages, changed }: Narrowing,
  period = '',
): AsyncGenerator<IndexLine[]> {
  // Whether a capture is a change shows only beside the one before it, which may lie before the period.
  const times = period ? { from: changed ? undefined : period, to: period } : {};
  const results = source.index.lookup(scope.url, { match: scope.match, ...times, signal: source.signal });
  const keepPages = pages ? pageFilter(source) : undefined;
  const isChange = changed ? changeTest(scope) : undefined;
  for await (let lines of batchesOf(results.nextLines)) {
    if (keepPages) lines = await keepPages(lines);
    if (isChange) lines = lines.filter(isChange);
    yield period ? lines.filter(({ timestamp }) => timestamp.startsWith(period)) : lines;
  }
}

/** Numbers of captures, by the first six digits of their timestamps. */
export type MonthCounts = Record<string, number>;

export function addToMonths(months: MonthCounts, lines: readonly IndexLine[]): void {
  for (const { timestamp } of lines) {
    const month = timestamp.slice(0, 6);
    if (month in months) months[month]++;
    else months[detach(month)] = 1;
  }
}

export function countIn(months: MonthCounts, period: string): number {
  let count = 0;
  for (const [month, captures] of Object.entries(months)) {
    if (month.startsWith(period)) count += captures;
  }
  return count;
}

export async function countMatches(source: SearchSource, scope: Scope, narrowing: Narrowing): Promise<MonthCounts> {
  const months: MonthCounts = {};
  for await (const lines of matchingLines(source, scope, narrowing)) addToMonths(months, lines);
  return months;
}
