import { isChunked, Dechunker } from '../http/chunked.js';
import { CONTENT_LENGTH, CONTENT_TYPE, decodeHeader, headerName } from '../http/header-block.js';
import type { ArchiveRecord } from '../archive/parsed-record.js';
import { toBase32 } from '../core/digest.js';
import { encodeBody } from '../url/request.js';

export const PAYLOAD_DIGEST = headerName('WARC-Payload-Digest');

/** What cdxj-indexer reads of a body whose length is not stated. */
const UNSTATED_BODY_LENGTH = 8192;
const MEDIA_TYPE = /^[^;\s]*/;

export function mimeOf(record: ArchiveRecord): string | undefined {
  if (record.type === 'revisit') return 'warc/revisit';
  const head = record.type === 'response' || record.type === 'request' ? record.http : record.head;
  const value = head?.raw(CONTENT_TYPE);
  return value && decodeHeader(MEDIA_TYPE.exec(value)![0]);
}

export function digestOf(record: ArchiveRecord): string | undefined {
  return record.head.get(PAYLOAD_DIGEST) || (record.sha1 && `sha1:${toBase32(record.sha1)}`);
}

/** A request's body as the query arguments that stand for it. */
export function requestBodyOf({ http, body = Buffer.alloc(0) }: ArchiveRecord): string {
  const data = isChunked(http) ? Buffer.concat(new Dechunker().push(body, true)) : body;
  const stated = http?.raw(CONTENT_LENGTH) ?? '';
  const length = /^\d+$/.test(stated) ? Number(stated) : UNSTATED_BODY_LENGTH;
  return encodeBody(data.toString('latin1', 0, Math.min(length, data.length)), http?.raw(CONTENT_TYPE) ?? '');
}

/** Reads a field from a record, or from the request that belongs to it. */
export type FieldReader = (record: ArchiveRecord, request: ArchiveRecord | undefined) => string | undefined;

/** cdxj-indexer's long names, and the names under which it writes them. */
const SHORT_NAMES = new Map([
  ['warc-target-uri', 'url'],
  ['http:status', 'status'],
  ['warc-payload-digest', 'digest'],
  ['req.http:referer', 'referrer'],
  ['req.http:method', 'method'],
  ['record-digest', 'recordDigest'],
]);

export const shortName = (field: string): string => SHORT_NAMES.get(field) ?? field;

export const isOfRequest = (field: string): boolean => /^(?:referrer$|method$|req\.http:)/.test(field);

export function fieldReader(field: string): FieldReader {
  if (field === 'method') return (_, request) => request?.method;
  const [, scope, header] = /^(req\.http:|http:|)(.*)$/s.exec(field === 'referrer' ? 'req.http:referer' : field)!;
  const name = headerName(header);
  if (scope === 'req.http:') return (_, request) => request?.http?.get(name);
  return scope === 'http:' ? (record) => record.http?.get(name) : (record) => record.head.get(name);
}
