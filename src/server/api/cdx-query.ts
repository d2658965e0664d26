import type { IndexLine } from '../../cdx/line.js';
import { whenReady } from '../../core/byte-source.js';
import type { MatchType, Query } from '../../lookup/query.js';
import type { Results } from '../../lookup/results.js';
import type { Eager, KeyRange } from '../../lookup/scan.js';
import { badRequest, integerParameter, isSet, respond, type Answer, type RequestContext } from '../request-context.js';
import { checkParameters } from './parameters.js';

const MAX_FILTERS = 32;
const SORT_ORDERS = ['regular', 'reverse', 'closest'];
const NOWHERE: KeyRange = { start: '', end: '' };

/** The part of a request that the pywb and Wayback CDX APIs have in common. */
export interface CdxQuery {
  readonly url: string;
  readonly query: { -readonly [Name in keyof Query]: Query[Name] };
  /** Each API reads `filters`, `collapse` and `collapseTime` in its own way, and adds them to the query. */
  readonly filters: string[];
  readonly collapse: string[];
  readonly collapseTime: number | undefined;
  /** The keys of the page that was asked for, if the index is a ZipNum. */
  range?: KeyRange;
  /** The length of the page that was asked for, if the index is no ZipNum. */
  maxRows?: number;
}

/** Reads the parameters that both CDX APIs share. `taken` names all those that the calling API accepts. */
export function readQuery(context: RequestContext, taken: ReadonlySet<string>): CdxQuery {
  const { parameters, signal } = context;
  checkParameters(parameters, taken);
  const text = (name: string): string | undefined => parameters.get(name) || undefined;
  const url = text('url');
  if (url === undefined) throw badRequest('The "url" param is required');
  const filters = parameters.getAll('filter').filter(Boolean);
  const collapse = parameters.getAll('collapse').filter(Boolean);
  if (filters.length + collapse.length > MAX_FILTERS)
    throw badRequest(`at most ${MAX_FILTERS} filter and collapse parameters are taken`);
  const sort = text('sort');
  if (sort !== undefined && !SORT_ORDERS.includes(sort))
    throw badRequest(`sort must be one of ${SORT_ORDERS.join(', ')}`);
  const closest = text('closest');
  const query: Query = {
    match: text('matchType') as MatchType | undefined,
    from: text('from') ?? text('from_ts'),
    to: text('to'),
    closest: closest === 'now' ? new Date() : closest,
    reverse: sort === 'reverse' || isSet(context, 'reverse'),
    resolveRevisits: isSet(context, 'resolveRevisits') && context.lease.retriever.readReference,
    cursor: text('resumeKey') ?? text('cursor'),
    method: text('method'),
    body: text('requestBody'),
    signal,
  };
  return { url, query, filters, collapse, collapseTime: integerParameter(context, 'collapseTime') || undefined };
}

export function run({ lease: { index } }: RequestContext, { url, query, range }: CdxQuery): Results {
  return range ? index.lookupWithin(range, url, query) : index.lookup(url, query);
}

/** Advances a query past its first `count` rows. Returns whether any rows may be left. */
export async function skipRows(context: RequestContext, cdx: CdxQuery, count: number): Promise<boolean> {
  if (count === 0) return true;
  const skipped = run(context, { ...cdx, query: { ...cdx.query, limit: count } });
  while (await skipped.nextLines());
  cdx.query.cursor = await skipped.nextCursor();
  if (cdx.query.cursor === undefined) cdx.range = NOWHERE;
  return cdx.query.cursor !== undefined;
}

/** How one API writes rows. All text is a byte string, with one character per byte. */
export interface RowFormat {
  readonly type: string;
  rows(lines: IndexLine[]): string;
  /** Rewrites lines before they are written, for changes that need to read files. */
  readonly translate?: (lines: IndexLine[]) => Promise<IndexLine[]>;
  /** Writes what follows the last row. `isCut` says that the server's cap, not the client's limit, ended the rows. */
  end?(cursor: () => Promise<string | undefined>, isCut: boolean): Promise<string>;
}

/** Answers a query with at most `maxResults` rows. If there are more, a `Link` header points to the rest. */
export function answer(context: RequestContext, cdx: CdxQuery, format: RowFormat): Promise<Answer> {
  if (cdx.maxRows !== undefined) cdx.query.limit = Math.min(cdx.maxRows, cdx.query.limit ?? Infinity);
  const isCapped = (cdx.query.limit ?? Infinity) > context.maxResults;
  if (isCapped) cdx.query.limit = context.maxResults;
  const results = run(context, cdx);
  let cursor: Promise<string | undefined> | undefined;
  const nextCursor = (): Promise<string | undefined> => {
    cursor ??= results.nextCursor();
    return cursor;
  };
  let isDone = false;
  const textOf = (lines: IndexLine[] | undefined): Eager<string | undefined> => {
    if (lines && format.translate) return format.translate(lines).then((translated) => format.rows(translated));
    if (lines) return format.rows(lines);
    isDone = true;
    return format.end?.(nextCursor, isCapped);
  };
  const next = (): Eager<string | undefined> => (isDone ? undefined : whenReady(results.nextLines(), textOf));
  const linkToRest = async (isWhole: boolean): Promise<Record<string, string> | undefined> => {
    // The header must be sent before the body, so for a long answer the query is run an extra time to find its end.
    const ahead = isWhole ? undefined : run(context, cdx);
    while (await ahead?.nextLines());
    const rest = await (ahead ? ahead.nextCursor() : nextCursor());
    if (rest === undefined) return undefined;
    const parameters = new URLSearchParams(context.parameters);
    for (const name of ['cursor', 'offset']) parameters.delete(name);
    parameters.set('resumeKey', rest);
    return { link: `<?${parameters}>; rel="next"` };
  };
  return respond(context, format.type, next, isCapped ? linkToRest : undefined);
}
