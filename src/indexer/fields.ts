import type { ParsedRecord } from '../archive/parsed-record.js';
import { fromBytes, type ByteString } from '../core/byte-string.js';
import { REVISIT_TYPE } from '../cdx/capture.js';
import { NO_BYTES } from '../core/bytes.js';
import { toBase32 } from '../core/digest.js';
import { claimsChunks, dechunkBytes } from '../http/chunked.js';
import { decodeHeader } from '../http/header-block.js';
import { encodeBody } from '../url/request.js';

/** cdxj-indexer reads this much of a body whose length is not stated. */
const UNSTATED_BODY_LENGTH = 8192;
const MEDIA_TYPE = /^[^;\s]*/;

export const mediaTypeOf = (contentType: ByteString): string => decodeHeader(MEDIA_TYPE.exec(contentType)![0]);

export const sha1Digest = (hash: Uint8Array): string => `sha1:${toBase32(hash)}`;

export function mimeOf(record: ParsedRecord): string | undefined {
  if (record.type === 'revisit') return REVISIT_TYPE;
  const headers = record.type === 'response' || record.type === 'request' ? record.http : record.headers;
  const value = headers?.raw('content-type');
  return value && mediaTypeOf(value);
}

export function digestOf(record: ParsedRecord): string | undefined {
  return record.headers.get('warc-payload-digest') || (record.sha1 && sha1Digest(record.sha1));
}

/** Encodes a request's body as the query arguments that are appended to its key. */
export function requestBodyOf({ http, body = NO_BYTES, payloadStart, blockEnd }: ParsedRecord): string {
  const isCut = body.length < blockEnd - payloadStart;
  const data = claimsChunks(http) ? dechunkBytes(body, isCut) : body;
  const stated = http?.raw('content-length') ?? '';
  const length = /^\d+$/.test(stated) ? Number(stated) : UNSTATED_BODY_LENGTH;
  return encodeBody(fromBytes(data.subarray(0, length)), http?.raw('content-type') ?? '');
}

/** Reads a field from a record, or from the request that belongs to it. */
export type FieldReader = (record: ParsedRecord, request: ParsedRecord | undefined) => string | undefined;

/** cdxj-indexer's long names for fields, and the names under which it writes them. */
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
  if (field === 'referrer') return (_, request) => request?.http?.get('referer');
  if (field.startsWith('req.http:')) return (_, request) => request?.http?.get(field.slice('req.http:'.length));
  if (field.startsWith('http:')) return (record) => record.http?.get(field.slice('http:'.length));
  return (record) => record.headers.get(field);
}
