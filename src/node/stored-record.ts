// The type declarations of warcio.js fail a strict check, so its record type is described here instead of imported.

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
  /** Reads the whole payload. With `isContent`, chunk framing and content encoding are removed. */
  readFully(isContent?: boolean): Promise<Uint8Array>;
  contentText(): Promise<string>;
  getReadableStream(): ReadableStream<Uint8Array>;
  skipFully(): Promise<number | undefined>;
}
