import { decodeUtf8, isAscii, isUtf8, type ByteString } from '../core/byte-string.js';

export const MAX_HEAD_LENGTH = 1 << 20;

/** A header's name in the form that {@link Head.get} searches for. */
export type HeaderName = Uint8Array & { readonly brand: 'HeaderName' };

export const headerName = (name: string): HeaderName => new TextEncoder().encode(name.toLowerCase()) as HeaderName;

export const CONTENT_LENGTH = headerName('Content-Length');
export const CONTENT_TYPE = headerName('Content-Type');

const [LF, CR, COLON] = [0x0a, 0x0d, 0x3a];
const isBlank = (code: number): boolean => code === 0x20 || code === 0x09;

/** UTF-8, or Latin-1 if it is not: the rule of cdxj-indexer and pywb, on which their keys depend. */
export const decodeHeader = (value: ByteString): string =>
  isAscii(value) || !isUtf8(value) ? value : decodeUtf8(value);

/** The first line and header fields of a WARC record or HTTP message. Fields are read only when asked for. */
export class Head {
  /** Where the empty line after the head ends, or -1 if there is none. Line ends may be CRLF or a bare LF. */
  readonly end: number = -1;
  readonly #source: ByteString;
  /** Where each line starts, and one past the line feed of the last. */
  readonly #starts: number[];

  constructor(source: ByteString, start = 0) {
    const starts = [start];
    for (let at = source.indexOf('\n', start); ; at = source.indexOf('\n', at)) {
      if (at === -1) {
        starts.push(source.length + 1);
        break;
      }
      starts.push(++at);
      while (at < source.length && (source.charCodeAt(at) === CR || isBlank(source.charCodeAt(at)))) at++;
      if (at < source.length && source.charCodeAt(at) === LF) {
        this.end = at + 1;
        break;
      }
    }
    this.#source = source;
    this.#starts = starts;
  }

  get text(): ByteString {
    return this.#source.slice(this.#starts[0], this.end === -1 ? undefined : this.end);
  }

  get firstLine(): ByteString {
    return this.#source.slice(this.#starts[0], this.#starts[1] - 1);
  }

  #trimmed(start: number, end: number): ByteString {
    const source = this.#source;
    while (end > start && source.charCodeAt(end - 1) <= 0x20) end--;
    while (start < end && isBlank(source.charCodeAt(start))) start++;
    return source.slice(start, end);
  }

  /** Where the value starts, if the line from `start` to `end` has this name. Otherwise -1. */
  #valueStart(name: HeaderName, start: number, end: number): number {
    const source = this.#source;
    let at = start + name.length;
    while (at < end && isBlank(source.charCodeAt(at))) at++;
    if (at >= end || source.charCodeAt(at) !== COLON) return -1;
    for (let i = name.length - 1; i >= 0; i--) {
      const code = source.charCodeAt(start + i);
      if ((code >= 0x41 && code <= 0x5a ? code | 0x20 : code) !== name[i]) return -1;
    }
    return at + 1;
  }

  /** The bytes of the first value with this name. */
  raw(name: HeaderName): ByteString | undefined {
    const source = this.#source;
    const starts = this.#starts;
    const count = starts.length - 1;
    for (let line = 1; line < count; line++) {
      const start = this.#valueStart(name, starts[line], starts[line + 1] - 1);
      if (start === -1) continue;
      let value = this.#trimmed(start, starts[++line] - 1);
      // A line that starts with a blank goes on with the value.
      for (; line < count && starts[line] < source.length && isBlank(source.charCodeAt(starts[line])); line++) {
        value += value
          ? source.slice(starts[line], starts[line + 1] - 1).trimEnd()
          : this.#trimmed(starts[line], starts[line + 1] - 1);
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
