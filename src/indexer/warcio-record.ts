import { sha1 } from '@noble/hashes/legacy.js';
import { ParsedRecord } from '../archive/parsed-record.js';
import type { Capture } from '../cdx/capture.js';
import { parseCdxj } from '../cdx/cdxj.js';
import { hasEmptyDigest } from '../cdx/empty-digest.js';
import { encodeUtf8 } from '../core/byte-string.js';
import { NO_BYTES } from '../core/bytes.js';
import { requireInteger, SurtkitError } from '../core/errors.js';
import {
  BODY,
  checkArgument,
  checkOptions,
  isObject,
  NUMBER,
  TEXT,
  type Kind,
  type OptionTable,
} from '../core/options.js';
import { HeaderBlock } from '../http/header-block.js';
import { hasKeyedBody } from '../url/request.js';
import { toASCII } from '../url/uts46-tables.js';
import { provideUts46 } from '../url/uts46.js';
import { CaptureBuilder, type CaptureOptions } from './capture-builder.js';
import { CAPTURE_OPTIONS } from './option-tables.js';

// UTS 46 is loaded up front, so that `captureOfRecord` can make keys synchronously in any dialect.
provideUts46(toASCII);

/** A first line and header fields, as warcio holds them. */
export interface WarcioHeaders {
  readonly statusline: string;
  readonly headers: Iterable<[string, string]>;
}

/** The parts of a warcio `WARCRecord` that are used here. */
export interface WarcioRecord {
  readonly warcHeaders: WarcioHeaders;
  readonly httpHeaders?: WarcioHeaders | null;
  readonly payload?: Uint8Array | null;
}

/** Options of {@link captureOfRecord}. */
export interface RecordOptions extends CaptureOptions {
  /** Where the record was written, and its size as stored. */
  readonly offset: number;
  readonly length: number;
  readonly filename: string;
  /** The request that the record answers, for `postAppend` and request fields. */
  readonly request?: WarcioRecord;
  /** The body of that request. `postAppend` needs it, unless it is empty or the request still holds its payload. */
  readonly requestBody?: string | Uint8Array;
}

const WARCIO_RECORD: Kind = {
  description: 'a warcio WARCRecord',
  accepts: (value) => isObject(value) && 'warcHeaders' in value,
};

const RECORD_OPTIONS: OptionTable<RecordOptions> = {
  ...CAPTURE_OPTIONS,
  offset: NUMBER,
  length: NUMBER,
  filename: TEXT,
  request: WARCIO_RECORD,
  requestBody: BODY,
};

function checkRecordOptions(options: RecordOptions): void {
  checkOptions(options, RECORD_OPTIONS);
  for (const name of ['offset', 'length', 'filename'] as const)
    checkArgument(name, options[name], RECORD_OPTIONS[name]);
  requireInteger('offset', options.offset, 0);
  requireInteger('length', options.length, 0);
}

function toHeaderBlock({ statusline, headers }: WarcioHeaders): HeaderBlock {
  const lines = [statusline, ...Array.from(headers, ([name, value]) => `${name}: ${value}`)];
  return new HeaderBlock(encodeUtf8(lines.map((line) => `${line.replace(/[\r\n]/g, ' ')}\n`).join('')));
}

function toParsedRecord({ warcHeaders, httpHeaders, payload }: WarcioRecord): ParsedRecord {
  const headers = toHeaderBlock(warcHeaders);
  const record = new ParsedRecord(
    'warc',
    headers,
    headers.raw('warc-type')?.toLowerCase() ?? '',
    0,
    payload?.length ?? 0,
  );
  record.http = httpHeaders ? toHeaderBlock(httpHeaders) : undefined;
  record.payloadStart = 0;
  record.body = payload ?? undefined;
  return record;
}

/** Parses the request, with its body if the key needs it. warcio drops a body once it has streamed it to an archive. */
function requestOf(request: WarcioRecord, options: RecordOptions): ParsedRecord {
  const { requestBody, postAppend, filename, offset } = options;
  const withoutBody = toParsedRecord({ ...request, payload: NO_BYTES });
  const isEmpty = hasEmptyDigest({ digest: withoutBody.headers.get('warc-payload-digest') });
  if (isEmpty || !postAppend || !hasKeyedBody(withoutBody.method ?? '')) return withoutBody;
  const payload =
    typeof requestBody === 'string' ? new TextEncoder().encode(requestBody) : (requestBody ?? request.payload);
  if (payload) return toParsedRecord({ ...request, payload });
  const reason = "the key needs the request's body, which warcio no longer holds; give it as `requestBody`";
  throw new SurtkitError('bad-option', reason, { file: filename, offset, option: 'requestBody' });
}

/**
 * The capture of a warcio `WARCRecord`, so that a crawler can index while it writes. Call it after serializing, which
 * adds the digest. It gives `undefined` for a type of record that is not indexed.
 */
export function captureOfRecord(warcioRecord: WarcioRecord, options: RecordOptions): Capture | undefined {
  checkArgument('the record', warcioRecord, WARCIO_RECORD);
  checkRecordOptions(options);
  const { offset, length, filename, request } = options;
  const builder = new CaptureBuilder(options);
  const record = toParsedRecord(warcioRecord);
  record.offset = offset;
  record.length = length;
  if (!builder.wants(record)) return undefined;
  const fault = builder.faultOf(record);
  if (fault !== undefined) throw new SurtkitError('damaged', fault, { file: filename, offset });
  if (record.body && builder.needsOf(record).sha1) record.sha1 = sha1(record.body);
  const partner = request && requestOf(request, options);
  const capture = builder.captureOf(record, { filename, partner });
  return parseCdxj(builder.lineOf(capture, undefined));
}
