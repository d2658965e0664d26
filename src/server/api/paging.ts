import type { Block } from '../../cdx/zipnum-summary.js';
import { LAST } from '../../lookup/scan.js';
import { badRequest, integerParameter, isSet, type RequestContext } from '../request-context.js';
import { run, skipRows, type CdxQuery } from './cdx-query.js';

const DEFAULT_PAGE_SIZE = 10;
const MAX_PAGE_SIZE = 10_000;
/** In an index without blocks, this many rows count as one, as they usually do in a ZipNum. */
const ROWS_PER_BLOCK = 3000;

/** The page that a request asks for. */
interface PageRequest {
  readonly page: number;
  /** How many blocks a page has. */
  readonly pageSize: number;
  readonly countsPages: boolean;
}

/**
 * Counting stops once the page is found, so `blocks` and `pages` may be too low. They are exact if the request asks for
 * the count, or for a page beyond the last.
 */
export interface Paging extends PageRequest {
  readonly blocks: number;
  readonly pages: number;
  /** The ZipNum blocks of the page. */
  readonly shown: Block[];
}

async function pageByBlocks(
  context: RequestContext,
  cdx: CdxQuery,
  request: PageRequest,
  batches: AsyncIterable<Block[]>,
): Promise<Paging> {
  const { page, pageSize, countsPages } = request;
  // The first block of the next page is kept too, since it marks the end of this one.
  let shown: Block[] = [];
  let blocks = 0;
  for await (const batch of batches) {
    for (const block of batch) {
      if (blocks >= page * pageSize && shown.length <= pageSize) shown.push(block);
      blocks++;
    }
    if (shown.length > pageSize && !countsPages) break;
  }
  // A single block is returned even for a URL that has no captures, so a lookup must check that it has any.
  if (blocks === 1 && !(await context.lease.index.lookup(cdx.url, { match: cdx.query.match }).first())) {
    blocks = 0;
    shown = [];
  }
  cdx.range = { start: page === 0 ? '' : (shown[0]?.position ?? LAST), end: shown[pageSize]?.position ?? LAST };
  return { ...request, blocks, pages: Math.ceil(blocks / pageSize), shown: shown.slice(0, pageSize) };
}

async function countRows(context: RequestContext, cdx: CdxQuery): Promise<number> {
  // Sorting by `closest` changes the number of rows only if they are collapsed, so it is otherwise skipped.
  const closest = cdx.query.collapse === undefined ? undefined : cdx.query.closest;
  const results = run(context, { ...cdx, query: { ...cdx.query, closest, limit: undefined } });
  let count = 0;
  for (let lines = await results.nextLines(); lines; lines = await results.nextLines()) count += lines.length;
  return count;
}

/** Pages by counting rows, for an index without blocks. No page is longer than `maxResults`. */
async function pageByRows(context: RequestContext, cdx: CdxQuery, request: PageRequest): Promise<Paging> {
  if (isSet(context, 'showPagedIndex')) throw badRequest('showPagedIndex needs an index that is one ZipNum');
  if (cdx.query.cursor !== undefined) throw badRequest('a resume key goes with page only on one ZipNum');
  const rowsPerPage = Math.min(context.maxResults, request.pageSize * ROWS_PER_BLOCK);
  const before = Math.min(request.page * rowsPerPage, Number.MAX_SAFE_INTEGER);
  cdx.maxRows = rowsPerPage;
  const whole = { ...cdx, query: { ...cdx.query } };
  const isOnPage = !request.countsPages && (await skipRows(context, cdx, before));
  const rows = isOnPage ? before + 1 : await countRows(context, whole);
  return { ...request, blocks: Math.ceil(rows / ROWS_PER_BLOCK), pages: Math.ceil(rows / rowsPerPage), shown: [] };
}

/** Narrows a query to the page that it asks for, if it asks for one. Each row is on one page. */
export function applyPaging(context: RequestContext, cdx: CdxQuery): Promise<Paging> | undefined {
  const page = integerParameter(context, 'page');
  const countsPages = isSet(context, 'showNumPages');
  if (page === undefined && !countsPages && !isSet(context, 'showPagedIndex')) return undefined;
  const pageSize = Math.min(MAX_PAGE_SIZE, integerParameter(context, 'pageSize', 1) ?? DEFAULT_PAGE_SIZE);
  const request = { page: page ?? 0, pageSize, countsPages };
  const batches = context.lease.index.blocksOf(cdx.url, cdx.query);
  return batches ? pageByBlocks(context, cdx, request, batches) : pageByRows(context, cdx, request);
}
