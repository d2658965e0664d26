import { isAscii, type ByteString } from '../core/byte-string.js';

export const MAX_HEADER_BLOCK = 1 << 20;

const LF = 0x0a;
const CR = 0x0d;
const COLON = 0x3a;

const isBlank = (code: number): boolean => code === 0x20 || code === 0x09;

/**
 * Decodes a header as UTF-8 if it is valid, and else as Latin-1. cdxj-indexer and pywb do so, and keys depend on it.
 */
export function decodeHeader(value: ByteString): string {
  if (isAscii(value)) return value;
  try {
    // On a short string this is several times faster than a TextDecoder.
    return decodeURIComponent(escape(value));
  } catch {
    return value;
  }
}

/**
 * The first line and the header fields of a WARC record or an HTTP message. Names match in any letter case, and a value
 * that is folded over several lines is joined. A field is read only when it is asked for.
 */
export class HeaderBlock implements Iterable<[name: string, value: string]> {
  /**
   * Where the empty line after the fields ends in the source, or -1 if there is none. Lines end in CRLF or a bare LF.
   * @internal
   */
  readonly end: number = -1;
  readonly #source: ByteString;
  /** The offset of each line in the source, followed by the offset just after the last line feed. */
  readonly #starts: number[];

  /** @internal */
  constructor(source: ByteString, start = 0) {
    this.#source = source;
    this.#starts = [start];
    for (let at = source.indexOf('\n', start); at !== -1; at = source.indexOf('\n', at)) {
      at++;
      this.#starts.push(at);
      while (at < source.length && (source.charCodeAt(at) === CR || isBlank(source.charCodeAt(at)))) at++;
      if (at < source.length && source.charCodeAt(at) === LF) {
        this.end = at + 1;
        return;
      }
    }
    this.#starts.push(source.length + 1);
  }

  /** The whole header block as it is stored, with one character for each byte. */
  get text(): string {
    return this.#source.slice(this.#starts[0], this.end === -1 ? undefined : this.end);
  }

  /** The first line, such as `WARC/1.1` or `HTTP/1.1 200 OK`. */
  get firstLine(): string {
    return this.#trimmed(this.#starts[0], this.#starts[1] - 1);
  }

  #trimmed(start: number, end: number): ByteString {
    const source = this.#source;
    while (end > start && source.charCodeAt(end - 1) <= 0x20) end--;
    while (start < end && isBlank(source.charCodeAt(start))) start++;
    return source.slice(start, end);
  }

  /** Returns where the value starts if the line from `start` to `end` is a field with this name, and otherwise -1. */
  #valueStart(lowerCaseName: string, start: number, end: number): number {
    const source = this.#source;
    let at = start + lowerCaseName.length;
    while (at < end && isBlank(source.charCodeAt(at))) at++;
    if (at >= end || source.charCodeAt(at) !== COLON) return -1;
    for (let i = lowerCaseName.length - 1; i >= 0; i--) {
      const code = source.charCodeAt(start + i);
      const lowerCase = code >= 0x41 && code <= 0x5a ? code | 0x20 : code;
      if (lowerCase !== lowerCaseName.charCodeAt(i)) return -1;
    }
    return at + 1;
  }

  /** Whether a line starts with a space or tab, and so continues the value of the previous line. */
  #isContinuation(line: number): boolean {
    const start = this.#starts[line];
    return line < this.#starts.length - 1 && start < this.#source.length && isBlank(this.#source.charCodeAt(start));
  }

  #valueFrom(start: number, line: number): ByteString {
    const starts = this.#starts;
    let value = this.#trimmed(start, starts[line + 1] - 1);
    for (let next = line + 1; this.#isContinuation(next); next++) {
      const more = this.#trimmed(starts[next], starts[next + 1] - 1);
      value += value === '' ? more : this.#source.slice(starts[next], starts[next + 1] - 1).trimEnd();
    }
    return value;
  }

  /**
   * Returns the value of the first field with this name, as undecoded bytes.
   * @internal
   */
  raw(lowerCaseName: string): ByteString | undefined {
    const starts = this.#starts;
    for (let line = 1; line < starts.length - 1; line++) {
      const start = this.#valueStart(lowerCaseName, starts[line], starts[line + 1] - 1);
      if (start !== -1) return this.#valueFrom(start, line);
    }
    return undefined;
  }

  /**
   * Every field in order, undecoded, with its name as it is written. A line without a colon is no field.
   * @internal
   */
  rawFields(): [name: ByteString, value: ByteString][] {
    const starts = this.#starts;
    const fields: [ByteString, ByteString][] = [];
    for (let line = 1; line < starts.length - 1; line++) {
      const colon = this.#source.slice(starts[line], starts[line + 1]).indexOf(':');
      if (colon <= 0 || this.#isContinuation(line)) continue;
      const name = this.#trimmed(starts[line], starts[line] + colon);
      fields.push([name, this.#valueFrom(starts[line] + colon + 1, line)]);
    }
    return fields;
  }

  /** Returns the value of the first field with this name. */
  get(name: string): string | undefined {
    const value = this.raw(name.toLowerCase());
    return value && decodeHeader(value);
  }

  /** Returns the values of all fields with this name, in order. */
  getAll(name: string): string[] {
    const wanted = name.toLowerCase();
    return this.rawFields().flatMap(([own, value]) => (own.toLowerCase() === wanted ? [decodeHeader(value)] : []));
  }

  *[Symbol.iterator](): Iterator<[name: string, value: string]> {
    for (const [name, value] of this.rawFields()) yield [name, decodeHeader(value)];
  }
}
