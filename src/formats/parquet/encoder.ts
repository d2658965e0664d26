import { blankCapture, NUMBER_FIELDS, type Capture } from '../../cdx/capture.js';
import { findEither } from '../rows/find-byte.js';
import {
  DIGEST,
  FILENAME,
  FIRST_EXTRA,
  KEY,
  LENGTH,
  MIME,
  OFFSET,
  STATUS,
  TIMESTAMP,
  URL_FIELD,
  viewOf,
  type LineFields,
} from '../rows/line-fields.js';
import type { EncodedRows, RowEncoder } from '../rows/table.js';
import { DictionaryColumn, PlainColumn } from './column-chunks.js';
import { COLUMN_TYPES, COLUMNS, CRAWL_PATH, hasSha1Label, toRow, type Row } from './columns.js';
import { FIELD_OF_COLUMN, SHA1_LABEL } from './fields.js';
import { packColumns } from './row-group.js';
import type { HostColumns } from './url-columns.js';

const HASH = 0x23;
const SLASH = 0x2f;
const COLON = 0x3a;
const QUESTION_MARK = 0x3f;
const SHA1_BYTES = viewOf(Buffer.from(SHA1_LABEL));
const KEPT_MIMES = 16;
const SHORTEST_CRAWL_PATH = 'crawl-data/a/segments/b/c/'.length;

/** The start of a URL that decides all the columns of `ORIGIN_COLUMNS`. */
const WEB_ORIGIN = /^https?:\/\/[^/?#]+/i;
const ORIGIN_COLUMNS = Object.keys(COLUMNS).filter((name) => /^url_(?:host_|protocol|port)/.test(name));
const COLUMN_OF_FIELD = new Map(Object.entries(FIELD_OF_COLUMN).map(([column, field]) => [field, column]));

const monthStarts = new Map<number, number>();

/** The start of a month in milliseconds. `months` counts from year 0. It is cached, since `Date.UTC` is slow. */
function startOfMonth(months: number): number {
  const known = monthStarts.get(months);
  if (known !== undefined) return known;
  const start = Date.UTC(Math.floor(months / 12), months % 12);
  monthStarts.set(months, start);
  return start;
}

/** The time of a line in milliseconds, or `NaN` if its timestamp may not be a valid date. */
function timeOf(line: LineFields): number {
  const at = line.starts[TIMESTAMP];
  const year = line.number(at, at + 4);
  const month = line.number(at + 4, at + 6);
  const day = line.number(at + 6, at + 8);
  const hour = line.number(at + 8, at + 10);
  const minute = line.number(at + 10, at + 12);
  const second = line.number(at + 12, at + 14);
  if (year < 1000 || month < 1 || month > 12 || day < 1 || hour > 23 || minute > 59 || second > 59) return NaN;
  const months = year * 12 + month - 1;
  const time = startOfMonth(months) + ((((day - 1) * 24 + hour) * 60 + minute) * 60 + second) * 1000;
  return day <= 28 || time < startOfMonth(months + 1) ? time : NaN;
}

function startsWith(view: DataView, start: number, end: number, prefix: DataView): boolean {
  const length = prefix.byteLength;
  if (end - start < length) return false;
  let at = 0;
  while (at + 4 <= length && view.getInt32(start + at, true) === prefix.getInt32(at, true)) at += 4;
  while (at < length && view.getUint8(start + at) === prefix.getUint8(at)) at++;
  return at === length;
}

/** A URL's scheme, host and port as they are written, and a row with only the columns that derive from them. */
interface WrittenOrigin {
  readonly bytes: DataView;
  readonly row: Row;
}

/** Makes one row group of Common Crawl's table. */
export class ParquetEncoder implements RowEncoder {
  readonly #plain;
  readonly #columns: Record<string, PlainColumn | DictionaryColumn>;
  readonly #hosts = new Map<string, HostColumns>();
  readonly #origins = new Map<string, WrittenOrigin>();
  readonly #mimes: { bytes: DataView; text: string }[] = [];
  readonly #dropped = new Set<string>();
  #rows = 0;
  /** The URL origin of all rows from `#originStart` on. Its columns are written in one run when the origin changes. */
  #origin: WrittenOrigin | undefined;
  #originStart = 0;
  #hasLabelledDigests = false;
  #hasBareDigests = false;

  constructor(size: number) {
    const text = (share: number): PlainColumn => new PlainColumn('BYTE_ARRAY', Math.ceil(size * share));
    const number = (): PlainColumn => new PlainColumn('INT64', Math.ceil(size / 24));
    this.#plain = {
      url_surtkey: text(0.25),
      url: text(0.3),
      url_path: text(0.15),
      url_query: text(0.05),
      fetch_time: number(),
      fetch_redirect: text(0),
      content_digest: text(0.15),
      warc_filename: text(0.15),
      warc_record_offset: number(),
      warc_record_length: number(),
    };
    const repeating = Object.entries(COLUMNS).map(
      ([name, [type]]) => [name, new DictionaryColumn(COLUMN_TYPES[type].type)] as const,
    );
    this.#columns = Object.fromEntries<PlainColumn | DictionaryColumn>([...repeating, ...Object.entries(this.#plain)]);
  }

  addLine(line: LineFields): boolean {
    const { view, starts, ends } = line;
    const time = timeOf(line);
    const status = line.has(STATUS) ? line.number(starts[STATUS], ends[STATUS]) : 0;
    if (Number.isNaN(time) || status >= 0x8000 || !this.#enterOrigin(line)) return false;
    const plain = this.#plain;
    const row = this.#rows++;
    plain.url_surtkey.addBytes(row, view, starts[KEY], ends[KEY]);
    plain.fetch_time.add(row, time);
    this.#addUrl(row, line);
    if (line.has(STATUS)) this.#columns.fetch_status.add(row, status);
    if (line.has(MIME)) this.#columns.content_mime_type.add(row, this.#mimeOf(line));
    if (line.has(DIGEST)) this.#addDigest(row, line);
    if (line.has(FILENAME)) this.#addFilename(row, line);
    if (line.has(OFFSET)) plain.warc_record_offset.add(row, line.number(starts[OFFSET], ends[OFFSET]));
    if (line.has(LENGTH)) plain.warc_record_length.add(row, line.number(starts[LENGTH], ends[LENGTH]));
    for (let field = FIRST_EXTRA; field < line.count; field++) {
      const name = line.name(field);
      const column = COLUMN_OF_FIELD.get(name);
      if (column === undefined) this.#dropped.add(name);
      else this.#columns[column].add(row, line.text(field));
    }
    return true;
  }

  /** Makes the origin of a line's URL the current one. Returns false unless it is an ordinary HTTP or HTTPS origin. */
  #enterOrigin(line: LineFields): boolean {
    const start = line.starts[URL_FIELD];
    const current = this.#origin?.bytes;
    const goesOn = current && startsWith(line.urlView, start, line.ends[URL_FIELD] - 1, current);
    if (goesOn && line.urlView.getUint8(start + current.byteLength) === SLASH) return true;
    const written = WEB_ORIGIN.exec(line.text(URL_FIELD))?.[0];
    if (written === undefined) return false;
    const origin = this.#origins.get(written) ?? {
      bytes: viewOf(Buffer.from(written)),
      row: toRow({ ...blankCapture('', '2000'), url: written }, this.#hosts),
    };
    if (origin.row.url.path !== '') return false;
    this.#origins.set(written, origin);
    this.#endOrigin();
    this.#origin = origin;
    this.#originStart = this.#rows;
    return true;
  }

  #endOrigin(): void {
    if (!this.#origin) return;
    for (const name of ORIGIN_COLUMNS) {
      const value = COLUMNS[name][1](this.#origin.row);
      if (value !== undefined) this.#columns[name].add(this.#originStart, value, this.#rows - this.#originStart);
    }
    this.#origin = undefined;
  }

  /** The line's media type. Most lines have one of a few, and finding it in a cache costs less than making a string. */
  #mimeOf(line: LineFields): string {
    const start = line.starts[MIME];
    const end = line.ends[MIME];
    for (const { bytes, text } of this.#mimes) {
      if (text.length === end - start && startsWith(line.view, start, end, bytes)) return text;
    }
    const text = line.text(MIME);
    if (this.#mimes.length < KEPT_MIMES) this.#mimes.push({ bytes: viewOf(Buffer.from(text)), text });
    return text;
  }

  #addUrl(row: number, { urlView: view, starts, ends }: LineFields): void {
    const end = ends[URL_FIELD];
    const pathStart = starts[URL_FIELD] + this.#origin!.bytes.byteLength;
    const pathEnd = findEither(view, pathStart, end, QUESTION_MARK, HASH);
    this.#plain.url.addBytes(row, view, starts[URL_FIELD], end);
    this.#plain.url_path.addBytes(row, view, pathStart, pathEnd);
    if (pathEnd === end || view.getUint8(pathEnd) !== QUESTION_MARK) return;
    this.#plain.url_query.addBytes(row, view, pathEnd + 1, findEither(view, pathEnd, end, HASH, HASH));
  }

  #addDigest(row: number, { view, starts, ends }: LineFields): void {
    const start = starts[DIGEST];
    const end = ends[DIGEST];
    const afterLabel = startsWith(view, start, end, SHA1_BYTES) ? start + SHA1_LABEL.length : start;
    const hasOtherLabel = findEither(view, afterLabel, end, COLON, COLON) < end;
    this.#plain.content_digest.addBytes(row, view, hasOtherLabel ? start : afterLabel, end);
    if (hasOtherLabel) return;
    if (afterLabel > start) this.#hasLabelledDigests = true;
    else this.#hasBareDigests = true;
  }

  #addFilename(row: number, line: LineFields): void {
    this.#plain.warc_filename.addBytes(row, line.view, line.starts[FILENAME], line.ends[FILENAME]);
    if (line.ends[FILENAME] - line.starts[FILENAME] < SHORTEST_CRAWL_PATH) return;
    const path = CRAWL_PATH.exec(line.text(FILENAME));
    if (!path) return;
    this.#columns.crawl.add(row, path[1]);
    this.#columns.warc_segment.add(row, path[2]);
    this.#columns.subset.add(row, path[3]);
  }

  addCapture(capture: Capture): void {
    this.#endOrigin();
    for (const name in capture.extra)
      if (!COLUMN_OF_FIELD.has(name) || NUMBER_FIELDS.has(name)) this.#dropped.add(name);
    const row = toRow(capture, this.#hosts);
    if (row.time === undefined) this.#dropped.add('timestamps that are no dates');
    for (const name in COLUMNS) {
      const value = COLUMNS[name][1](row);
      if (value !== undefined) this.#columns[name].add(this.#rows, value);
    }
    this.#rows++;
    if (capture.digest === undefined) return;
    this.#hasLabelledDigests ||= hasSha1Label(capture.digest);
    this.#hasBareDigests ||= !capture.digest.includes(':');
  }

  finish(): EncodedRows {
    this.#endOrigin();
    const { buffer, layouts } = packColumns(this.#rows, Object.values(this.#columns));
    const layout = {
      rows: this.#rows,
      columns: layouts,
      dropped: [...this.#dropped],
      hasLabelledDigests: this.#hasLabelledDigests,
      hasBareDigests: this.#hasBareDigests,
    };
    return { buffer, size: buffer.byteLength, layout };
  }
}
