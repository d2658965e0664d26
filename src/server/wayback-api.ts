import { fieldText, type Capture } from '../cdx/capture.js';
import { withoutAlgorithm } from '../cdx/digest.js';
import type { IndexLine } from '../cdx/line.js';
import { bestCapture } from '../collection/best-capture.js';
import { fieldName } from '../lookup/filters.js';
import type { Filter } from '../lookup/query.js';
import { batchesOf } from '../lookup/scan.js';
import { encodeUtf8 } from '../url/byte-string.js';
import { escapeBlanks } from '../url/percent.js';
import { answer, applyPaging, readQuery, run, toFilter, type CdxQuery, type RowFormat } from './cdx-query.js';
import { badRequest, integerParameter, isSet, respond, viewUrl, type Exchange } from './exchange.js';

const DEFAULT_FIELDS = ['urlkey', 'timestamp', 'original', 'mimetype', 'statuscode', 'digest', 'length'];

/** `field:regex`, which must match the whole value, and `~field:part`. Values are as this API shows them. */
function parseFilter(text: string): Filter {
  const [, signs, rest] = /^([!~]{0,2})(.*)$/s.exec(text)!;
  const negate = signs.includes('!');
  if (signs.includes('~')) return toFilter(rest, 'contains', negate);
  return toFilter(
    rest,
    'regex',
    negate,
    (value) => `^${rest.startsWith('digest:') ? '(?:.*:)?' : ''}(?:${value})$${value === '-' ? '|^$' : ''}`,
  );
}

function cellOf(capture: Capture, name: string): string {
  const text = fieldText(capture, fieldName(name)) || '-';
  return name === 'digest' ? withoutAlgorithm(text) : text;
}

function formatOf(exchange: Exchange): RowFormat {
  const { parameters } = exchange;
  const fields = parameters.get('fl') ? parameters.get('fl')!.split(',') : DEFAULT_FIELDS;
  const cellsOf = ({ capture }: IndexLine): string[] => fields.map((name) => cellOf(capture, name));
  const keyOf = async (cursor: () => Promise<string | undefined>, isCut: boolean): Promise<string | undefined> =>
    isCut || isSet(exchange, 'showResumeKey') ? cursor() : undefined;
  if (parameters.get('output') !== 'json') {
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
    end: (cursor, isCut) =>
      keyOf(cursor, isCut).then((key) => (opening ? '[]\n' : key ? `,\n[],\n["${key}"]]\n` : ']\n')),
  };
}

/** A negative limit asks for the last rows, in their usual order. */
async function lastRows(exchange: Exchange, cdx: CdxQuery, count: number, format: RowFormat): Promise<Response> {
  let lines: IndexLine[] = [];
  // Collapsing keeps the first of a run, which cannot be known from its end.
  const isBackwards = (cdx.query.collapse ?? cdx.query.closest ?? cdx.query.cursor) === undefined;
  const query = isBackwards ? { ...cdx.query, reverse: !cdx.query.reverse, limit: count } : cdx.query;
  for await (const batch of batchesOf(run(exchange, { ...cdx, query }).nextLines)) {
    for (const line of batch) lines.push(line.detached());
    if (lines.length > 2 * count) lines = lines.slice(-count);
  }
  const pieces = [
    lines.length > 0 ? format.rows(isBackwards ? lines.reverse() : lines.slice(-count)) : '',
    await format.end!(async () => undefined, false),
  ];
  return respond(exchange, format.type, async () => pieces.shift());
}

/** The Wayback Machine's CDX API. */
export async function waybackApi(exchange: Exchange): Promise<Response> {
  const cdx = readQuery(exchange, parseFilter);
  const format = formatOf(exchange);
  const paging = await applyPaging(exchange, cdx);
  if (isSet(exchange, 'showNumPages'))
    return new Response(`${paging?.pages ?? 1}\n`, { headers: { 'content-type': 'text/plain' } });
  // An index without blocks is one page.
  if (!paging && integerParameter(exchange, 'page')) cdx.range = { start: '', end: '' };

  const offset = integerParameter(exchange, 'offset');
  if (offset) {
    const skipped = run(exchange, { ...cdx, query: { ...cdx.query, limit: offset } });
    while (await skipped.nextLines());
    cdx.query.cursor = await skipped.nextCursor();
    if (cdx.query.cursor === undefined) cdx.range = { start: '', end: '' };
  }
  const limit = integerParameter(exchange, 'limit', -exchange.maxResults) || undefined;
  if (limit !== undefined && limit < 0) return lastRows(exchange, cdx, -limit, format);
  cdx.query.limit = limit;
  return answer(exchange, cdx, format);
}

/** The Internet Archive's availability API: the good capture that is closest to a time, or the latest. */
export async function availability(exchange: Exchange): Promise<Response> {
  const { parameters, lease, signal } = exchange;
  const [url, timestamp] = [parameters.get('url'), parameters.get('timestamp') || undefined];
  if (!url) throw badRequest('The "url" param is required');
  const capture = await bestCapture(lease.index, url, {
    closest: timestamp,
    reverse: true,
    resolveRevisits: lease.retriever.readReference,
    signal,
  });
  const closest = capture && {
    status: String(capture.status ?? 200),
    available: true,
    url: viewUrl(exchange, capture),
    timestamp: capture.timestamp.slice(0, 14),
  };
  return Response.json({ url, archived_snapshots: { closest }, timestamp });
}
