// One page of a search's results.
import type { Capture } from '../../cdx/capture.js';
import type { Snippet } from '../../jobs/text/snippet.js';
import { captureOf } from '../../lookup/results.js';
import { hasChanged, isPage, matchingLines, revisitFiller, saysUnchanged, type SearchSource } from './matches.js';
import type { Scope } from './scope.js';
import type { Search } from './search.js';

export const PAGE_ROWS = 50;
/** The version before a row is looked for among this many captures. */
const MAX_LOOKED_BACK = 20;

export interface ResultRow {
  /** A revisit has the type and status of its original here. */
  readonly capture: Capture;
  /** For a page that was captured before: that capture, and whether the content differs. */
  readonly earlier?: { readonly capture: Capture; readonly isDifferent: boolean };
  /** In a search for words, where the page has the first. */
  readonly snippet?: Snippet;
}

export interface ResultPage {
  readonly rows: readonly ResultRow[];
  /** The captures just before and after the rows. */
  readonly before: Capture | undefined;
  readonly after: Capture | undefined;
}

/** The latest page before a capture whose line tells its content. */
async function pageBefore(source: SearchSource, { url, timestamp }: Capture): Promise<Capture | undefined> {
  const fill = revisitFiller(source);
  const query = {
    match: 'exact',
    to: timestamp,
    reverse: true,
    limit: MAX_LOOKED_BACK,
    signal: source.signal,
  } as const;
  for await (const other of source.index.lookup(url, query)) {
    if (other.timestamp < timestamp && !saysUnchanged(other) && isPage(await fill(other))) return other;
  }
  return undefined;
}

/** `mayHaveUnlisted` says whether a capture can have earlier ones that are not among those given. */
async function describeRows(
  source: SearchSource,
  captures: readonly Capture[],
  mayHaveUnlisted: (capture: Capture) => boolean,
): Promise<ResultRow[]> {
  const fill = revisitFiller(source);
  const latestPages = new Map<string, Capture | undefined>();
  const rows: ResultRow[] = [];
  for (const listed of captures) {
    const capture = await fill(listed);
    const { urlkey } = capture;
    // The answers to POST requests cannot be found again by their URL.
    if (!isPage(capture) || urlkey.includes('__wb_method=') || capture.url === '') {
      rows.push({ capture });
      continue;
    }
    if (!latestPages.has(urlkey) && mayHaveUnlisted(capture))
      latestPages.set(urlkey, await pageBefore(source, capture));
    const earlier = latestPages.get(urlkey);
    rows.push({ capture, earlier: earlier && { capture: earlier, isDifferent: hasChanged(capture, earlier.digest) } });
    if (!saysUnchanged(capture)) latestPages.set(urlkey, capture);
  }
  return rows;
}

export async function readRows(source: SearchSource, scope: Scope, search: Search): Promise<ResultPage> {
  const { narrowing, period, skip } = search;
  const first = Math.max(0, skip - 1);
  const end = skip + PAGE_ROWS + 1;
  const captures: Capture[] = [];
  let passed = 0;
  for await (const lines of matchingLines(source, scope, narrowing, period)) {
    for (const line of lines.slice(Math.max(0, first - passed), end - passed)) captures.push(captureOf(line));
    passed += lines.length;
    if (passed >= end) break;
  }
  const before = skip > 0 ? captures.shift() : undefined;
  const after = captures.length > PAGE_ROWS ? captures.pop() : undefined;
  const rows = await describeRows(source, captures, ({ urlkey }) => period !== '' || urlkey === before?.urlkey);
  return { rows, before, after };
}

/** How many rows come before the place of a lookup's cursor, by which links may also name a page of results. */
export async function rowsBeforeCursor(
  source: SearchSource,
  scope: Scope,
  { narrowing, period }: Search,
  cursor: string,
): Promise<number> {
  const times = period ? { from: period, to: period } : {};
  const query = { match: scope.match, ...times, cursor, limit: 1, signal: source.signal };
  const [next] = (await source.index.lookup(scope.url, query).nextLines()) ?? [];
  let passed = 0;
  for await (const lines of matchingLines(source, scope, narrowing, period)) {
    const place = next ? lines.findIndex(({ text }) => text === next.text) : -1;
    if (place !== -1) return passed + place;
    passed += lines.length;
  }
  return passed;
}
