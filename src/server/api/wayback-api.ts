import type { IndexLine } from '../../cdx/line.js';
import { encodeUtf8 } from '../../core/byte-string.js';
import { allOf, compileCollapse, type LineTest } from '../../lookup/filters.js';
import { targetOf } from '../../lookup/ranges.js';
import { batchesOf, filterScan } from '../../lookup/scan.js';
import { CaptureChooser } from '../../retrieve/best-capture.js';
import { escapeBlanks } from '../../url/percent.js';
import {
  badRequest,
  integerParameter,
  isSet,
  respond,
  viewUrl,
  type Answer,
  type RequestContext,
} from '../request-context.js';
import { answer, readQuery, run, skipRows, type CdxQuery, type RowFormat } from './cdx-query.js';
import { improvesOnPeriod } from './collapse-time.js';
import { applyPaging } from './paging.js';
import { WAYBACK_PARAMETERS } from './parameters.js';
import { counterColumns, withCounters, type CounterColumn } from './wayback-counters.js';
import { cellReader, compileWaybackFilter, waybackCollapseRule, waybackField } from './wayback-fields.js';

const DEFAULT_FIELDS = ['urlkey', 'timestamp', 'original', 'mimetype', 'statuscode', 'digest', 'length'];
const OUTPUTS = ['text', 'txt', 'json'];

/** Adds filters, collapsing and counters to a query. As in the Wayback Machine, they apply before `closest` sorts. */
async function addSelection(cdx: CdxQuery, counters: CounterColumn[]): Promise<void> {
  const { query, collapseTime } = cdx;
  const filters = await Promise.all(cdx.filters.map(compileWaybackFilter));
  const rules = cdx.collapse.map(waybackCollapseRule);
  const hasMemory =
    counters.length > 0 || collapseTime !== undefined || (rules.length > 0 && query.closest !== undefined);
  if (!hasMemory) {
    if (filters.length > 0) query.stage = { hasMemory, apply: (scan) => filterScan(scan, allOf(filters)) };
    if (rules.length > 0) query.collapse = rules;
    return;
  }
  // The tests keep state, so each run of the query needs new ones.
  function newRowTest(): LineTest {
    const tests = [...filters, compileCollapse(rules)];
    if (collapseTime !== undefined) tests.push(improvesOnPeriod(collapseTime));
    return allOf(tests);
  }
  query.stage = {
    hasMemory,
    apply: (scan) =>
      counters.length > 0 ? withCounters(scan, newRowTest(), counters) : filterScan(scan, newRowTest()),
  };
}

function fieldsOf({ parameters }: RequestContext, counters: readonly string[]): string[] {
  const list = parameters.get('fl');
  if (!list) return [...DEFAULT_FIELDS, ...counters];
  return list.split(',').map((name) => (counters.includes(name) ? name : waybackField(name)));
}

function formatOf(context: RequestContext, fields: readonly string[]): RowFormat {
  const output = context.parameters.get('output') || 'text';
  if (!OUTPUTS.includes(output)) throw badRequest(`output must be one of ${OUTPUTS.join(', ')}`);
  const readers = fields.map(cellReader);
  const cellsOf = (line: IndexLine): string[] => readers.map((read) => read(line));
  const keyOf = async (cursor: () => Promise<string | undefined>, isCut: boolean): Promise<string | undefined> =>
    isCut || isSet(context, 'showResumeKey') ? cursor() : undefined;
  if (output !== 'json') {
    return {
      type: 'text/plain; charset=utf-8',
      rows: (lines) => encodeUtf8(lines.map((line) => `${cellsOf(line).map(escapeBlanks).join(' ')}\n`).join('')),
      end: (cursor, isCut) => keyOf(cursor, isCut).then((key) => (key ? `\n${key}\n` : '')),
    };
  }
  let opening = `[${JSON.stringify(fields)}`;
  return {
    type: 'application/json',
    rows(lines) {
      const text = opening + lines.map((line) => `,\n${JSON.stringify(cellsOf(line))}`).join('');
      opening = '';
      return encodeUtf8(text);
    },
    async end(cursor, isCut) {
      if (opening) return '[]\n';
      const key = await keyOf(cursor, isCut);
      return key ? `,\n[],\n["${key}"]]\n` : ']\n';
    },
  };
}

/** A negative limit asks for the last rows, in their usual order. */
async function lastRows(context: RequestContext, cdx: CdxQuery, count: number, format: RowFormat): Promise<Answer> {
  let lines: IndexLine[] = [];
  // Reading backwards is quicker, but not possible with collapsing, paging or a cursor, which depend on earlier rows.
  const needsEarlierRows = [cdx.query.collapse, cdx.query.cursor, cdx.maxRows].some((given) => given !== undefined);
  const isBackwards = !needsEarlierRows && !cdx.query.stage?.hasMemory;
  const query = isBackwards
    ? { ...cdx.query, reverse: !cdx.query.reverse, limit: count }
    : { ...cdx.query, limit: cdx.maxRows };
  for await (const batch of batchesOf(run(context, { ...cdx, query }).nextLines)) {
    for (const line of batch) lines.push(line.detached());
    if (lines.length > 2 * count) lines = lines.slice(-count);
  }
  const pieces = [
    lines.length > 0 ? format.rows(isBackwards ? lines.reverse() : lines.slice(-count)) : '',
    await format.end!(async () => undefined, false),
  ];
  return respond(context, format.type, () => pieces.shift());
}

/** The limit, which is negative for the last rows. `last` and `fastLatest` are other ways to ask for those. */
function limitOf(context: RequestContext, { url, query }: CdxQuery): number | undefined {
  const limit = integerParameter(context, 'limit', -context.maxResults) || undefined;
  if (isSet(context, 'last')) return -1;
  // Together with `closest`, `fastLatest` is only a hint on where to start reading.
  if (!isSet(context, 'fastLatest') || query.closest !== undefined) return limit;
  if (targetOf(url, query).match !== 'exact') throw badRequest('fastLatest needs an exact URL');
  return -Math.min(Math.abs(limit ?? 1), context.maxResults);
}

/** The Wayback Machine's CDX API. */
export async function waybackApi(context: RequestContext): Promise<Answer> {
  const cdx = readQuery(context, WAYBACK_PARAMETERS);
  const counters = counterColumns(context);
  const format = formatOf(context, fieldsOf(context, counters));
  const limit = limitOf(context, cdx);
  const isFromEnd = limit !== undefined && limit < 0;
  if (cdx.query.closest !== undefined && (isFromEnd || cdx.query.reverse))
    throw badRequest('closest does not go with sort=reverse, last or a negative limit; for earlier captures use to');
  // For the Wayback Machine, a limit of -1 means the latest capture, whatever the sort order.
  if (limit === -1) cdx.query.reverse = false;
  await addSelection(cdx, counters);

  const paging = await applyPaging(context, cdx);
  if (paging?.countsPages) return new Response(`${paging.pages}\n`, { headers: { 'content-type': 'text/plain' } });
  const offset = integerParameter(context, 'offset') ?? 0;
  await skipRows(context, cdx, offset);
  if (cdx.maxRows !== undefined) cdx.maxRows = Math.max(0, cdx.maxRows - offset);

  if (isFromEnd) return lastRows(context, cdx, -limit, format);
  cdx.query.limit = limit;
  return answer(context, cdx, format);
}

/** The Internet Archive's availability API: the good capture that is closest to a time, or the latest. */
export async function availability(context: RequestContext): Promise<Response> {
  const { parameters, lease, signal } = context;
  const url = parameters.get('url');
  const timestamp = parameters.get('timestamp') || undefined;
  if (!url) throw badRequest('The "url" param is required');
  const chooser = new CaptureChooser(lease.index, { closest: timestamp, reverse: true, signal }, lease.retriever);
  const capture = await chooser.good(url);
  const closest = capture && {
    status: String(capture.status ?? 200),
    available: true,
    url: viewUrl(context, capture),
    timestamp: capture.timestamp.slice(0, 14),
  };
  return Response.json({ url, archived_snapshots: { closest }, timestamp });
}
