import { findArcLine } from './arc.js';
import { CUT_SHORT, findHead, isFault, LENGTH_SLACK, WRONG_LENGTH, type Framing, type Reading } from './framing.js';
import { CONTENT_LENGTH, type Head } from '../http/header-block.js';
import { HEADS_ONLY, HTTP_HEAD, RecordParser, type NeedsOf } from './record-parser.js';
import type { ArchiveRecord } from './parsed-record.js';
import { holdsRecords } from './recovery.js';
import { NO_RECORD, runsIntoNextHead, WARC_MAGIC } from './warc.js';
import type { Window } from '../core/window.js';

/** An ARC that ends early ends in a line feed too often for that to mean much. */
const ARC_END_SLACK = 32;
/** Writers miscount line ends by this much. */
const ROUNDING = 4;
/** A stream can come back to the start of a record of this size. */
const MAX_REREAD = 16 << 20;
const HEAD_READ = 2048;
const MAX_STRAY_ZEROS = 8;
const [LF, CR] = [0x0a, 0x0d];
const WARC_NEEDLE = Buffer.from(WARC_MAGIC);
const WARC_WORD = WARC_NEEDLE.readUInt32BE();

/** A URL may hold a stray control character. Zeros or noise that run from one head into a later one hold many. */
const isSpoilt = ({ text }: Head): boolean => text.includes('\0') && text.match(/[\0-\x08\x0e-\x1f]/g)!.length > 3;

/** Whether the HTTP head gives the same length as the record's own, which then is not the one that is wrong. */
const isLengthConfirmed = (record: ArchiveRecord, payloadStart: number): boolean =>
  Number(record.http?.raw(CONTENT_LENGTH)) === record.offset + record.blockEnd - payloadStart;

/** Uncompressed records. Payloads are skipped, not read, unless something in them is needed. */
export class PlainFraming implements Framing {
  readonly longestNestedRun = Infinity;
  readonly window: Window;
  readonly #format: 'warc' | 'arc';
  #hasMetFault = false;

  constructor(window: Window, format: 'warc' | 'arc') {
    this.window = window;
    this.#format = format;
  }

  async #parse(offset: number, needsOf: NeedsOf): Promise<RecordParser> {
    const window = this.window;
    const parser = new RecordParser(needsOf);
    for (let at = offset; !parser.isSatisfied; at = window.end) {
      if (!window.covers(at, HEAD_READ)) await window.load(at, HEAD_READ);
      if (at >= window.end) break;
      parser.push(window.bytes, at - window.start, window.bytes.length);
    }
    const record = parser.finish();
    if (!record) return parser;
    record.offset = offset;
    record.length = record.blockEnd;
    if (record.format !== this.#format) parser.cause = NO_RECORD.cause;
    else if (isSpoilt(record.head)) parser.cause = 'record head is corrupt';
    else if (record.format === 'warc' && runsIntoNextHead(record)) parser.cause = 'record is cut short in its head';
    return parser;
  }

  /** Passes the line ends between records, and the few zero bytes that some writers leave among them. */
  async #skipSeparator(start: number): Promise<number> {
    const window = this.window;
    let zeros = 0;
    for (let at = start; ; at++) {
      if (!window.covers(at, 8)) await window.load(at, HEAD_READ);
      const byte = window.bytes[at - window.start];
      const isStray = byte === 0 && at > start && ++zeros <= MAX_STRAY_ZEROS;
      if (byte !== LF && byte !== CR && byte !== 0x20 && !isStray) return at;
    }
  }

  read(offset: number, needsOf: NeedsOf): Promise<Reading> {
    return this.#hasMetFault ? this.#readWarily(offset, needsOf) : this.#read(offset, needsOf);
  }

  /** Checks a record's ending before digesting it. Many cut records would each digest all that follows them. */
  async #readWarily(offset: number, needsOf: NeedsOf): Promise<Reading> {
    let isDeferred = false as boolean;
    const reading = await this.#read(offset, (record) => {
      const needs = needsOf(record);
      isDeferred = needs.sha1 && (record.blockLength < MAX_REREAD || this.window.source.size < Infinity);
      return isDeferred ? HTTP_HEAD : needs;
    });
    return isDeferred && !isFault(reading) ? this.#read(offset, needsOf) : reading;
  }

  async #read(offset: number, needsOf: NeedsOf): Promise<Reading> {
    const window = this.window;
    const start = offset === 0 ? await this.#skipSeparator(0) : offset;
    if (start > offset) return { record: undefined, next: start };
    const { record, cause, payloadStart } = await this.#parse(offset, needsOf);
    if (!record || cause) return { cause: cause!, searchFrom: offset + 1 };

    const end = offset + record.length;
    const next = await this.#skipSeparator(end);
    const startsRecord =
      this.#format === 'warc'
        ? next + 4 <= window.end && window.bytes.readUInt32BE(next - window.start) === WARC_WORD
        : await this.peek(next);
    if (!startsRecord && next !== window.size) return this.#findEnd(record, offset + payloadStart);
    if (next - end >= record.separator.length) return { record, next, quirk: undefined };
    if (await this.#swallowsRecords(record, next))
      return { cause: CUT_SHORT, searchFrom: offset + record.headLength, broken: record };
    return { record, next, quirk: next === window.size ? undefined : 'short or missing record separator' };
  }

  /** Whether a record is cut, and its declared end just happens to lie at that of a later one. */
  async #swallowsRecords(record: ArchiveRecord, next: number): Promise<boolean> {
    if (record.offset < this.window.earliest || (await holdsRecords(this, record))) return false;
    let at = await findHead(this, record.offset + record.headLength, next);
    const first = at;
    for (let inner; at < next && (inner = await this.peek(at));) at = await this.#skipSeparator(at + inner.length);
    return first < next && at === next;
  }

  async #textAt(start: number, end: number): Promise<string> {
    return start < this.window.earliest
      ? ''
      : (await this.window.view(start, Math.max(0, end - start))).toString('latin1');
  }

  /** Judges a record that the next one does not follow: it has a wrong length, or junk after it, or is cut short. */
  async #findEnd(record: ArchiveRecord, payloadStart: number): Promise<Reading> {
    const blockStart = record.offset + record.headLength;
    const end = record.offset + record.length;
    const isWarc = this.#format === 'warc';
    const hasSeparator = (isWarc ? /^(?:\r\n\r\n|\n\n)/ : /^\n/).test(await this.#textAt(end, end + 4));
    let next = await findHead(this, blockStart, end + LENGTH_SLACK);
    const isNested = next < end && (await holdsRecords(this, record));
    // A line feed at the declared end of an ARC record may be any.
    if (hasSeparator && (next >= end || (isNested && isWarc))) return { record, next: await this.#skipSeparator(end) };

    if (isNested) next = await this.#afterStoredArchive(record);
    if (await this.#mayEndAt(record, payloadStart, next)) {
      if (next < end)
        record.length = Math.max(record.headLength, next - record.offset - (isWarc ? record.separator.length : 0));
      return { record, next, quirk: WRONG_LENGTH };
    }
    this.#hasMetFault = true;
    const isCut = next < end || end > this.window.size;
    return {
      cause: isCut ? CUT_SHORT : 'record does not end where its head says',
      searchFrom: blockStart,
      broken: record,
    };
  }

  /** The record after one that holds an archive, whose last separator and its own stand together. Otherwise -Infinity. */
  async #afterStoredArchive({ offset, length, headLength, separator }: ArchiveRecord): Promise<number> {
    const from = offset + Math.max(headLength, length - LENGTH_SLACK);
    const both = (await this.#textAt(from, offset + length + LENGTH_SLACK)).lastIndexOf(separator.repeat(2));
    if (both === -1) return -Infinity;
    const next = await this.#skipSeparator(from + both);
    return next >= this.window.size || (await this.peek(next)) ? next : -Infinity;
  }

  /** Whether a record is whole if the next one starts at `next`, and only its declared length is wrong. */
  async #mayEndAt(record: ArchiveRecord, payloadStart: number, next: number): Promise<boolean> {
    const { offset, length, headLength, separator } = record;
    const isWarc = this.#format === 'warc';
    const end = offset + length;
    if (Math.abs(next - end) >= (isWarc || next < this.window.size ? LENGTH_SLACK : ARC_END_SLACK)) return false;
    if (Math.abs(next - separator.length - end) > ROUNDING && isLengthConfirmed(record, payloadStart)) return false;
    const tail = await this.#textAt(Math.max(payloadStart, Math.min(next - 4, end)), next);
    // A text that is cut after an empty line seldom has the line ends of a head.
    const ending = !isWarc ? /\n$/ : next < end && record.head.text.endsWith('\r\n') ? /\r\n\r\n$/ : /\n\r?\n$/;
    const endsProperly = ending.test(tail) || (!isWarc && next === offset + headLength);
    // What lies beyond the declared end must not be the remains of another record.
    return endsProperly && !/WARC-(?:Type|Date):|\0{8}/.test(tail);
  }

  async peek(offset: number): Promise<ArchiveRecord | undefined> {
    const { record, cause } = await this.#parse(offset, HEADS_ONLY);
    return cause ? undefined : record;
  }

  findCandidate(from: number, limit: number): Promise<number> {
    return this.#format === 'warc' ? this.window.find(WARC_NEEDLE, from, limit) : findArcLine(this.window, from, limit);
  }

  reachOf(record: ArchiveRecord): number {
    return record.offset + record.blockEnd;
  }

  async endsBefore(outer: ArchiveRecord, offset: number, last: Reading): Promise<boolean> {
    const inner = isFault(last) ? undefined : last.record;
    if (outer.format !== 'warc' || !inner) return false;
    const both = outer.separator.repeat(2);
    return (
      offset - inner.offset - inner.length >= both.length && (await this.#textAt(offset - both.length, offset)) === both
    );
  }
}
