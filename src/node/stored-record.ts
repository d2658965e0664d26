// The declarations of warcio.js do not pass a strict check, so ours describe its record and do not import it.

/** The first line and the headers of a record or an HTTP message, as warcio.js holds them. */
export interface StoredHeaders {
  statusline: string;
  headers: Iterable<[string, string]> & {
    get(name: string): string | null | undefined;
    has(name: string): boolean;
    set(name: string, value: string): unknown;
    delete(name: string): unknown;
  };
  readonly protocol: string | undefined;
  readonly statusCode: string | number | undefined;
  readonly statusText: string | undefined;
}

/** A `WARCRecord` of warcio.js. Cast it to that type to pass it to warcio.js. */
export interface StoredRecord extends AsyncIterable<Uint8Array> {
  warcHeaders: StoredHeaders;
  httpHeaders: StoredHeaders | null;
  readonly warcType: string;
  readonly warcTargetURI: string | null | undefined;
  readonly warcDate: string | null | undefined;
  readonly warcRefersToTargetURI: string | null | undefined;
  readonly warcRefersToDate: string | null | undefined;
  readonly warcPayloadDigest: string | null | undefined;
  readonly warcBlockDigest: string | null | undefined;
  readonly warcContentType: string | null | undefined;
  readonly warcContentLength: number;
  readonly reader: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
  readonly contentReader: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
  warcHeader(name: string): string | null | undefined;
  /** With `isContent`, without chunk framing and content encoding. */
  readFully(isContent?: boolean): Promise<Uint8Array>;
  contentText(): Promise<string>;
  getReadableStream(): ReadableStream<Uint8Array>;
  skipFully(): Promise<number | undefined>;
}
