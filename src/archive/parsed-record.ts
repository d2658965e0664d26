import { clampTimestamp, parseDate, startOfPeriod } from '../core/timestamp.js';
import { CONTENT_TYPE, headerName, type Head } from '../http/header-block.js';

export const TARGET_URI = headerName('WARC-Target-URI');
export const DATE = headerName('WARC-Date');
export const RECORD_ID = headerName('WARC-Record-ID');
export const SEGMENT_NUMBER = headerName('WARC-Segment-Number');

const STATUS = /^\S+ +([1-9]\d\d)(?!\S)/;
const GZIP_MAGIC = 0x1f8b08;
const ZIP_MAGIC = 0x504b0304;
/** `WARC`, `file` of `filedesc`, a zstd frame and a zstd dictionary. */
const RECORD_MAGICS = new Set([0x57415243, 0x66696c65, 0x28b52ffd, 0x5d2a4d18]);
const WEB_ARCHIVE_TYPE = /^application\/(?:x-)?(?:warc|wacz|internet-archive)(?![\w-])/i;
const WEB_ARCHIVE_NAME = /\.(?:w?arc|wacz)(?:\.gz|\.zst)?(?:$|[?#])/i;
const PACKAGE_NAME = /\.(?:gz|zst|tar|zip)(?:$|[?#])/i;

export function statusOf(http: Head): number | undefined {
  const digits = STATUS.exec(http.firstLine)?.[1];
  return digits === undefined ? undefined : +digits;
}

/** What is kept of a WARC or ARC record: its place and heads, never its whole payload. */
export class ArchiveRecord {
  /** As stored, so of the compressed bytes if there are any. */
  offset = 0;
  length = 0;
  http: Head | undefined;
  /** The first four bytes of the payload, big-endian. */
  payloadMagic = 0;
  /** Of the payload as stored, if the reader was asked for it. */
  sha1: Buffer | undefined;
  /** The start of the payload, if the reader was asked for it. */
  body: Buffer | undefined;
  #url: string | undefined;
  #timestamp: string | undefined;

  constructor(
    readonly format: 'warc' | 'arc' | 'snapshot',
    /** What other formats say of a record is given the names of WARC. */
    readonly head: Head,
    readonly type: string,
    readonly headLength: number,
    /** As declared. */
    readonly blockLength: number,
  ) {}

  /** The target, or `''`. Angle brackets are removed and spaces escaped. */
  get url(): string {
    if (this.#url !== undefined) return this.#url;
    let url = this.head.get(TARGET_URI) ?? '';
    if (url.startsWith('<') && url.endsWith('>')) url = url.slice(1, -1);
    return (this.#url = url.includes(' ') ? url.replaceAll(' ', '%20') : url);
  }

  get date(): string {
    return this.head.raw(DATE) ?? '';
  }

  /** The date in UTC, or `undefined` if it is none. */
  get timestamp(): string | undefined {
    if (this.#timestamp !== undefined) return this.#timestamp;
    const { date } = this;
    const digits = this.format === 'arc' ? (clampTimestamp(date) === date ? date : undefined) : parseDate(date);
    return (this.#timestamp = digits && startOfPeriod(digits));
  }

  /** Where the block ends, counted in uncompressed bytes from the start of the record. */
  get blockEnd(): number {
    return this.headLength + this.blockLength;
  }

  /** Only if it is three digits. A saved page stands for a response that succeeded. */
  get status(): number | undefined {
    if (this.format === 'snapshot') return 200;
    return this.type === 'request' ? undefined : this.http && statusOf(this.http);
  }

  get method(): string | undefined {
    return this.type === 'request' ? this.http?.firstLine.split(' ', 1)[0].toUpperCase() : undefined;
  }

  get separator(): string {
    return this.format === 'warc' ? '\r\n\r\n' : '\n';
  }

  /** Whether the payload starts as a record does, plain or compressed. */
  get mayStartWithRecord(): boolean {
    return RECORD_MAGICS.has(this.payloadMagic) || this.payloadMagic >>> 8 === GZIP_MAGIC;
  }

  get isNamedWebArchive(): boolean {
    return WEB_ARCHIVE_TYPE.test((this.http ?? this.head).raw(CONTENT_TYPE) ?? '') || WEB_ARCHIVE_NAME.test(this.url);
  }

  /** Whether records found inside this one could well be a part of its payload. */
  get mayHoldArchive(): boolean {
    return (
      this.mayStartWithRecord ||
      this.payloadMagic === ZIP_MAGIC ||
      this.isNamedWebArchive ||
      PACKAGE_NAME.test(this.url)
    );
  }
}
