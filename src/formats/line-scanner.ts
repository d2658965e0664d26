import { isAscii } from 'node:buffer';
import { IndexLine, isHeaderOrBlank, LF, lineBetween, type LineOrigin } from '../cdx/line.js';
import { decodeUtf8, detach, type ByteString } from '../core/byte-string.js';
import type { LineFields } from '../lookup/filters.js';
import { LAST, type KeyRange } from '../lookup/scan.js';
import { MAX_RUN_SIZE, runBytes, runsOf, unusual, type IndexPart } from './index-parts.js';
import { LineLayout, plainEscapeLength, wordEnd } from './line-layout.js';
import type { Literal } from './literal.js';

const BLANK = 0x20;
const BACKSLASH = 0x5c;
const BYTE_ORDER_MARK_START = 0xef;
const MAX_LAYOUTS = 12;
const MAX_EXACT_DIGITS = 15;
/** Bytes become strings in pieces this small, since larger ones survive garbage collections and make the heap grow. */
const WINDOW_SIZE = 2048;

const runView = new DataView(runBytes.buffer, 0, runBytes.length);

/** Scratch space for a 14-digit timestamp, so that reading one does not turn the surrounding lines into a string. */
const timestampCodes = Array.from({ length: 14 }, () => 0);

/** Called for each line. Returns whether it took the line. */
type Visit = (line: LineScanner) => boolean;

/** The positions (key and timestamp) of the first and the last line of a part, if it has any lines. */
export interface Edges {
  readonly firstPosition: ByteString | undefined;
  readonly lastPosition: ByteString | undefined;
}

function digitsEnd(view: DataView, at: number): number {
  // Four bytes are digits if all start with the bits 0011, and still do after 6 is added to each.
  for (; ; at += 4) {
    const word = view.getInt32(at, true);
    if ((((word ^ 0x30303030) | ((word + 0x06060606) ^ 0x30303030)) & 0xf0f0f0f0) !== 0) break;
  }
  while ((view.getUint8(at) - 0x30) >>> 0 < 10) at++;
  return at;
}

/** The length of the common prefix of two lines, up to about `limit`. */
function commonLength(view: DataView, earlier: number, later: number, limit: number): number {
  for (let length = 0; length < limit; length += 4) {
    const difference = view.getInt32(earlier + length) ^ view.getInt32(later + length);
    if (difference !== 0) return length + (Math.clz32(difference) >> 3);
  }
  return limit;
}

/**
 * A cursor over the sorted lines of a part, whose accessors describe the current line. A line that fits a known layout
 * is read in place, and any other is parsed. A line that is malformed or out of order ends the pass.
 */
export class LineScanner implements LineFields {
  /** Where the current line's text lies in `runBytes`. */
  start = 0;
  end = 0;
  /** The current line, if it fits no layout. */
  parsed: IndexLine | undefined;
  /** The current line's key and timestamp share at least this many leading bytes with the last line that was taken. */
  sharedLength = 0;
  #keyEnd = 0;
  #timeEnd = 0;
  #layout: LineLayout | undefined;
  readonly #layouts: LineLayout[] = [];
  #run: Buffer = runBytes;
  #window: ByteString = '';
  #windowStart = 0;
  #isAscii = true;
  #nextEscape = 0;
  #hasEscapes = false;

  constructor(readonly origin: LineOrigin) {
    const columns = origin.legend && LineLayout.ofLegend(origin.legend);
    if (columns) this.#layouts.push(columns);
  }

  /** Some bytes of the run as text. */
  #slice(start: number, end: number, windowSize = WINDOW_SIZE): ByteString {
    if (start < this.#windowStart || end > this.#windowStart + this.#window.length) {
      this.#windowStart = Math.min(start, this.start);
      this.#window = this.#run.toString('latin1', this.#windowStart, Math.max(end, start + windowSize));
    }
    return this.#window.slice(start - this.#windowStart, end - this.#windowStart);
  }

  get text(): ByteString {
    return this.#slice(this.start, this.end);
  }

  get position(): ByteString {
    return this.#slice(this.start, this.#timeEnd);
  }

  get key(): ByteString {
    return this.#slice(this.start, this.#keyEnd, 0);
  }

  get timestamp(): string {
    const start = this.#keyEnd + 1;
    if (this.#timeEnd - start !== timestampCodes.length) return this.#slice(start, this.#timeEnd);
    for (let i = 0; i < timestampCodes.length; i++) timestampCodes[i] = runBytes[start + i];
    return String.fromCharCode(...timestampCodes);
  }

  field(name: string): string | undefined {
    if (this.parsed) return this.parsed.field(name);
    const { names, bounds, isCdxj } = this.#layout!;
    const field = names.indexOf(name);
    if (field === -1) return undefined;
    const start = bounds[2 * field];
    const end = bounds[2 * field + 1];
    // The status is tested most often, so a three-byte value is built without turning its line into a string.
    const value =
      end - start === 3
        ? String.fromCharCode(runBytes[start], runBytes[start + 1], runBytes[start + 2])
        : this.#slice(start, end);
    if (!isCdxj && value === '-') return undefined;
    const text = this.#isAscii ? value : decodeUtf8(value);
    return this.#hasEscapes && text.includes('\\') ? (JSON.parse(`"${text}"`) as string) : text;
  }

  /** Whether the literal's field matches it, or `undefined` if the raw bytes cannot decide that. */
  has(literal: Literal): boolean | undefined {
    if (this.parsed || this.#hasEscapes) return undefined;
    const { names, bounds } = this.#layout!;
    const field = names.indexOf(literal.field);
    return field !== -1 && literal.isIn(runBytes, bounds[2 * field], bounds[2 * field + 1]);
  }

  /** A field as `Number` reads it. */
  number(name: string): number {
    const field = this.parsed ? -1 : this.#layout!.names.indexOf(name);
    if (field === -1) return Number(this.field(name));
    const start = this.#layout!.bounds[2 * field];
    const end = this.#layout!.bounds[2 * field + 1];
    if (end - start > MAX_EXACT_DIGITS || digitsEnd(runView, start) !== end) return Number(this.field(name));
    let number = 0;
    for (let at = start; at < end; at++) number = 10 * number + runBytes[at] - 0x30;
    return number;
  }

  #findEscape(from: number): void {
    const found = this.#run.indexOf(BACKSLASH, from);
    this.#nextEscape = found === -1 ? this.#run.length : found;
  }

  /** Skips the escapes before `end`. Returns false at any but `\/` and `\uXXXX`, since it could be an escaped quote. */
  #passEscapes(end: number): boolean {
    while (this.#nextEscape < end) {
      const length = plainEscapeLength(runBytes, this.#nextEscape);
      if (length === 0) return false;
      const next = this.#nextEscape + length;
      if (runBytes[next] === BACKSLASH) this.#nextEscape = next;
      else this.#findEscape(next);
    }
    return true;
  }

  /** Makes the line at `start` the current one, if it fits a layout. */
  #match(start: number): boolean {
    const view = runView;
    const keyEnd = wordEnd(view, start);
    if (keyEnd === start || view.getUint8(keyEnd) !== BLANK || view.getUint8(start) === BYTE_ORDER_MARK_START)
      return false;
    const timeEnd = digitsEnd(view, keyEnd + 1);
    if (timeEnd - keyEnd <= 4) return false;
    for (const layout of this.#layouts) {
      const end = layout.match(view, timeEnd);
      if (end === -1) continue;
      const hasEscapes = end > this.#nextEscape;
      if (hasEscapes && !this.#passEscapes(end)) return false;
      this.#hasEscapes = hasEscapes && layout.isCdxj;
      this.start = start;
      this.end = end;
      this.#keyEnd = keyEnd;
      this.#timeEnd = timeEnd;
      this.#layout = layout;
      this.parsed = undefined;
      return true;
    }
    return false;
  }

  /** Makes a line of any shape the current one, unless it is a header or blank. */
  #parse(start: number, end: number): boolean {
    const stored = this.#run.toString('latin1', start, end);
    const text = lineBetween(stored, 0, stored.length);
    const line = IndexLine.parse(text, this.origin);
    if (this.#nextEscape < end) this.#findEscape(end);
    if (!line && isHeaderOrBlank(text)) return false;
    if (!line) throw unusual('a malformed line');
    this.start = text.length === stored.length ? start : start + stored.indexOf(text);
    this.end = this.start + text.length;
    this.#keyEnd = this.start + text.indexOf(' ');
    this.#timeEnd = this.start + line.position.length;
    this.parsed = line;
    this.#learn(text.slice(line.position.length));
    return true;
  }

  #learn(object: ByteString): void {
    const layouts = this.#layouts;
    if (layouts.length === MAX_LAYOUTS) return;
    if (layouts.some((layout) => layout.match(runView, this.#timeEnd) !== -1)) return;
    const layout = LineLayout.ofObject(detach(object.replace(/\\[u/]/g, '')));
    if (layout) layouts.push(layout);
  }

  #enterRun(length: number): void {
    this.#run = runBytes.subarray(0, length);
    this.#window = '';
    this.#isAscii = isAscii(this.#run);
    this.#findEscape(0);
  }

  /** Whether the run's first and last lines show that all of it lies in a range. */
  #liesIn({ start, end }: KeyRange): boolean {
    if (start === '' && end === LAST) return true;
    const run = this.#run;
    const positionOf = (line: ByteString): ByteString | undefined =>
      IndexLine.parse(lineBetween(line, 0, line.length), this.origin)?.position;
    const first = positionOf(run.toString('latin1', 0, run.indexOf(LF)));
    const last = positionOf(run.toString('latin1', run.lastIndexOf(LF, -2) + 1));
    return first !== undefined && last !== undefined && first >= start && last < end;
  }

  /** Throws if the current line sorts before the one at `previous`. */
  #follow(previous: number): void {
    const { start } = this;
    const length = this.#timeEnd - start;
    const common = commonLength(runView, previous, start, length + 1);
    if (common < this.sharedLength) this.sharedLength = common;
    // The space after the timestamp sorts before any byte that could extend it, so comparing raw bytes is enough.
    if (common <= length && runBytes[start + common] < runBytes[previous + common]) throw unusual('lines out of order');
  }

  /** Visits the lines of the current run that lie in `range`, or all. Returns its edges. */
  #scanRun(range: KeyRange | undefined, visit: Visit): Edges {
    const { length } = this.#run;
    let firstPosition: ByteString | undefined;
    let previousStart = -1;
    this.sharedLength = 0;
    for (let at = 0; at < length;) {
      const isMatched = this.#match(at);
      const lineEnd = isMatched && runBytes[this.end] === LF ? this.end : this.#run.indexOf(LF, at);
      const isLine = isMatched || this.#parse(at, lineEnd);
      at = lineEnd + 1;
      if (!isLine) continue;
      if (previousStart === -1) firstPosition = this.position;
      else this.#follow(previousStart);
      previousStart = this.start;
      if (range && (this.position < range.start || this.position >= range.end)) continue;
      if (visit(this)) this.sharedLength = MAX_RUN_SIZE;
    }
    return { firstPosition, lastPosition: firstPosition && this.position };
  }

  /** Visits the part's lines in `range`. `endRun` is called after each run, before its bytes are overwritten. */
  scan(part: IndexPart, range: KeyRange, visit: Visit, endRun?: () => void): Edges {
    let edges: Edges = { firstPosition: undefined, lastPosition: undefined };
    for (const length of runsOf(part)) {
      this.#enterRun(length);
      edges = joinEdges(edges, this.#scanRun(this.#liesIn(range) ? undefined : range, visit));
      endRun?.();
    }
    return edges;
  }
}

/** Combines the edges of two consecutive stretches of lines. Throws if they are out of order. */
export function joinEdges(earlier: Edges, later: Edges): Edges {
  if (earlier.lastPosition === undefined) return later;
  if (later.firstPosition === undefined) return earlier;
  if (later.firstPosition < earlier.lastPosition) throw unusual('lines out of order');
  return { firstPosition: earlier.firstPosition, lastPosition: later.lastPosition };
}
