import { decodeUtf8, isAscii, isUtf8, type ByteString } from '../url/byte-string.js';

export const MAX_HEAD_LENGTH = 1 << 20;

/** A header's name in the form that {@link Head.get} searches for. */
export type HeaderName = string & { readonly brand: 'HeaderName' };

export const headerName = (name: string): HeaderName => ['\n', name.toLowerCase()].join('') as HeaderName;

export const CONTENT_LENGTH = headerName('Content-Length');
export const CONTENT_TYPE = headerName('Content-Type');

const COLON = 0x3a;
const isBlank = (code: number): boolean => code === 0x20 || code === 0x09;

/** UTF-8, or Latin-1 if it is not: the rule of cdxj-indexer and pywb, on which their keys depend. */
export const decodeHeader = (value: ByteString): string =>
  isAscii(value) || !isUtf8(value) ? value : decodeUtf8(value);

/** The first line and header fields of a WARC record or HTTP message. Fields are found only when asked for. */
export class Head {
  readonly #lower: string;

  constructor(readonly text: ByteString) {
    this.#lower = text.toLowerCase();
  }

  get firstLine(): string {
    return this.text.slice(0, this.#lineEnd(0));
  }

  #lineEnd(from: number): number {
    const end = this.text.indexOf('\n', from);
    return end === -1 ? this.text.length : end;
  }

  #trimmed(start: number, end: number): string {
    while (end > start && this.text.charCodeAt(end - 1) <= 0x20) end--;
    while (start < end && isBlank(this.text.charCodeAt(start))) start++;
    return this.text.slice(start, end);
  }

  /** The bytes of the first value with this name. */
  raw(name: HeaderName): ByteString | undefined {
    const { text } = this;
    for (let at = this.#lower.indexOf(name); at !== -1; at = this.#lower.indexOf(name, at)) {
      at += name.length;
      while (at < text.length && isBlank(text.charCodeAt(at))) at++;
      if (at === text.length || text.charCodeAt(at) !== COLON) continue;
      let end = this.#lineEnd(at);
      let value = this.#trimmed(at + 1, end);
      // A line that starts with a blank goes on with the value.
      while (end + 1 < text.length && isBlank(text.charCodeAt(end + 1))) {
        const start = end + 1;
        end = this.#lineEnd(start);
        value += value ? text.slice(start, end).trimEnd() : this.#trimmed(start, end);
      }
      return value;
    }
    return undefined;
  }

  get(name: HeaderName): string | undefined {
    const value = this.raw(name);
    return value && decodeHeader(value);
  }
}

/** Where the empty line after a head ends, or -1. Line ends may be CRLF or a bare LF. */
export function headEnd(text: ByteString, start: number): number {
  for (let at = text.indexOf('\n', start); at !== -1; at = text.indexOf('\n', at)) {
    for (at++; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code === 0x0a) return at + 1;
      if (code !== 0x0d && !isBlank(code)) break;
    }
  }
  return -1;
}
