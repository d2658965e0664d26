import type { Hash } from 'node:crypto';
import { parseArcHead } from './arc.js';
import { Head, MAX_HEAD_LENGTH } from '../http/header-block.js';
import { ArchiveRecord } from './parsed-record.js';
import { NO_RECORD, parseWarcHead, WARC_MAGIC, type HeadResult } from './warc.js';

/** What to read of a record besides its head. */
export interface Needs {
  readonly http: boolean;
  readonly sha1: boolean;
  /** How many bytes of the payload to keep. */
  readonly body: number;
}

export type NeedsOf = (record: ArchiveRecord) => Needs;

// All have one shape, which keeps the reader's hot path simple for the compiler.
export const NOTHING: Needs = { http: false, sha1: false, body: 0 };
export const HTTP_HEAD: Needs = { http: true, sha1: false, body: 0 };
export const HEADS_ONLY: NeedsOf = () => HTTP_HEAD;

/** Nearly always enough for both heads. */
const FIRST_LOOK = 1536;
const RESPONSE_LINE = /\s*(?:HTTP|[A-Z]+(?:\/[\d.]+)? +\d{3}\b)/iy;
const REQUEST_LINE = /\s*[A-Z-]+ +\S/iy;
const NOT_BLANK = /[^\r\n \t]|$/;

function parseHead(text: string): HeadResult {
  const start = text.charCodeAt(0) > 0x20 ? 0 : text.search(NOT_BLANK);
  if (text.startsWith(WARC_MAGIC, start)) return parseWarcHead(text, start);
  return WARC_MAGIC.startsWith(text.slice(start, start + WARC_MAGIC.length)) ? 'incomplete' : parseArcHead(text, start);
}

function holdsHttp(record: ArchiveRecord): boolean {
  const { type } = record;
  return (
    (type === 'response' || type === 'revisit' || type === 'request') &&
    record.blockLength > 0 &&
    /^https?:/i.test(record.url)
  );
}

/** Takes the uncompressed bytes of one record in pieces, and keeps only what is needed of them. */
export class RecordParser {
  /** How many bytes were pushed. */
  size = 0;
  /** Set once the record's own head has been read. */
  record: ArchiveRecord | undefined;
  /** Set if the bytes are no record. */
  cause: string | undefined;
  /** Where the payload starts, once both heads have been read. */
  payloadStart = -1;
  readonly #needsOf: NeedsOf;
  #needs = NOTHING;
  #unparsed: Buffer | undefined;
  #hash: Hash | undefined;
  #body: Buffer[] | undefined;

  constructor(needsOf: NeedsOf) {
    this.#needsOf = needsOf;
  }

  /** Whether the rest of the record could be skipped. */
  get isSatisfied(): boolean {
    if (this.payloadStart === -1) return this.cause !== undefined;
    return this.size >= Math.min(this.record!.blockEnd, this.#hash ? Infinity : this.payloadStart + this.#needs.body);
  }

  push(bytes: Buffer, start: number, end: number): void {
    const position = this.size;
    this.size += end - start;
    if (this.payloadStart !== -1) return this.#takePayload(bytes, start, end, position);
    if (this.cause !== undefined) return;
    if (this.#unparsed) {
      bytes = Buffer.concat([this.#unparsed, bytes.subarray(start, end)]);
      [start, end] = [0, bytes.length];
    }
    this.#unparsed = this.#parse(bytes, start, end, false) ? undefined : Buffer.from(bytes.subarray(start, end));
  }

  /** Says that no more bytes will come. */
  finish(): ArchiveRecord | undefined {
    if (this.#unparsed) this.#parse(this.#unparsed, 0, this.#unparsed.length, true);
    if (!this.record) {
      this.cause ??= NO_RECORD.cause;
      return undefined;
    }
    if (this.#hash) this.record.sha1 = this.#hash.digest();
    if (this.#body) this.record.body = Buffer.concat(this.#body);
    this.#hash = this.#unparsed = undefined;
    return this.record;
  }

  /** Returns false if more bytes are needed. */
  #parse(bytes: Buffer, start: number, end: number, isLast: boolean): boolean {
    for (let look = FIRST_LOOK; ; look *= 8) {
      const text = bytes.toString('latin1', start, Math.min(end, start + look));
      const isAll = text.length === end - start;
      if (!this.record && !this.#parseHead(text, isAll && isLast)) return true;
      const payloadStart = this.record ? this.#parseHttp(this.record, text, isAll && isLast) : -1;
      if (payloadStart !== -1) {
        this.#startPayload(payloadStart);
        this.#takePayload(bytes, start, end, 0);
        return true;
      }
      if (isAll) return false;
    }
  }

  /** Returns false if there is no record. */
  #parseHead(text: string, isLast: boolean): boolean {
    const result = parseHead(text);
    const length = result instanceof ArchiveRecord ? result.headLength : text.length;
    if (typeof result === 'object' && 'cause' in result) this.cause = result.cause;
    else if (length > MAX_HEAD_LENGTH) this.cause = 'record head is longer than the limit of 1 MiB';
    else if (result !== 'incomplete') this.#needs = this.#needsOf((this.record = result));
    else if (isLast) this.cause = 'record is cut short in its head';
    return this.cause === undefined;
  }

  /** Returns where the payload starts, or -1 if more bytes are needed. */
  #parseHttp(record: ArchiveRecord, text: string, isLast: boolean): number {
    const { headLength, blockEnd } = record;
    if (!this.#needs.http || !holdsHttp(record)) return headLength;
    const isComplete = isLast || text.length >= Math.min(blockEnd, headLength + MAX_HEAD_LENGTH);
    if (!isComplete && text.length < headLength + 32) return -1;
    const firstLine = record.type === 'request' ? REQUEST_LINE : RESPONSE_LINE;
    firstLine.lastIndex = headLength;
    if (!firstLine.test(text) || firstLine.lastIndex > blockEnd) return headLength;

    let start = headLength;
    while (text.charCodeAt(start) <= 0x20) start++;
    const limit = Math.min(text.length, blockEnd, headLength + MAX_HEAD_LENGTH);
    const http = new Head(text, start);
    if (http.end === -1 && !isComplete) return -1;
    const isEnded = http.end !== -1 && http.end <= limit;
    record.http = isEnded ? http : new Head(text.slice(start, limit));
    return isEnded ? http.end : limit;
  }

  #startPayload(payloadStart: number): void {
    this.payloadStart = payloadStart;
    // Loaded late: most archives bring their digests, and the module is slow to start.
    if (this.#needs.sha1) this.#hash = process.getBuiltinModule('node:crypto').createHash('sha1');
    if (this.#needs.body) this.#body = [];
  }

  /** `position` is that of `bytes[start]` within the record. */
  #takePayload(bytes: Buffer, start: number, end: number, position: number): void {
    const record = this.record!;
    const payloadAt = start + this.payloadStart - position;
    const from = Math.max(start, payloadAt);
    const to = Math.min(end, start + record.blockEnd - position);
    if (from >= to) return;
    for (let at = from; at < to && at < payloadAt + 4; at++) {
      record.payloadMagic = (record.payloadMagic | (bytes[at] << (24 - 8 * (at - payloadAt)))) >>> 0;
    }
    this.#hash?.update(bytes.subarray(from, to));
    const bodyEnd = Math.min(to, payloadAt + this.#needs.body);
    if (bodyEnd > from) this.#body?.push(Buffer.from(bytes.subarray(from, bodyEnd)));
  }
}
