import { ParsedRecord } from '../archive/parsed-record.js';
import type { Capture } from '../cdx/capture.js';
import { parseCdxj } from '../cdx/cdxj.js';
import { encodeUtf8 } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import { HeaderBlock } from '../http/header-block.js';
import { CaptureBuilder, type CaptureOptions } from './capture-builder.js';

/** A first line and header fields, as warcio holds them. */
export interface WarcioHeaders {
  readonly statusline: string;
  readonly headers: Iterable<[string, string]>;
}

/** What is used of a warcio `WARCRecord`. */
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
  /** The request that the record answers, for `postAppend` and request fields. Its payload must have been read. */
  readonly request?: WarcioRecord;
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

export function captureOfWarcioRecord(
  warcioRecord: WarcioRecord,
  options: RecordOptions,
  runtime: Runtime,
): Capture | undefined {
  const { offset, length, filename, request } = options;
  const builder = new CaptureBuilder(options);
  const record = toParsedRecord(warcioRecord);
  record.offset = offset;
  record.length = length;
  if (!builder.wants(record)) return undefined;
  const fault = builder.faultOf(record);
  if (fault !== undefined) throw new SurtkitError('damaged', fault, { file: filename, offset });
  if (record.body && builder.needsOf(record).sha1) {
    const hasher = runtime.createHasher('sha1');
    hasher.update(record.body);
    record.sha1 = hasher.digest();
  }
  const capture = builder.captureOf(record, { filename, partner: request && toParsedRecord(request) });
  return parseCdxj(builder.lineOf(capture, undefined));
}
