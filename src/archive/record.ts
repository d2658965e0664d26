import { asPieces, collectBytes, slicePieces, type Pieces } from '../core/bytes.js';
import type { Runtime } from '../core/runtime.js';
import type { StoredBody } from '../http/chunked.js';
import { decodeBody } from '../http/codings.js';
import type { HeaderBlock } from '../http/header-block.js';
import { finalResponse, isInterim, statusOf, type HttpMessage } from '../http/message.js';
import { readBodyText } from '../http/text.js';
import type { ParsedRecord, RecordFormat } from './parsed-record.js';

/** Interim responses are looked for in this many bytes. */
const MAX_INTERIM = 128 << 10;

/** The means to read a record's bytes from its archive. */
export interface RecordAccess {
  readonly runtime: Runtime;
  /** The archive's name in an index. */
  readonly filename: string;
  /** Whether the record has been read to its end and found sound. */
  readonly isChecked: boolean;
  /** The uncompressed record, without its separator. */
  read(): Pieces;
  /** The record as it lies in the file. */
  readStored(): Pieces;
}

/**
 * A record of a WARC or ARC file, or a saved page. The latter two are given WARC headers. Its bytes are read when they
 * are asked for, so its archive must still be open then.
 */
export class ArchiveRecord {
  readonly format: RecordFormat;
  /** The `WARC-Type`, in lower case. */
  readonly type: string;
  /** The target URI without angle brackets and with spaces escaped, or `''`. */
  readonly url: string;
  /** The date as 14 digits in UTC, if it is valid. */
  readonly timestamp: string | undefined;
  readonly filename: string;
  readonly offset: number;
  /** The size as stored. It is not known for a very large record that is handed out before it has been read through. */
  readonly length: number | undefined;
  readonly headers: HeaderBlock;
  /** The HTTP response or request, if the record holds one. Interim responses such as `100 Continue` are skipped. */
  readonly http: HttpMessage | undefined;
  /** @internal */
  readonly parsed: ParsedRecord;
  readonly #access: RecordAccess;
  /** After an interim response, how many bytes of further HTTP headers precede the payload. */
  readonly #skipped: number;

  private constructor(parsed: ParsedRecord, access: RecordAccess, http: HttpMessage | undefined, skipped: number) {
    this.format = parsed.format;
    this.type = parsed.type;
    this.url = parsed.url;
    this.timestamp = parsed.timestamp;
    this.filename = access.filename;
    this.offset = parsed.offset;
    this.length = access.isChecked ? parsed.length : undefined;
    this.headers = parsed.headers;
    this.http = http;
    this.parsed = parsed;
    this.#access = access;
    this.#skipped = skipped;
  }

  /** @internal */
  static async of(parsed: ParsedRecord, access: RecordAccess): Promise<ArchiveRecord> {
    const { http: headers, status, method } = parsed;
    const record = new ArchiveRecord(parsed, access, headers && { status, method, headers }, 0);
    if (!headers || !isInterim(status)) return record;
    const following = await collectBytes(
      slicePieces(record.storedPayload(), 0, MAX_INTERIM),
      Infinity,
      access.filename,
    );
    const final = finalResponse(headers, access.runtime.toText(following));
    return new ArchiveRecord(
      parsed,
      access,
      { status: statusOf(final.headers), method, headers: final.headers },
      final.end,
    );
  }

  /** The size of the payload as stored. For a record whose `length` is not known, this is what its headers declare. */
  get storedPayloadLength(): number {
    return this.parsed.blockEnd - this.parsed.payloadStart - this.#skipped;
  }

  /** The payload with any chunk framing and content encoding that it has. */
  storedPayload(): AsyncGenerator<Uint8Array, void> {
    const { body, payloadStart, blockEnd } = this.parsed;
    if (this.#access.isChecked && body?.length === blockEnd - payloadStart)
      return asPieces(body.subarray(this.#skipped));
    return slicePieces(this.#access.read(), payloadStart + this.#skipped);
  }

  /** @internal */
  get body(): StoredBody {
    return {
      name: this.url || `the record at offset ${this.offset}`,
      headers: this.http?.headers,
      isTruncated: this.headers.raw('warc-truncated') !== undefined,
      read: () => this.storedPayload(),
    };
  }

  /** @internal */
  get runtime(): Runtime {
    return this.#access.runtime;
  }

  /** The media type of the payload, with its parameters. */
  get contentType(): string | undefined {
    return (this.http?.headers ?? this.headers).get('content-type');
  }

  /** The payload as a browser would see it: without chunk framing and content encoding. */
  payload(): AsyncGenerator<Uint8Array, void> {
    return decodeBody(this.body, this.#access.runtime);
  }

  /** The payload decoded by its charset, as a browser would. */
  text(): Promise<string> {
    return readBodyText(this.payload(), this.contentType, this.body.name);
  }

  /** The whole record, uncompressed, with its headers and its closing line ends. For a saved page, its file. */
  async *bytes(): AsyncGenerator<Uint8Array, void> {
    yield* this.parsed.isMhtml ? this.#access.readStored() : this.#access.read();
    if (this.format !== 'snapshot') yield new TextEncoder().encode(this.parsed.separator);
  }

  /** The bytes that the record takes in its file, such as its gzip member. */
  async *storedBytes(): AsyncGenerator<Uint8Array, void> {
    yield* this.#access.readStored();
  }
}
