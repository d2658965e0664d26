import type { ByteString } from '../core/byte-string.js';
import { concatBytes, copyBytes } from '../core/bytes.js';
import type { Hasher, Runtime } from '../core/runtime.js';
import { HeaderBlock, MAX_HEADER_BLOCK } from '../http/header-block.js';
import { parseArcHeader } from './arc.js';
import { NO_RECORD, ParsedRecord, type BlockWatcher, type HeaderResult } from './parsed-record.js';
import { parseWarcHeaders, WARC_MAGIC } from './warc.js';

/** What to read of a record besides its own headers. */
export interface Needs {
  /** Whether to parse the HTTP headers. If not, they count as payload. */
  readonly http: boolean;
  /** Whether to hash the payload. */
  readonly sha1: boolean;
  /** How many bytes of the payload to keep. */
  readonly body: number;
  /** Creates a watcher that receives the whole block. It is called once all headers are parsed. */
  readonly watch?: (record: ParsedRecord, runtime: Runtime) => BlockWatcher;
}

/** Chooses what to read of a record. It is called once the record's WARC or ARC headers are parsed. */
export type NeedsOf = (record: ParsedRecord) => Needs;

// These constants have the same properties, so that V8 sees one object shape in the parser's hot path.
export const NOTHING: Needs = { http: false, sha1: false, body: 0 };
export const HTTP_HEADERS: Needs = { http: true, sha1: false, body: 0 };
/** For a reader that streams the payload separately. Asking for one byte makes a wrong length be mended exactly. */
export const START_OF_PAYLOAD: Needs = { http: true, sha1: false, body: 1 };
export const headersOnly: NeedsOf = () => HTTP_HEADERS;

/** This many bytes nearly always hold both the WARC and the HTTP headers. */
export const FIRST_LOOK = 1536;
/** This many bytes show whether a block starts with an HTTP message. */
const HTTP_START = 32;
const RESPONSE_LINE = /\s*(?:HTTP|[A-Z]+(?:\/[\d.]+)? +\d{3}\b)/iy;
/** Matches a request line, or the status line that some writers put in a request instead. */
const REQUEST_LINE = /\s*(?:[A-Z-]+|HTTP\/[\d.]+) +\S/iy;
const NOT_BLANK = /[^\r\n \t]|$/;

function parseHeaders(text: ByteString): HeaderResult {
  const start = text.charCodeAt(0) > 0x20 ? 0 : text.search(NOT_BLANK);
  if (text.startsWith(WARC_MAGIC, start)) return parseWarcHeaders(text, start);
  const mayBecomeWarc = WARC_MAGIC.startsWith(text.slice(start, start + WARC_MAGIC.length));
  return mayBecomeWarc ? 'incomplete' : parseArcHeader(text, start);
}

function mayHoldHttp(record: ParsedRecord): boolean {
  const { type, headers } = record;
  const isMessage = type === 'response' || type === 'revisit' || type === 'request';
  if (!isMessage || record.blockLength === 0) return false;
  return record.url === ''
    ? /^application\/http/i.test(headers.raw('content-type') ?? '')
    : /^https?:/i.test(record.url);
}

/** Sets a record's HTTP headers, if it has any. Returns where its payload starts, or -1 if more bytes are needed. */
function parseHttp(record: ParsedRecord, text: ByteString, isLast: boolean): number {
  const { headerLength, blockEnd } = record;
  const limit = Math.min(blockEnd, headerLength + MAX_HEADER_BLOCK);
  const hasAll = isLast || text.length >= limit;
  if (!hasAll && text.length < headerLength + HTTP_START) return -1;
  const firstLine = record.type === 'request' ? REQUEST_LINE : RESPONSE_LINE;
  firstLine.lastIndex = headerLength;
  if (!firstLine.test(text) || firstLine.lastIndex > blockEnd) return headerLength;

  let start = headerLength;
  while (text.charCodeAt(start) <= 0x20) start++;
  const http = new HeaderBlock(text, start);
  if (http.end === -1 && !hasAll) return -1;
  if (http.end !== -1 && http.end <= limit) {
    record.http = http;
    return http.end;
  }
  // The headers never end, so they take up the block.
  record.http = new HeaderBlock(text.slice(start, limit));
  return Math.min(text.length, limit);
}

/** Takes the uncompressed bytes of one record in pieces, and keeps only what is needed of them. */
export class RecordParser {
  /** How many bytes were pushed. */
  size = 0;
  /** Set once the record's WARC or ARC headers have been read. */
  record: ParsedRecord | undefined;
  /** Why the bytes are not a record, if they are not. */
  cause: string | undefined;
  needs = NOTHING;
  /** The bytes pushed so far, kept until they hold all the headers. */
  #unparsed: Uint8Array | undefined;
  #hasher: Hasher | undefined;

  /** With `blockLength`, the block is taken to be that long whatever the record declares. */
  constructor(
    private readonly runtime: Runtime,
    private readonly needsOf: NeedsOf,
    private readonly blockLength?: number,
  ) {}

  /** Where the payload starts, or -1 while the headers are still being read. */
  get payloadStart(): number {
    return this.record ? this.record.payloadStart : -1;
  }

  /** Whether the rest of the record could be skipped. */
  get isSatisfied(): boolean {
    const { payloadStart } = this;
    if (payloadStart === -1) return this.cause !== undefined;
    const needsAll = this.#hasher !== undefined || this.needs.watch !== undefined;
    return this.size >= Math.min(this.record!.blockEnd, needsAll ? Infinity : payloadStart + this.needs.body);
  }

  push(bytes: Uint8Array, start: number, end: number): void {
    const position = this.size;
    this.size += end - start;
    if (this.payloadStart !== -1) {
      this.#takePayload(bytes, start, end, position);
    } else if (this.#unparsed) {
      const joined = concatBytes([this.#unparsed, bytes.subarray(start, end)]);
      this.#unparsed = this.#parse(joined, 0, joined.length, false) ? undefined : joined;
    } else if (this.cause === undefined && !this.#parse(bytes, start, end, false)) {
      this.#unparsed = copyBytes(bytes.subarray(start, end));
    }
  }

  /** Says that no more bytes will come. */
  finish(): ParsedRecord | undefined {
    if (this.#unparsed) this.#parse(this.#unparsed, 0, this.#unparsed.length, true);
    this.#unparsed = undefined;
    const { record } = this;
    if (!record) {
      this.cause ??= NO_RECORD.cause;
      return undefined;
    }
    if (this.#hasher) record.sha1 = this.#hasher.digest();
    this.#hasher = undefined;
    if (record.body) record.body = record.body.subarray(0, Math.max(0, this.size - record.payloadStart));
    return record;
  }

  /** Parses the headers from the start of the record. Returns false if more bytes are needed. */
  #parse(bytes: Uint8Array, start: number, end: number, isLast: boolean): boolean {
    for (let look = FIRST_LOOK; ; look *= 8) {
      const text = this.runtime.toText(bytes, start, Math.min(end, start + look));
      const isAll = text.length === end - start;
      if (!this.record) this.#parseOwnHeaders(text, isAll && isLast);
      if (this.cause !== undefined) return true;
      if (this.record && this.#findPayload(this.record, text, isAll && isLast)) {
        const { watcher, headerLength, payloadStart } = this.record;
        watcher?.takeHead(bytes.subarray(start + headerLength, start + payloadStart));
        this.#takePayload(bytes, start, end, 0);
        return true;
      }
      if (isAll) return false;
    }
  }

  #parseOwnHeaders(text: ByteString, isLast: boolean): void {
    const result = parseHeaders(text);
    const length = result instanceof ParsedRecord ? result.headerLength : text.length;
    if (typeof result === 'object' && 'cause' in result) {
      this.cause = result.cause;
    } else if (length > MAX_HEADER_BLOCK) {
      this.cause = 'record head is longer than the limit of 1 MiB';
    } else if (result !== 'incomplete') {
      if (this.blockLength !== undefined) result.blockLength = this.blockLength;
      this.record = result;
      this.needs = this.needsOf(result);
    } else if (isLast) {
      this.cause = 'record is cut short in its head';
    }
  }

  /** Finds where the payload starts, and prepares to hash or keep it. Returns false if more bytes are needed. */
  #findPayload(record: ParsedRecord, text: ByteString, isLast: boolean): boolean {
    const { http, sha1, body, watch } = this.needs;
    record.payloadStart = http && mayHoldHttp(record) ? parseHttp(record, text, isLast) : record.headerLength;
    if (record.payloadStart === -1) return false;
    if (sha1) this.#hasher = this.runtime.createHasher('sha1');
    if (watch) record.watcher = watch(record, this.runtime);
    if (body > 0) record.body = this.runtime.allocate(Math.min(body, record.blockEnd - record.payloadStart));
    return true;
  }

  /** `position` is the offset of `bytes[start]` within the record. */
  #takePayload(bytes: Uint8Array, start: number, end: number, position: number): void {
    const record = this.record!;
    const payloadAt = start + record.payloadStart - position;
    const from = Math.max(start, payloadAt);
    const to = Math.min(end, start + record.blockEnd - position);
    if (from >= to) return;
    for (let at = from; at < to && at < payloadAt + 4; at++) {
      record.payloadMagic = (record.payloadMagic | (bytes[at] << (24 - 8 * (at - payloadAt)))) >>> 0;
    }
    this.#hasher?.update(bytes.subarray(from, to));
    record.watcher?.takePayload(bytes.subarray(from, to));
    const { body } = record;
    if (body && from < payloadAt + body.length) {
      body.set(bytes.subarray(from, Math.min(to, payloadAt + body.length)), from - payloadAt);
    }
  }
}
