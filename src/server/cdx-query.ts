import type { IndexLine } from '../cdx/line.js';
import type { Filter, MatchType, Query } from '../lookup/query.js';
import type { Results } from '../lookup/results.js';
import { LAST } from '../lookup/scan.js';
import type { Block } from '../lookup/summary.js';
import { badRequest, integerParameter, isSet, respond, type Exchange } from './exchange.js';

const DEFAULT_PAGE_SIZE = 10;
const MAX_PAGE_SIZE = 10_000;
const MAX_FILTERS = 32;

/** What both CDX APIs ask alike. */
export interface CdxQuery {
  readonly url: string;
  readonly query: { -readonly [Name in keyof Query]: Query[Name] };
  /** Set for a page of a ZipNum. */
  range?: { start: string; end: string };
}

/** A filter's text after its operator: `field:value`, or just a value for the whole line. */
export function toFilter(
  text: string,
  operator: Filter['operator'],
  negate: boolean,
  wrap = (value: string) => value,
): Filter {
  const [, field, value] = /^(?:([\w.-]+):)?(.*)$/s.exec(text)!;
  return { field, operator, negate, value: wrap(value) };
}

export function readQuery(exchange: Exchange, parseFilter: (text: string) => Filter): CdxQuery {
  const { parameters, signal } = exchange;
  const text = (name: string): string | undefined => parameters.get(name) || undefined;
  const url = text('url');
  if (url === undefined) throw badRequest('The "url" param is required');
  const [filters, collapse] = [
    parameters.getAll('filter').filter(Boolean),
    parameters.getAll('collapse').filter(Boolean),
  ];
  if (filters.length + collapse.length > MAX_FILTERS)
    throw badRequest(`at most ${MAX_FILTERS} filter and collapse parameters are taken`);
  const digits = integerParameter(exchange, 'collapseTime', 0);
  if (digits) collapse.push(`timestamp:${digits},status`);
  const query: Query = {
    match: text('matchType') as MatchType | undefined,
    from: text('from'),
    to: text('to'),
    closest: text('closest'),
    reverse: text('sort') === 'reverse' || isSet(exchange, 'reverse'),
    filter: filters.length > 0 ? filters.map(parseFilter) : undefined,
    collapse: collapse.length > 0 ? collapse : undefined,
    resolveRevisits: isSet(exchange, 'resolveRevisits') && exchange.lease.retriever.readReference,
    cursor: text('resumeKey') ?? text('cursor'),
    method: text('method'),
    body: text('requestBody'),
    signal,
  };
  return { url, query };
}

export interface Paging {
  readonly pageSize: number;
  readonly blocks: number;
  readonly pages: number;
  readonly page: number;
  /** The blocks of that page. */
  readonly shown: Block[];
}

/** Narrows a query to the page that it asks for. Only a ZipNum has pages. */
export async function applyPaging(exchange: Exchange, cdx: CdxQuery): Promise<Paging | undefined> {
  const [asked, countsPages] = [integerParameter(exchange, 'page'), isSet(exchange, 'showNumPages')];
  if (asked === undefined && !countsPages && !isSet(exchange, 'showPagedIndex')) return undefined;
  const batches = exchange.lease.index.blocksOf(cdx.url, cdx.query);
  if (!batches) return undefined;
  const [page, pageSize] = [
    asked ?? 0,
    Math.min(MAX_PAGE_SIZE, integerParameter(exchange, 'pageSize', 1) ?? DEFAULT_PAGE_SIZE),
  ];
  const shown: Block[] = [];
  let blocks = 0;
  for await (const batch of batches) {
    for (const block of batch) if (blocks++ >= page * pageSize && shown.length <= pageSize) shown.push(block);
    if (shown.length > pageSize && !countsPages) break;
  }
  // The one block that could hold a key may well not.
  if (blocks === 1 && !(await exchange.lease.index.lookup(cdx.url, { match: cdx.query.match }).first()))
    [blocks, shown.length] = [0, 0];
  cdx.range = { start: page === 0 ? '' : (shown[0]?.position ?? LAST), end: shown[pageSize]?.position ?? LAST };
  return { pageSize, blocks, pages: Math.ceil(blocks / pageSize), page, shown: shown.slice(0, pageSize) };
}

export function run({ lease: { index } }: Exchange, { url, query, range }: CdxQuery): Results {
  return range ? index.lookupWithin(range, url, query) : index.lookup(url, query);
}

/** How one API writes rows. All text is a string of bytes. */
export interface RowFormat {
  readonly type: string;
  rows(lines: IndexLine[]): string;
  /** `isCut` if the server's cap, not the client's limit, ended the rows. */
  end?(cursor: () => Promise<string | undefined>, isCut: boolean): Promise<string>;
}

/** Runs a query under the server's cap. An answer that the cap cuts has a `Link` header to the rest. */
export function answer(exchange: Exchange, cdx: CdxQuery, format: RowFormat): Promise<Response> {
  const isCapped = (cdx.query.limit ?? Infinity) > exchange.maxResults;
  if (isCapped) cdx.query.limit = exchange.maxResults;
  const results = run(exchange, cdx);
  let cursor: Promise<string | undefined> | undefined;
  const nextCursor = (): Promise<string | undefined> => (cursor ??= results.nextCursor());
  let isDone = false;
  const next = async (): Promise<string | undefined> => {
    const lines = isDone ? undefined : await results.nextLines();
    if (lines) return format.rows(lines);
    const ending = isDone ? undefined : format.end?.(nextCursor, isCapped);
    isDone = true;
    return ending;
  };
  const linkToRest = async (isWhole: boolean): Promise<Record<string, string> | undefined> => {
    // Headers go first, so a long answer is looked through once before it is sent.
    const ahead = isWhole ? undefined : run(exchange, cdx);
    while (await ahead?.nextLines());
    const rest = await (ahead ? ahead.nextCursor() : nextCursor());
    if (rest === undefined) return undefined;
    const parameters = new URLSearchParams(exchange.parameters);
    for (const name of ['cursor', 'offset']) parameters.delete(name);
    parameters.set('resumeKey', rest);
    return { link: `<?${parameters}>; rel="next"` };
  };
  return respond(exchange, format.type, next, isCapped ? linkToRest : undefined);
}
