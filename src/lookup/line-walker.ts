import { isHeaderOrBlank, lineBetween, lineEnd } from '../cdx/line.js';
import type { ByteString } from '../core/byte-string.js';
import { SurtkitError, type Damage } from '../core/errors.js';
import type { Eager, KeyRange, Positioned, Scan } from './scan.js';

/** Some whole lines of an index file. */
export interface Chunk {
  readonly text: ByteString;
  readonly file: string;
  /** The file offset of the text, or of the compressed block that holds it. */
  readonly offset: number;
  /** The compressed length of a ZipNum block. Lines in such a block have no file offsets of their own. */
  readonly storedLength?: number;
}

export type NextChunk = () => Eager<Chunk | undefined>;

/** How the lines of one kind of file are read. */
export interface Syntax<Line extends Positioned> {
  parse(text: ByteString): Line | undefined;
  /** Returns a line's key and timestamp, more cheaply than `parse`. */
  positionOf(text: ByteString): ByteString | undefined;
  onDamage(damage: Damage): void;
}

const NO_CHUNK: Chunk = { text: '', file: '', offset: 0 };
const FIRST_BATCH = 1;
const MAX_BATCH = 1024;
/** In a longer text, such as a ZipNum block, binary search finds a key faster than `indexOf` does. */
const MAX_SEARCHED_TEXT = 32 << 10;

export function unsortedError(file: string, offset: number): SurtkitError {
  return new SurtkitError(
    'unsorted',
    'lines are out of order, so lookups would miss captures; sort the index with `surtkit merge`',
    { file, offset },
  );
}

const lineStart = (text: ByteString, at: number): number => (at === 0 ? 0 : text.lastIndexOf('\n', at - 1) + 1);

/** Turns chunks into the lines of a range, forwards or backwards, and checks their order on the way. */
class LineWalker<Line extends Positioned> {
  #chunk: Chunk = NO_CHUNK;
  /** The walk's index in the chunk, always at a line start. Unread lines lie after it, or before it in reverse. */
  #at = 0;
  #previous: ByteString | undefined;
  #batchSize = FIRST_BATCH;
  #isDone = false;
  /** Whether the chunk is known to end within the range. */
  #isInside = false;

  constructor(
    private readonly chunks: NextChunk,
    private readonly syntax: Syntax<Line>,
    private readonly range: KeyRange,
    private readonly reverse: boolean,
  ) {}

  next(): Eager<Line[] | undefined> {
    if (this.#isDone) return undefined;
    if (this.reverse ? this.#at > 0 : this.#at < this.#chunk.text.length) return this.#take();
    const chunk = this.chunks();
    return chunk instanceof Promise ? chunk.then((awaited) => this.#enter(awaited)) : this.#enter(chunk);
  }

  #enter(chunk: Chunk | undefined): Line[] | undefined {
    if (!chunk) return undefined;
    this.#chunk = chunk;
    this.#at = this.reverse ? chunk.text.length : 0;
    this.#isInside = this.#previous !== undefined && !this.reverse && this.#endsBefore(this.range.end);
    if (this.#previous === undefined) this.#at = this.#find(this.reverse ? this.range.end : this.range.start);
    return this.#take();
  }

  #endsBefore(bound: ByteString): boolean {
    const { text } = this.#chunk;
    const position = this.syntax.positionOf(text.slice(lineStart(text, Math.max(0, text.length - 1))));
    return position !== undefined && position < bound;
  }

  /** The start of the chunk's first line that does not sort before `bound`. */
  #find(bound: ByteString): number {
    const { text } = this.#chunk;
    // Most lookups are for a key that exists, and `indexOf` finds that faster than binary search.
    const isSearched = text.length <= MAX_SEARCHED_TEXT && bound.endsWith(' ') && !text.startsWith(bound);
    const found = isSearched ? text.indexOf(`\n${bound}`) : -1;
    if (found !== -1 && text.charCodeAt(0) > 0x20 && text.charCodeAt(0) < 0x7f) return found + 1;
    let low = 0;
    for (let high = text.length; low < high;) {
      const middle = lineStart(text, (low + high) >>> 1);
      let position: ByteString | undefined;
      let end = middle;
      for (let start = middle; position === undefined && start < high; start = end + 1) {
        end = lineEnd(text, start);
        position = this.syntax.positionOf(lineBetween(text, start, end));
      }
      if (position !== undefined && position < bound) low = end + 1;
      else high = middle;
    }
    return Math.min(low, text.length);
  }

  /**
   * Whether a line lies past the end of the range, in the direction of the walk. It throws if the line is out of order.
   */
  #passesRange(position: ByteString, start: number, end: number): boolean {
    const { reverse, range } = this;
    const previous = this.#previous ?? (reverse ? range.end : range.start);
    if (reverse ? position > previous : position < previous)
      throw unsortedError(this.#chunk.file, this.#place(start, end).offset);
    this.#previous = position;
    return !this.#isInside && (reverse ? position < range.start : position >= range.end);
  }

  #take(): Line[] | undefined {
    const { reverse } = this;
    const { text } = this.#chunk;
    const lines: Line[] = [];
    while (lines.length < this.#batchSize && (reverse ? this.#at > 0 : this.#at < text.length)) {
      const start = reverse ? lineStart(text, this.#at - 1) : this.#at;
      const end = lineEnd(text, start);
      this.#at = reverse ? start : end + 1;
      const line = this.#parse(start, end);
      if (!line) continue;
      this.#isDone = this.#passesRange(line.position, start, end);
      if (this.#isDone) break;
      lines.push(line);
    }
    this.#batchSize = Math.min(MAX_BATCH, this.#batchSize * 8);
    return this.#isDone && lines.length === 0 ? undefined : lines;
  }

  #parse(start: number, end: number): Line | undefined {
    const text = lineBetween(this.#chunk.text, start, end);
    const line = this.syntax.parse(text);
    if (!line && !isHeaderOrBlank(text))
      this.syntax.onDamage({ ...this.#place(start, end), cause: 'malformed index line' });
    return line;
  }

  #place(start: number, end: number): Omit<Damage, 'cause'> {
    const { file, offset, storedLength } = this.#chunk;
    return storedLength === undefined
      ? { file, offset: offset + start, length: end - start }
      : { file, offset, length: storedLength };
  }
}

export function walkLines<Line extends Positioned>(
  chunks: NextChunk,
  syntax: Syntax<Line>,
  range: KeyRange,
  reverse: boolean,
): Scan<Line> {
  const walker = new LineWalker(chunks, syntax, range, reverse);
  return () => walker.next();
}
