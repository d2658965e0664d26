// OutbackCDX's CDX query.
import type { IndexLine } from '../../cdx/line.js';
import { whenReady } from '../../core/byte-source.js';
import { encodeUtf8, type ByteString } from '../../core/byte-string.js';
import { choose } from '../../core/errors.js';
import type { MatchType, Query } from '../../lookup/query.js';
import { completeUrl } from '../../lookup/ranges.js';
import type { Results } from '../../lookup/results.js';
import { batchesOf, LAST, type Eager, type KeyRange, type Scan } from '../../lookup/scan.js';
import { surt } from '../../url/keys.js';
import { appendRequest } from '../../url/request.js';
import {
  badRequest,
  integerParameter,
  respond,
  safeUrl,
  type Answer,
  type RequestContext,
} from '../request-context.js';
import { refuseOthers } from './parameters.js';
import { layoutOf, type RowLayout } from './rows.js';
import { COLLAPSE_PARAMETERS, selectionOf } from './selection.js';
import { xmlApi } from './xml-api.js';

const PARAMETERS = [
  ...['url', 'limit', 'closest', 'sort', 'matchType', 'urlkey', 'from', 'to', 'filter', 'fl', 'output'],
  ...['method', 'requestBody', 'omitSelfRedirects', ...COLLAPSE_PARAMETERS],
  // jwarc sends `rows`. OutbackCDX ignores it and returns every row, which lets jwarc find more duplicates.
  'rows',
];
const SORT_ORDERS = ['default', 'reverse', 'closest'];

const hostOf = (key: ByteString): ByteString => key.split(')', 1)[0];

/** The key range for each `matchType`. A domain's range ends at `-`, which sorts just after the `,` of subdomains. */
const KEY_RANGES: Record<string, (key: ByteString) => KeyRange> = {
  exact: (key) => ({ start: `${key} `, end: `${key}!` }),
  prefix: (key) => ({ start: key, end: key + LAST }),
  host: (key) => ({ start: `${hostOf(key)})`, end: `${hostOf(key)}*` }),
  domain: (key) => ({ start: `${hostOf(key)})`, end: `${hostOf(key)}-` }),
  range: (key) => ({ start: key, end: LAST }),
};

/** What a request looks up: its key, and a way to run queries for it. */
interface Subject {
  readonly key: string;
  run(query: Query): Results;
}

/** Appends the method and body to a URL. Unlike our other APIs, this one takes the body already encoded as in a key. */
function withRequest(url: string, parameters: URLSearchParams): string {
  const method = parameters.get('method')?.toUpperCase() || 'GET';
  const body = parameters.get('requestBody') ?? '';
  if (method !== 'GET') return appendRequest(url, encodeURIComponent(method), body);
  if (body !== '') throw badRequest('requestBody needs a method other than GET');
  return url;
}

function subjectOf({ parameters, lease: { index } }: RequestContext): Subject {
  const givenUrl = parameters.get('url');
  const givenKey = parameters.get('urlkey');
  if ([givenUrl, givenKey].filter(Boolean).length !== 1) throw badRequest('exactly one of url and urlkey is needed');
  if (givenKey && (parameters.get('method') || parameters.get('requestBody')))
    throw badRequest('method and requestBody go with url, not with urlkey');
  const matchType = parameters.get('matchType')?.toLowerCase() || 'default';
  const match = matchType === 'default' ? undefined : matchType;
  const rangeOf = choose('matchType', KEY_RANGES, match ?? 'exact');
  const url = withRequest(givenUrl ?? '', parameters);
  const key = givenKey || surt(completeUrl(match ? url : url.replace(/^\*\.|\*$/, '')));
  if (givenKey || match === 'range')
    return { key, run: (query) => index.lookupWithin(rangeOf(encodeUtf8(key)), '', { ...query, match: 'prefix' }) };
  return { key, run: (query) => index.lookup(url, { ...query, match: match as MatchType | undefined }) };
}

function queryOf(context: RequestContext): Query {
  const { parameters, signal } = context;
  const sort = parameters.get('sort')?.toLowerCase() || 'default';
  if (!SORT_ORDERS.includes(sort)) throw badRequest(`sort must be one of ${SORT_ORDERS.join(', ')}`);
  const closest = parameters.get('closest') || undefined;
  if (closest && sort === 'reverse') throw badRequest('closest does not go with sort=reverse');
  return {
    from: parameters.get('from') || undefined,
    to: parameters.get('to') || undefined,
    closest,
    reverse: sort === 'reverse',
    limit: integerParameter(context, 'limit', -Infinity),
    signal,
  };
}

/** The last rows of an answer, in their order, which a negative limit asks for. */
async function lastRows(context: RequestContext, subject: Subject, query: Query): Promise<Scan<IndexLine>> {
  const limit = -query.limit!;
  if (query.closest !== undefined || COLLAPSE_PARAMETERS.some((name) => context.parameters.get(name)))
    throw badRequest('a negative limit does not go with closest or collapse');
  if (limit > context.maxResults) throw badRequest(`a negative limit takes at most ${context.maxResults} rows`);
  const batches: IndexLine[][] = [];
  for await (const batch of batchesOf(subject.run({ ...query, limit, reverse: !query.reverse }).nextLines))
    batches.push(batch.toReversed());
  return () => batches.pop();
}

/** Throws if an answer would have more than `cap` rows, since this protocol cannot say that one was cut short. */
async function refuseMoreThan(cap: number, subject: Subject, query: Query): Promise<void> {
  let count = 0;
  for await (const batch of batchesOf(subject.run({ ...query, limit: cap + 1 }).nextLines)) count += batch.length;
  if (count > cap) throw badRequest(`the answer has more than ${cap} rows; give a limit, or narrow the query`);
}

function piecesOf(scan: Scan<IndexLine>, { start, row, end }: RowLayout): () => Eager<ByteString | undefined> {
  let pending = start;
  let isDone = false;
  function pieceOf(lines: IndexLine[] | undefined): ByteString {
    let piece = pending;
    pending = '';
    isDone = !lines;
    if (!lines) return piece + end;
    for (const line of lines) piece += row(line);
    return piece;
  }
  return () => (isDone ? undefined : whenReady(scan(), pieceOf));
}

/** Answers a CDX or XML query. Without a `cap`, an answer has any number of rows. */
export async function outbackApi(context: RequestContext, cap: number | undefined): Promise<Answer> {
  const { parameters } = context;
  if (parameters.has('q')) return xmlApi(context, cap);
  refuseOthers(parameters, PARAMETERS);
  const subject = subjectOf(context);
  const layout = layoutOf(parameters.get('output') || 'cdx', (parameters.get('fl') || undefined)?.split(','));
  let query = queryOf(context);
  const selection = selectionOf(context);
  if (selection) query = { ...query, stage: await selection };
  const { limit = Infinity } = query;
  if (cap !== undefined && limit > cap) await refuseMoreThan(cap, subject, query);
  const scan = limit < 0 ? await lastRows(context, subject, query) : subject.run(query).nextLines;
  const headers = { 'outbackcdx-urlkey': safeUrl(subject.key) };
  return respond(context, layout.type, piecesOf(scan, layout), async () => headers);
}
