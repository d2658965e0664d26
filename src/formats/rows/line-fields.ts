import { STANDARD_FIELDS } from '../../cdx/capture.js';
import { LF } from '../../cdx/line.js';

/** The numbers of the standard fields. Extra fields are numbered from `FIRST_EXTRA` on, in the order of the line. */
export const URL_FIELD = 0;
export const MIME = 1;
export const STATUS = 2;
export const DIGEST = 3;
export const LENGTH = 4;
export const OFFSET = 5;
export const FILENAME = 6;
export const KEY = 7;
export const TIMESTAMP = 8;
export const FIRST_EXTRA = 9;
const MAX_FIELDS = 32;

const CR = 0x0d;
const SPACE = 0x20;
const EXCLAMATION_MARK = 0x21;
const QUOTE = 0x22;
const COMMA = 0x2c;
const ZERO = 0x30;
const COLON = 0x3a;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;
const WORD = 4;
const TIMESTAMP_LENGTH = 14;
/** Every number of this many digits is exact as a double. */
const MAX_DIGITS = 15;

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

export const isNumberField = (field: number): boolean => field === STATUS || field === LENGTH || field === OFFSET;

const isLetter = (byte: number): boolean => (byte | 0x20) >= 0x61 && (byte | 0x20) <= 0x7a;

/** Matches control characters, blanks, characters that JSON escapes, and U+FFFD, which replaces invalid UTF-8. */
const NEEDS_CARE = /[\0- "\\\x7f-\x9f\s\ufffd]/;

function parseString(json: string): string | undefined {
  try {
    return JSON.parse(json) as string;
  } catch {
    return undefined;
  }
}

/**
 * Locates the fields of an ordinary CDXJ line, and checks the line in the same pass. A line is ordinary if it has a
 * URL, no name twice, and only values of printable ASCII that need no escape. Only the URL may hold non-ASCII
 * characters.
 */
export class LineFields {
  /** Where each field's value starts and ends. A field that the line lacks ends at 0. */
  readonly starts = new Int32Array(MAX_FIELDS);
  readonly ends = new Int32Array(MAX_FIELDS);
  readonly nameStarts = new Int32Array(MAX_FIELDS);
  readonly nameLengths = new Int32Array(MAX_FIELDS);
  /** One more than the number of the last field. */
  count = 0;
  /** Where the line's text ends, and where the next line starts. */
  end = 0;
  next = 0;
  readonly view: DataView;
  /** The memory that holds the URL as UTF-8: the line's own, or a separate buffer if the URL had to be decoded. */
  urlView: DataView;
  #decodedUrl = Buffer.alloc(0);
  #decodedView = viewOf(this.#decodedUrl);
  /** The first and the last four bytes of each field's name. With the length, they identify every standard name. */
  readonly #nameHeads = new Int32Array(MAX_FIELDS);
  readonly #nameTails = new Int32Array(MAX_FIELDS);

  constructor(readonly bytes: Buffer) {
    this.view = viewOf(bytes);
    this.urlView = this.view;
    for (const [field, name] of [...STANDARD_FIELDS, 'urlkey', 'timestamp'].entries()) {
      const quoted = Buffer.from(`"${name}"`);
      this.nameLengths[field] = name.length;
      this.#nameHeads[field] = quoted.readInt32LE(1);
      this.#nameTails[field] = quoted.readInt32LE(name.length + 1 - WORD);
    }
  }

  has(field: number): boolean {
    return this.ends[field] !== 0;
  }

  /** The memory that a field's `starts` and `ends` offsets refer to. */
  viewOf(field: number): DataView {
    return field === URL_FIELD ? this.urlView : this.view;
  }

  text(field: number): string {
    const isDecoded = this.viewOf(field) !== this.view;
    if (isDecoded) return this.#decodedUrl.toString('utf8', 0, this.ends[field]);
    return this.bytes.toString('latin1', this.starts[field], this.ends[field]);
  }

  name(field: number): string {
    return this.bytes.toString('latin1', this.nameStarts[field], this.nameStarts[field] + this.nameLengths[field]);
  }

  /** The number that the digits from `start` to `end` spell. */
  number(start: number, end: number): number {
    const { bytes } = this;
    let value = 0;
    for (let at = start; at < end; at++) value = value * 10 + (bytes[at] - ZERO);
    return value;
  }

  /** Reads the line at `start`, and says whether it is ordinary. */
  read(start: number): boolean {
    const { bytes, starts, ends } = this;
    const keyEnd = this.#plainEnd(start);
    const timeEnd = keyEnd + 1 + TIMESTAMP_LENGTH;
    if (keyEnd === start || bytes[keyEnd] !== SPACE || bytes[timeEnd] !== SPACE) return false;
    if (bytes[timeEnd + 1] !== OPEN_BRACE || this.#digitsEnd(keyEnd + 1) !== timeEnd) return false;
    starts[KEY] = start;
    ends[KEY] = keyEnd;
    starts[TIMESTAMP] = keyEnd + 1;
    ends[TIMESTAMP] = timeEnd;
    for (let field = 0; field < KEY; field++) ends[field] = 0;
    this.count = FIRST_EXTRA;
    this.urlView = this.view;

    let at = this.#readMember(timeEnd + 2, URL_FIELD);
    for (let likely = MIME; at !== 0 && bytes[at] === COMMA; likely++) {
      at = this.#readMember(bytes[at + 1] === SPACE ? at + 2 : at + 1, likely);
    }
    if (at === 0 || bytes[at] !== CLOSE_BRACE) return false;
    this.end = at + 1;
    this.next = bytes[at + 1] === CR ? at + 3 : at + 2;
    return bytes[this.next - 1] === LF && this.has(URL_FIELD);
  }

  /** Reads a name and its value. Returns where they end, or 0 if they are not ordinary. */
  #readMember(start: number, likely: number): number {
    const { bytes } = this;
    if (bytes[start] !== QUOTE) return 0;
    const isLikely = this.#isNameOf(likely, start + 1);
    const nameEnd = isLikely ? start + 1 + this.nameLengths[likely] : this.#plainEnd(start + 1);
    if (bytes[nameEnd] !== QUOTE || bytes[nameEnd + 1] !== COLON) return 0;
    const field = isLikely ? likely : this.#claimField(start + 1, nameEnd - start - 1);
    const from = bytes[nameEnd + 2] === SPACE ? nameEnd + 4 : nameEnd + 3;
    if (field === -1 || bytes[from - 1] !== QUOTE) return 0;
    const to = isNumberField(field) ? this.#numberEnd(from) : this.#plainEnd(from);
    if (to === from) return 0;
    if (bytes[to] !== QUOTE) return field === URL_FIELD ? this.#decodeUrl(from, to) : 0;
    this.starts[field] = from;
    this.ends[field] = to;
    return to + 1;
  }

  /** Whether the name at `start` is that of the standard field `field`, and the line has not had that field yet. */
  #isNameOf(field: number, start: number): boolean {
    if (field >= KEY || this.has(field)) return false;
    const { view } = this;
    const end = start + this.nameLengths[field];
    if (end >= this.bytes.length || this.bytes[end] !== QUOTE) return false;
    const hasHead = view.getInt32(start, true) === this.#nameHeads[field];
    return hasHead && view.getInt32(end - WORD, true) === this.#nameTails[field];
  }

  /** Finishes `#readMember` for a URL that has an escape or a non-ASCII byte at `plainEnd`. */
  #decodeUrl(start: number, plainEnd: number): number {
    const { bytes } = this;
    let end = plainEnd;
    while (bytes[end] !== QUOTE && bytes[end] >= SPACE) end++;
    if (bytes[end] !== QUOTE) return 0;
    const url = parseString(bytes.toString('utf8', start - 1, end + 1));
    if (url === undefined || NEEDS_CARE.test(url) || !url.isWellFormed()) return 0;
    if (this.#decodedUrl.length < end - start) {
      this.#decodedUrl = Buffer.alloc(2 * (end - start));
      this.#decodedView = viewOf(this.#decodedUrl);
    }
    this.urlView = this.#decodedView;
    this.starts[URL_FIELD] = 0;
    this.ends[URL_FIELD] = this.#decodedUrl.write(url);
    return end + 1;
  }

  /** The field number for a name. A new name gets the next one. Returns -1 if it may be a repeat, or is unusual. */
  #claimField(start: number, length: number): number {
    if (length < WORD - 1) return -1;
    const heads = this.#nameHeads;
    const tails = this.#nameTails;
    const { nameLengths, count } = this;
    const head = this.view.getInt32(start, true);
    const tail = this.view.getInt32(start + length - WORD, true);
    let field = 0;
    while (field < count && (heads[field] !== head || tails[field] !== tail || nameLengths[field] !== length)) field++;
    if (field < count) return this.has(field) ? -1 : field;
    // Names must start with a letter, since a JavaScript object would move a numeric name to the front.
    if (count === MAX_FIELDS || !isLetter(this.bytes[start])) return -1;
    heads[field] = head;
    tails[field] = tail;
    nameLengths[field] = length;
    this.nameStarts[field] = start;
    this.count++;
    return field;
  }

  #digitsEnd(start: number): number {
    const { bytes } = this;
    let at = start;
    while (bytes[at] >= ZERO && bytes[at] <= ZERO + 9) at++;
    return at;
  }

  /** Where a number ends, or `start` if parsing would not preserve it: it has a leading zero or too many digits. */
  #numberEnd(start: number): number {
    const end = this.#digitsEnd(start);
    return end - start > (this.bytes[start] === ZERO ? 1 : MAX_DIGITS) ? start : end;
  }

  /** Where the first blank, quote, backslash or byte outside printable ASCII is. */
  #plainEnd(start: number): number {
    const { bytes, view } = this;
    const lastWord = bytes.length - WORD;
    let at = start;
    while (at <= lastWord) {
      // Each term sets the high bit of a byte: one below `#`, one above `~`, or a backslash.
      const word = view.getInt32(at, true);
      const marks =
        ((word - 0x23232323) | (word + 0x01010101) | word | ((word ^ 0x5c5c5c5c) - 0x01010101)) & 0x80808080;
      if (marks === 0) {
        at += WORD;
        continue;
      }
      at += (31 - Math.clz32(marks & -marks)) >> 3;
      if (bytes[at] !== EXCLAMATION_MARK) return at;
      at++;
    }
    while (bytes[at] > QUOTE && bytes[at] < 0x7f && bytes[at] !== 0x5c) at++;
    return at;
  }
}
