import { fieldNames, fieldText } from '../../cdx/capture.js';
import { toJson } from '../../cdx/cdxj.js';
import { IndexLine, unpackaged } from '../../cdx/line.js';
import type { Block } from '../../cdx/zipnum-summary.js';
import { decodeUtf8, encodeUtf8 } from '../../core/byte-string.js';
import { toDate } from '../../core/timestamp.js';
import type { Judge } from '../../lookup/access/rule-set.js';
import { compileCollapse } from '../../lookup/filters.js';
import type { Filter } from '../../lookup/query.js';
import { filterScan } from '../../lookup/scan.js';
import { escapeBlanks } from '../../url/percent.js';
import { badRequest, integerParameter, isSet, safeUrl, type Answer, type RequestContext } from '../request-context.js';
import { answer, readQuery, type CdxQuery, type RowFormat } from './cdx-query.js';
import { collapseBackwards } from './collapse-time.js';
import { applyPaging } from './paging.js';
import { PYWB_PARAMETERS } from './parameters.js';
import { PackageOffsets, requestInAlt, splitAltUrl } from './pywb-replay.js';

const ORIGINAL_FIELDS = ['orig.length', 'orig.offset', 'orig.filename'];

/** Reads `field:part`, `=field:value` and `~field:regex`, which is anchored at the start. No field means the line. */
function parseFilter(text: string): Filter {
  const [, not, sign, field, value] = /^(!?)([=~]?)(?:([\w.-]+):)?(.*)$/s.exec(text)!;
  const negate = not !== '';
  if (sign === '~') return { field, operator: 'regex', value: `^(?:${value})`, negate };
  return { field, operator: sign ? 'equals' : 'contains', value, negate };
}

/** pywb applies `collapseTime` in the order of the index, and sorts what is left. */
function addSelection({ query, filters, collapse, collapseTime }: CdxQuery): void {
  if (filters.length > 0) query.filter = filters.map(parseFilter);
  if (collapse.length > 0) query.collapse = collapse;
  if (collapseTime === undefined) return;
  const rule = `timestamp:${collapseTime},status`;
  if (query.closest !== undefined)
    query.stage = { hasMemory: true, apply: (scan) => filterScan(scan, compileCollapse(rule)) };
  else if (query.reverse) query.stage = { hasMemory: false, apply: (scan) => collapseBackwards(scan, rule) };
  else query.collapse = [...collapse, rule];
}

/** pywb shows every column of a classic line, even an empty one. */
const legendOf = ({ isCdxj, origin }: IndexLine): readonly string[] | undefined => (isCdxj ? undefined : origin.legend);
const namesOf = (line: IndexLine): readonly string[] =>
  legendOf(line) ?? ['urlkey', 'timestamp', ...fieldNames(line.capture)];

function toObject(line: IndexLine, names: readonly string[]): string {
  const members = names.flatMap((name) => {
    const text = fieldText(line.capture, name) ?? (legendOf(line)?.includes(name) ? '-' : undefined);
    return text === undefined ? [] : [`${toJson(name)}: ${toJson(text)}`];
  });
  return `{${members.join(', ')}}`;
}

type Writer = (line: IndexLine, fields: readonly string[] | undefined) => string;

const writeCdxj: Writer = (line, fields) => {
  if (!fields && line.isCdxj) return line.text;
  const names = (fields ?? namesOf(line)).filter((name) => name !== 'urlkey' && name !== 'timestamp');
  return `${line.position} ${toObject(line, names)}`;
};

const writeJson: Writer = (line, fields) => toObject(line, fields ?? namesOf(line));

const writeText: Writer = (line, fields) => {
  const cells = (fields ?? namesOf(line)).map((name) => escapeBlanks(fieldText(line.capture, name) || '-'));
  return encodeUtf8(cells.join(' '));
};

const writeLink: Writer = ({ capture }) =>
  `<${safeUrl(capture.url)}>; rel="memento"; datetime="${toDate(capture.timestamp).toUTCString()}"`;

const OUTPUTS = new Map<string, [type: string, write: Writer]>([
  ['cdxj', ['text/x-cdxj', writeCdxj]],
  ['json', ['text/x-ndjson', writeJson]],
  ['text', ['text/plain', writeText]],
  ['link', ['application/link-format', writeLink]],
]);

function describeBlock({ text, position, part, offset, length }: Block, isJson: boolean): string {
  const lineno = Number(text.split('\t')[4]) || undefined;
  return `${isJson ? JSON.stringify({ urlkey: decodeUtf8(position), part, offset, length, lineno }) : decodeUtf8(text)}\n`;
}

/** The link format (RFC 6690) has a comma after every row but the last. */
function commaSeparated(type: string, rowOf: (line: IndexLine) => string): RowFormat {
  let count = 0;
  return {
    type,
    rows: (lines) => lines.map((line) => `${count++ === 0 ? '' : ',\n'}${rowOf(line)}`).join(''),
    end: async () => (count === 0 ? '' : '\n'),
  };
}

/** Adds `access: block` to a line. A pywb that uses this server as its index then refuses to replay the capture. */
const markedAsBlocked = ({ capture, origin }: IndexLine): IndexLine =>
  IndexLine.of({ ...capture, extra: { ...capture.extra, access: 'block' } }, origin);

function rowWriter(
  cdx: CdxQuery,
  write: Writer,
  parameters: URLSearchParams,
  judge: Judge | undefined,
): (line: IndexLine) => string {
  const fields = (parameters.get('fields') || parameters.get('fl') || undefined)?.split(',');
  return (stored) => {
    const line = unpackaged(judge?.decideLine(stored) === 'block' ? markedAsBlocked(stored) : stored);
    if (!cdx.query.resolveRevisits) return write(line, fields);
    const { capture } = line;
    capture.extra = { ...Object.fromEntries(ORIGINAL_FIELDS.map((name) => [name, '-'])), ...capture.extra };
    return write(line, fields ?? [...new Set([...namesOf(line), ...ORIGINAL_FIELDS])]);
  };
}

/** pywb's CDX API, without its fuzzy retry. */
export async function pywbApi(given: RequestContext, queryString: string): Promise<Answer> {
  const isForReplay = given.parameters.has('alt');
  const { context, alt } = splitAltUrl(given, queryString);
  const { parameters } = context;
  const cdx = readQuery(context, PYWB_PARAMETERS);
  if (alt !== '') Object.assign(cdx.query, await requestInAlt(context, cdx.url, alt));
  addSelection(cdx);
  const output = parameters.get('output') || 'cdxj';
  if (!OUTPUTS.has(output)) throw badRequest(`output=${output} not supported`);
  const [type, write] = OUTPUTS.get(output)!;
  const limit = integerParameter(context, 'limit', -Infinity);
  cdx.query.limit = limit ? Math.max(0, limit) : undefined;

  const paging = await applyPaging(context, cdx);
  const reply = (body: string): Response =>
    new Response(body, { headers: { 'content-type': type, 'x-content-type-options': 'nosniff' } });
  if (paging?.countsPages)
    return reply(`{"pages": ${paging.pages}, "pageSize": ${paging.pageSize}, "blocks": ${paging.blocks}}`);
  if (paging && paging.page > 0 && paging.page >= paging.pages) {
    throw badRequest(`Page ${paging.page} invalid: First Page is 0, Last Page is ${paging.pages - 1}`);
  }
  if (paging && isSet(context, 'showPagedIndex'))
    return reply(paging.shown.map((block) => describeBlock(block, output === 'json')).join(''));

  const { guard } = context.lease.index;
  const judge = guard && (await guard.judge());
  const rowOf = rowWriter(cdx, write, parameters, judge);
  if (output === 'link') return answer(context, cdx, commaSeparated(type, rowOf));
  const rows = (lines: IndexLine[]): string => lines.reduce((text, line) => `${text}${rowOf(line)}\n`, '');
  const translate = isForReplay ? new PackageOffsets(context.lease.finder).translate : undefined;
  return answer(context, cdx, { type, rows, translate });
}
