import { clampTimestamp, parseDate, startOfPeriod } from '../core/timestamp.js';
import type { HeaderBlock } from '../http/header-block.js';
import { methodOf, statusOf } from '../http/message.js';

const GZIP_MAGIC = 0x1f8b08;
const ZIP_MAGIC = 0x504b0304;
/** The first four bytes of `WARC/`, of `filedesc:`, of a zstd frame and of a zstd dictionary. */
const RECORD_MAGICS = new Set([0x57415243, 0x66696c65, 0x28b52ffd, 0x5d2a4d18]);
const WEB_ARCHIVE_TYPE = /^application\/(?:x-)?(?:warc|wacz|internet-archive)(?![\w-])/i;
const WEB_ARCHIVE_NAME = /\.(?:w?arc|wacz)(?:\.gz|\.zst)?(?:$|[?#])/i;
const PACKAGE_NAME = /\.(?:gz|zst|tar|zip)(?:$|[?#])/i;

/** A `WARC-Target-URI` without angle brackets, and with its spaces escaped. */
export function targetUriOf(value: string): string {
  const url = value.startsWith('<') && value.endsWith('>') ? value.slice(1, -1) : value;
  return url.includes(' ') ? url.replaceAll(' ', '%20') : url;
}

/** Receives the whole block of a record while it is read. The bytes are valid only during a call. */
export interface BlockWatcher {
  /** Takes what precedes the payload, which is the HTTP headers if there are any. */
  takeHead(bytes: Uint8Array): void;
  takePayload(bytes: Uint8Array): void;
}

/** `snapshot` is a saved page, which counts as one record. */
export type RecordFormat = 'warc' | 'arc' | 'snapshot';

/**
 * The result of one pass over a record: its place, its headers, and as much of its payload as the reader was asked for.
 * The indexer works on these. Users get an `ArchiveRecord`, which can also read the rest.
 */
export class ParsedRecord {
  /** Where the record starts in its file. */
  offset = 0;
  /** How many bytes the record takes in its file, compressed if it is. */
  length = 0;
  /** The first HTTP header block, which may be that of an interim response. */
  http: HeaderBlock | undefined;
  /** Where the payload starts in the uncompressed record, or -1 while the headers are still being read. */
  payloadStart = -1;
  /** The first four bytes of the payload, big-endian. */
  payloadMagic = 0;
  /** The SHA-1 of the payload as stored, if the reader was asked for it. */
  sha1: Uint8Array | undefined;
  /** The start of the payload as stored, if the reader was asked for it. */
  body: Uint8Array | undefined;
  /** The watcher that received the block, if the reader was asked for one. */
  watcher: BlockWatcher | undefined;
  /** Whether the date is the file's modification time, since the record states none. */
  hasFileDate = false;
  /** The title of a saved page. Only indexing needs it, so it is read only when `sha1` is asked for. */
  title: string | undefined;
  /** Whether the payload is the page of an MHTML file. The stored bytes then also hold the page's resources. */
  isMhtml = false;
  #url: string | undefined;
  #timestamp: string | undefined;

  constructor(
    readonly format: RecordFormat,
    /** The record's headers. Those of an ARC record or a saved page are translated to WARC headers. */
    readonly headers: HeaderBlock,
    readonly type: string,
    /** How many bytes precede the block. */
    readonly headerLength: number,
    /** The declared length of the block, unless the reader has mended it. */
    public blockLength: number,
  ) {}

  /** The target URI, or `''`. */
  get url(): string {
    this.#url ??= targetUriOf(this.headers.get('warc-target-uri') ?? '');
    return this.#url;
  }

  /** The date as it is written. */
  get date(): string {
    return this.headers.raw('warc-date') ?? '';
  }

  /** The date as 14 digits in UTC, or `undefined` if it is not a valid date. */
  get timestamp(): string | undefined {
    if (this.#timestamp === undefined) {
      const { date } = this;
      if (this.format === 'arc' && clampTimestamp(date) !== date) return undefined;
      const digits = this.format === 'arc' ? date : parseDate(date);
      this.#timestamp = digits && startOfPeriod(digits);
    }
    return this.#timestamp;
  }

  /** Where the block ends in the uncompressed record. */
  get blockEnd(): number {
    return this.headerLength + this.blockLength;
  }

  /** The line ends that follow the block. */
  get separator(): string {
    return this.format === 'warc' ? '\r\n\r\n' : '\n';
  }

  /** How many bytes a regular record takes uncompressed, with its separator. */
  get size(): number {
    return this.blockEnd + this.separator.length;
  }

  /** The HTTP status, if it is three digits. A saved page stands for a response that succeeded. */
  get status(): number | undefined {
    if (this.format === 'snapshot') return 200;
    return this.type === 'request' ? undefined : this.http && statusOf(this.http);
  }

  get method(): string | undefined {
    return this.type === 'request' ? this.http && methodOf(this.http) : undefined;
  }

  /** Whether the payload starts as a record does, plain or compressed. */
  get mayStartWithRecord(): boolean {
    return RECORD_MAGICS.has(this.payloadMagic) || this.payloadMagic >>> 8 === GZIP_MAGIC;
  }

  /** Whether the payload's media type or URL is that of a web archive. */
  get isNamedWebArchive(): boolean {
    const type = (this.http ?? this.headers).raw('content-type') ?? '';
    return WEB_ARCHIVE_TYPE.test(type) || WEB_ARCHIVE_NAME.test(this.url);
  }

  /** Whether the payload may be an archive, so that records found inside this one may be part of it. */
  get mayHoldArchive(): boolean {
    if (this.mayStartWithRecord || this.payloadMagic === ZIP_MAGIC) return true;
    return this.isNamedWebArchive || PACKAGE_NAME.test(this.url);
  }
}

/** The result of parsing headers: the record, `incomplete` if more bytes are needed, or why parsing failed. */
export type HeaderResult = ParsedRecord | 'incomplete' | { readonly cause: string };

export const NO_RECORD = { cause: 'not the start of a record' };
