import { Head } from '../http/header-block.js';
import { ArchiveRecord } from '../archive/parsed-record.js';
import type { Capture } from '../cdx/capture.js';
import { parseCdxj } from '../cdx/cdxj.js';
import { SurtkitError } from '../core/errors.js';
import { encodeUtf8 } from '../core/byte-string.js';
import { Recipe, type CaptureOptions } from './capture-builder.js';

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

function toHead({ statusline, headers }: WarcioHeaders): Head {
  const lines = [statusline, ...Array.from(headers, ([name, value]) => `${name}: ${value}`)];
  return new Head(encodeUtf8(lines.map((line) => `${line.replace(/[\r\n]/g, ' ')}\n`).join('')));
}

function toRecord({ warcHeaders, httpHeaders, payload }: WarcioRecord): ArchiveRecord {
  const head = toHead(warcHeaders);
  const record = new ArchiveRecord('warc', head, /\nwarc-type: (.*)/i.exec(head.text)?.[1].toLowerCase() ?? '', 0, 0);
  record.http = httpHeaders ? toHead(httpHeaders) : undefined;
  record.body = payload ? Buffer.from(payload.buffer, payload.byteOffset, payload.length) : undefined;
  return record;
}

/**
 * The capture of a warcio `WARCRecord`, so that a crawler can index while it writes. Call it after serializing, which
 * adds the digest. It gives `undefined` for a type of record that is not indexed.
 */
export function captureOfRecord(warcioRecord: WarcioRecord, options: RecordOptions): Capture | undefined {
  const { offset, length, filename, request } = options;
  const recipe = new Recipe(options);
  const record = Object.assign(toRecord(warcioRecord), { offset, length });
  if (!recipe.wants(record)) return undefined;
  if (record.body && recipe.needsOf(record).sha1) {
    record.sha1 = process.getBuiltinModule('node:crypto').createHash('sha1').update(record.body).digest();
  }
  const capture = recipe.captureOf(record, request && toRecord(request), filename);
  if (typeof capture === 'string') throw new SurtkitError('damaged', capture, { file: filename, offset });
  return parseCdxj(recipe.lineOf(capture, undefined));
}
