import { toBytes, type ByteString } from '../core/byte-string.js';
import { hasBytesAt, type Pieces } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import type { Window } from '../core/window.js';
import type { HeaderBlock } from '../http/header-block.js';
import { findArcHeader } from './arc.js';
import { CUT_SHORT, findRecord, isDamaged, LENGTH_SLACK, requireRecord, type Framing, type Span } from './framing.js';
import { FAILS_DIGEST, mend, WRONG_LENGTH } from './mend.js';
import { NO_RECORD, type ParsedRecord } from './parsed-record.js';
import {
  headersOnly,
  HTTP_HEADERS,
  RecordParser,
  START_OF_PAYLOAD,
  type Needs,
  type NeedsOf,
} from './record-parser.js';
import { holdsRecords } from './recovery.js';
import { runsIntoNextRecord, WARC_MAGIC } from './warc.js';

/** The largest record that can be read a second time from a stream. */
export const MAX_REREAD = 16 << 20;
/** Replaces `LENGTH_SLACK` for the last ARC record, since a truncated file too often happens to end in a line feed. */
const ARC_END_SLACK = 32;
/** Writers that miscount line ends get a length wrong by at most this much. */
const MISCOUNT = 4;
const HEADER_READ = 2048;
const MAX_STRAY_ZEROS = 8;
const LF = 0x0a;
const CR = 0x0d;
const WARC_START = /* @__PURE__ */ toBytes(WARC_MAGIC);

/** Whether headers hold too many control characters. A URL may have a stray one, but corrupt bytes have many. */
const isSpoilt = ({ text }: HeaderBlock): boolean =>
  text.includes('\0') && text.match(/[\0-\x08\x0e-\x1f]/g)!.length > 3;

/** Whether the HTTP Content-Length agrees with the record's declared length, which is then taken to be right. */
const isLengthConfirmed = (record: ParsedRecord): boolean =>
  Number(record.http?.raw('content-length')) === record.blockEnd - record.payloadStart;

/** Uncompressed records. Payloads are skipped, not read, unless something in them is needed. */
export class PlainFraming implements Framing {
  readonly isCompressed = false;
  readonly longestNestedRun = Infinity;
  #hasMetDamage = false;

  constructor(
    readonly window: Window,
    private readonly format: 'warc' | 'arc',
  ) {}

  async #parse(offset: number, needsOf: NeedsOf): Promise<RecordParser> {
    const { window } = this;
    const parser = new RecordParser(window.runtime, needsOf);
    for (let at = offset; !parser.isSatisfied; at = window.end) {
      if (!window.covers(at, HEADER_READ)) await window.load(at, HEADER_READ);
      if (at >= window.end) break;
      parser.push(window.bytes, at - window.start, window.bytes.length);
    }
    const record = parser.finish();
    if (!record) return parser;
    record.offset = offset;
    record.length = record.blockEnd;
    if (record.format !== this.format) parser.cause = NO_RECORD.cause;
    else if (isSpoilt(record.headers)) parser.cause = 'record head is corrupt';
    else if (record.format === 'warc' && runsIntoNextRecord(record)) parser.cause = 'record is cut short in its head';
    return parser;
  }

  /** Passes the line ends between records, and the few zero bytes that some writers leave among them. */
  async #skipSeparator(start: number): Promise<number> {
    const { window } = this;
    let zeros = 0;
    for (let at = start; ; at++) {
      if (!window.covers(at, 8)) await window.load(at, HEADER_READ);
      const byte = window.bytes[at - window.start];
      if (byte === 0) zeros++;
      const isStrayZero = byte === 0 && at > start && zeros <= MAX_STRAY_ZEROS;
      if (byte !== LF && byte !== CR && byte !== 0x20 && !isStrayZero) return at;
    }
  }

  /** The text between two offsets, or `''` if a stream can no longer go back to `start`. */
  async #textBetween(start: number, end: number): Promise<ByteString> {
    return start < this.window.earliest ? '' : this.window.text(start, Math.max(0, end - start));
  }

  read(offset: number, needsOf: NeedsOf): Promise<Span> {
    return this.#hasMetDamage ? this.#readWarily(offset, needsOf) : this.#read(offset, needsOf);
  }

  check(offset: number): Promise<Span> {
    return this.#read(offset, headersOnly);
  }

  /** Checks a record's end before hashing it. Otherwise each of many cut records would hash all that follows it. */
  async #readWarily(offset: number, needsOf: NeedsOf): Promise<Span> {
    let isDeferred = false as boolean;
    const span = await this.#read(offset, (record) => {
      const needs = needsOf(record);
      const isHashed = needs.sha1 || needs.watch !== undefined;
      isDeferred = isHashed && (record.blockLength < MAX_REREAD || !this.window.isStream);
      return isDeferred ? HTTP_HEADERS : needs;
    });
    return isDeferred && !isDamaged(span) ? this.#read(offset, needsOf) : span;
  }

  async #read(offset: number, needsOf: NeedsOf): Promise<Span> {
    const { window } = this;
    const start = offset === 0 ? await this.#skipSeparator(0) : offset;
    if (start > offset) return { record: undefined, next: start };
    const { record, cause, needs } = await this.#parse(offset, needsOf);
    if (!record || cause) return { cause: cause!, searchFrom: offset + 1 };

    const end = offset + record.length;
    const next = await this.#skipSeparator(end);
    const startsRecord =
      this.format === 'warc' ? hasBytesAt(window.bytes, next - window.start, WARC_START) : await this.peek(next);
    if (!startsRecord && next !== window.size) return this.#findEnd(record, needs);
    if (next - end === record.separator.length) return { record, next, quirk: undefined };
    return this.#judgeSeparator(record, needs, next);
  }

  /** Judges a record that is followed by fewer or more line ends than its separator has. */
  async #judgeSeparator(record: ParsedRecord, needs: Needs, next: number): Promise<Span> {
    const isShort = next < record.offset + record.size;
    if (isShort && (await this.#swallowsRecords(record, next))) {
      return { cause: CUT_SHORT, searchFrom: record.offset + record.headerLength, broken: record };
    }
    const span = await this.#mend(record, needs, next, false);
    if (isDamaged(span) || span.quirk || !isShort || next === this.window.size) return span;
    return { ...span, quirk: 'short or missing record separator' };
  }

  async #mend(record: ParsedRecord, needs: Needs, next: number, isLengthWrong: boolean): Promise<Span> {
    const size = next - record.offset;
    const tail = await this.#textBetween(next - 4, next);
    const reread = (): Pieces => this.window.pieces(record.offset, next);
    const mended = await mend({ record, needs, size, tail, isLengthWrong, isChecksummed: false, reread }, this.window);
    if (!mended) return { cause: FAILS_DIGEST, searchFrom: next, isEndCertain: true };
    return { record: mended.record, next, quirk: mended.isMended ? WRONG_LENGTH : undefined };
  }

  /** Whether a record is truncated, and its declared end only happens to coincide with the end of a later record. */
  async #swallowsRecords(record: ParsedRecord, next: number): Promise<boolean> {
    if (record.offset < this.window.earliest || (await holdsRecords(this, record))) return false;
    let at = await findRecord(this, record.offset + record.headerLength, next);
    if (at >= next) return false;
    while (at < next) {
      const inner = await this.peek(at);
      if (!inner) break;
      at = await this.#skipSeparator(at + inner.length);
    }
    return at === next;
  }

  /** Judges a record whose declared end no record follows: it has junk after it, or a wrong length, or is cut short. */
  async #findEnd(record: ParsedRecord, needs: Needs): Promise<Span> {
    const blockStart = record.offset + record.headerLength;
    const end = record.offset + record.length;
    const isWarc = this.format === 'warc';
    const hasSeparator = (isWarc ? /^(?:\r\n\r\n|\n\n)/ : /^\n/).test(await this.#textBetween(end, end + 4));
    const firstFound = await findRecord(this, blockStart, end + LENGTH_SLACK);
    const isNested = firstFound < end && (await holdsRecords(this, record));
    // An ARC's separator is one line feed, which is too weak a sign when records were found before it.
    const isWhole = hasSeparator && (firstFound >= end || (isNested && isWarc));
    if (isWhole) return { record, next: await this.#skipSeparator(end) };

    const next = isNested ? await this.#afterStoredArchive(record) : firstFound;
    if (await this.#mayEndAt(record, next)) {
      const separatorLength = isWarc ? record.separator.length : 0;
      if (next < end) record.length = Math.max(record.headerLength, next - record.offset - separatorLength);
      return this.#mend(record, needs, next, true);
    }
    this.#hasMetDamage = true;
    const cause = next < end || end > this.window.size ? CUT_SHORT : 'record does not end where its head says';
    return { cause, searchFrom: blockStart, broken: record };
  }

  /**
   * Finds the record after one that holds an archive. It looks for two separators in a row: the inner archive's last,
   * and the outer record's own. Returns -Infinity if there is no such place.
   */
  async #afterStoredArchive({ offset, length, headerLength, separator }: ParsedRecord): Promise<number> {
    const from = offset + Math.max(headerLength, length - LENGTH_SLACK);
    const both = (await this.#textBetween(from, offset + length + LENGTH_SLACK)).lastIndexOf(separator.repeat(2));
    if (both === -1) return -Infinity;
    const next = await this.#skipSeparator(from + both);
    return next >= this.window.size || (await this.peek(next)) ? next : -Infinity;
  }

  /** Whether a record can be whole, with only its declared length wrong, if the next one starts at `next`. */
  async #mayEndAt(record: ParsedRecord, next: number): Promise<boolean> {
    const { offset, length, separator } = record;
    const end = offset + length;
    const slack = this.format === 'arc' && next >= this.window.size ? ARC_END_SLACK : LENGTH_SLACK;
    if (Math.abs(next - end) >= slack) return false;
    if (Math.abs(next - separator.length - end) > MISCOUNT && isLengthConfirmed(record)) return false;
    const ending = await this.#textBetween(Math.max(offset + record.payloadStart, Math.min(next - 4, end)), next);
    // What lies beyond the declared end must not be the remains of another record.
    if (/WARC-(?:Type|Date):|\0{8}/.test(ending)) return false;
    if (this.format === 'arc') return ending.endsWith('\n') || next === offset + record.headerLength;
    // Requiring CRLF, as in the record's headers, keeps a payload cut after an empty line from passing as whole.
    const needsCrlf = next < end && record.headers.text.endsWith('\r\n');
    return needsCrlf ? ending.endsWith('\r\n\r\n') : /\n\r?\n$/.test(ending);
  }

  async peek(offset: number): Promise<ParsedRecord | undefined> {
    const { record, cause } = await this.#parse(offset, headersOnly);
    return cause ? undefined : record;
  }

  async *stream({ offset, blockEnd }: ParsedRecord): AsyncGenerator<Uint8Array, number> {
    const { window } = this;
    if (window.isStream && blockEnd > MAX_REREAD) return yield* this.#streamAsDeclared(offset, offset + blockEnd);
    const { record, next } = requireRecord(await this.#read(offset, () => START_OF_PAYLOAD), window, offset);
    yield* window.pieces(offset, offset + record.blockEnd);
    return next;
  }

  /** A stream cannot look at the end of a huge record first, so the end is checked when it comes, and is not mended. */
  async *#streamAsDeclared(offset: number, end: number): AsyncGenerator<Uint8Array, number> {
    const { window } = this;
    yield* window.pieces(offset, end);
    const next = await this.#skipSeparator(end);
    if (next === window.size || (next < window.size && (await this.peek(next)))) return next;
    const cause = end > window.size ? CUT_SHORT : 'record does not end where its head says';
    throw new SurtkitError('damaged', cause, { file: window.source.name, offset });
  }

  findCandidate(from: number, limit: number): Promise<number> {
    return this.format === 'warc' ? this.window.find(WARC_START, from, limit) : findArcHeader(this.window, from, limit);
  }

  reachOf(record: ParsedRecord): number {
    return record.offset + record.blockEnd;
  }

  async endsBefore(outer: ParsedRecord, offset: number, last: Span): Promise<boolean> {
    const inner = isDamaged(last) ? undefined : last.record;
    if (outer.format !== 'warc' || !inner) return false;
    const both = outer.separator.repeat(2);
    const hasRoomForBoth = offset - inner.offset - inner.length >= both.length;
    return hasRoomForBoth && (await this.#textBetween(offset - both.length, offset)) === both;
  }
}
