import { decodeUtf8, detach, type ByteString } from '../core/byte-string.js';
import { fieldText, outsidePackage, type Capture } from './capture.js';
import { encodeCdxj, hasEscapeOrNul, tryParseCdxj } from './cdxj.js';
import { tryParseClassic } from './classic.js';
import type { Legend } from './legend.js';

export const LF = 0x0a;
export const MAX_LINE_LENGTH = 16 << 20;
export const BYTE_ORDER_MARK = '\xef\xbb\xbf';

/** The file that a line was read from. */
export interface LineOrigin {
  readonly name: string;
  readonly legend?: Legend;
  /** The WACZ that holds the file: its name as used in `filename` fields, and its full path or URL. */
  readonly package?: { readonly name: string; readonly location: string };
}

const NO_ORIGIN: LineOrigin = { name: '' };

/** Matches the key and the timestamp at the start of a line, if more follows them. */
const OUTLINE = /[^\0- ]+ \d{4,}(?= )/y;
/**
 * Matches a JSON object of only strings and numbers, in a line without escapes. It is several times as fast as parsing.
 */
const FLAT_OBJECT = / \{(?:"[^"]*": ?(?:"[^"]*"|[1-9]\d{0,14})(?:, ?(?=")|(?=\}))){1,64}\}$/y;
const QUOTE = 0x22;

/** A well-formed line of an index, as the bytes it was read in. Its fields are decoded only when they are asked for. */
export class IndexLine {
  /** The key, a blank and the timestamp. Lines are ordered by this. */
  readonly position: ByteString;
  #capture: Capture | undefined;
  #isFlat = false;

  private constructor(
    readonly text: ByteString,
    timeEnd: number,
    readonly origin: LineOrigin,
  ) {
    this.position = text.slice(0, timeEnd);
  }

  /** Reads CDXJ or classic CDX, without its line end. Returns `undefined` for anything else. */
  static parse(text: ByteString, origin = NO_ORIGIN): IndexLine | undefined {
    OUTLINE.lastIndex = 0;
    if (!OUTLINE.test(text)) return undefined;
    const line = new IndexLine(text, OUTLINE.lastIndex, origin);
    FLAT_OBJECT.lastIndex = OUTLINE.lastIndex;
    line.#isFlat = !hasEscapeOrNul(text) && FLAT_OBJECT.test(text);
    return line.#isFlat || line.#decode() ? line : undefined;
  }

  /** Returns the key and timestamp at the start of a line, without validating the rest. */
  static readonly positionOf = (text: ByteString): ByteString | undefined => {
    OUTLINE.lastIndex = 0;
    return OUTLINE.test(text) ? text.slice(0, OUTLINE.lastIndex) : undefined;
  };

  static of(capture: Capture, origin = NO_ORIGIN): IndexLine {
    const text = encodeCdxj(capture);
    const line = new IndexLine(text, text.indexOf(' {', text.indexOf(' ') + 1), origin);
    line.#capture = capture;
    return line;
  }

  /** Makes a copy that is safe to keep. The original's text is a substring, which keeps its whole chunk in memory. */
  detached(): IndexLine {
    return new IndexLine(detach(this.text), this.position.length, this.origin);
  }

  #decode(): Capture | undefined {
    const text = decodeUtf8(this.text);
    this.#capture = this.isCdxj ? tryParseCdxj(text) : tryParseClassic(text, this.origin.legend);
    return this.#capture;
  }

  get isCdxj(): boolean {
    return this.text.charCodeAt(this.position.length + 1) === 0x7b;
  }

  get key(): ByteString {
    return this.text.slice(0, this.text.indexOf(' '));
  }

  get timestamp(): string {
    return this.text.slice(this.text.indexOf(' ') + 1, this.position.length);
  }

  /** Returns a field other than key and timestamp, as text. In simple JSON it is found without parsing the line. */
  field(name: string): string | undefined {
    const { text } = this;
    if (this.#capture || !this.#isFlat) return fieldText(this.capture, name);
    // Searching for the bare name is faster than for a quoted one, since quotes are so frequent.
    for (let at = text.indexOf(name, this.position.length); at !== -1; at = text.indexOf(name, at + 1)) {
      let start = at + name.length + 2;
      if (
        text.charCodeAt(at - 1) !== QUOTE ||
        text.charCodeAt(start - 2) !== QUOTE ||
        text.charCodeAt(start - 1) !== 0x3a
      )
        continue;
      if (text.charCodeAt(start) === 0x20) start++;
      return text.charCodeAt(start) === QUOTE
        ? decodeUtf8(text.slice(start + 1, text.indexOf('"', start + 1)))
        : String(parseInt(text.slice(start)));
    }
    return undefined;
  }

  get capture(): Capture {
    return this.#capture ?? this.#decode()!;
  }
}

/** Returns the index of the first line feed from `start` on, or the text's length. */
export function lineEnd(text: ByteString, start: number): number {
  const end = text.indexOf('\n', start);
  return end === -1 ? text.length : end;
}

/** Slices out a line, without surrounding whitespace such as a carriage return, and without a byte order mark. */
export function lineBetween(text: ByteString, start: number, end: number): ByteString {
  if (text.charCodeAt(start) === 0xef && text.startsWith(BYTE_ORDER_MARK, start)) start += BYTE_ORDER_MARK.length;
  while (end > start && text.charCodeAt(end - 1) <= 0x20 && text.charCodeAt(end - 1) > 0) end--;
  while (start < end && (text.charCodeAt(start) === 0x20 || text.charCodeAt(start) === 0x09)) start++;
  return text.slice(start, end);
}

/**
 * Whether a line is blank, a legend (`CDX …`), metadata (`!meta …`, `@context …`) or a comment, and so can be skipped.
 */
export const isHeaderOrBlank = (line: ByteString): boolean => /^(?:$|CDX\s|[!@][a-zA-Z][\w-]* |#)/.test(line);

/** Rewrites a line from a WACZ's index so that its `filename` names the WACZ, for use in another index. */
export function unpackaged(line: IndexLine): IndexLine {
  const { package: own, name } = line.origin;
  if (own === undefined || line.capture.filename === undefined) return line;
  return IndexLine.of(outsidePackage({ ...line.capture, package: own.name }), { name });
}
