import { SurtkitError } from '../core/errors.js';
import type { Codec, MemberFault } from '../compression/codec.js';
import { CUT_SHORT, isFault, LENGTH_SLACK, WRONG_LENGTH, type Fault, type Framing, type Reading } from './framing.js';
import { MemberContent, PeekedContent } from './member-content.js';
import { HEADS_ONLY, type NeedsOf } from './record-parser.js';
import type { ArchiveRecord } from './parsed-record.js';
import type { Window } from '../core/window.js';

/** Bytes that are not compressed data never decode without complaint for this long. */
const LONGEST_LUCKY_RUN = 1 << 20;
/** No member is this short, so nothing can have been lost in such a gap. */
const MAX_PADDING = 16;
const REMEDY = 'rewrite the file with `warcio recompress`, or decompress it';

export const sizeOf = (record: ArchiveRecord): number => record.blockEnd + record.separator.length;

const lacksBytes = ({ parser }: MemberContent): boolean =>
  !parser.cause && (!parser.record || parser.size < sizeOf(parser.record));

/** A cut member that was stored uncompressed takes in up to one block of the members after it. */
const LONGEST_OVERRUN = 128 << 10;

/** Stops a file that is one stream early, where waiting for the member's end could take minutes. */
class FirstMemberContent extends MemberContent {
  override push(bytes: Buffer, length: number): boolean {
    super.push(bytes, length);
    return this.holdsAnotherRecord && this.parser.size > this.parser.record!.blockEnd + LONGEST_OVERRUN;
  }
}

/** Records that each start a compressed member. A record may go on in further members. */
export class MemberFraming implements Framing {
  readonly longestNestedRun: number;
  readonly window: Window;
  readonly #codec: Codec;

  constructor(window: Window, codec: Codec) {
    this.window = window;
    this.#codec = codec;
    this.longestNestedRun = codec.longestVerbatimRun;
  }

  read(offset: number, needsOf: NeedsOf): Reading | Promise<Reading> {
    return this.readInto(offset, offset === 0 ? new FirstMemberContent(needsOf) : new MemberContent(needsOf));
  }

  readInto(offset: number, content: MemberContent): Reading | Promise<Reading> {
    const end = this.#codec.decode(this.window, offset, content);
    return end instanceof Promise
      ? end.then((known) => this.readOn(offset, content, known))
      : this.readOn(offset, content, end);
  }

  /** Finishes reading a record whose first member has been decoded into `content`. */
  protected readOn(offset: number, content: MemberContent, end: number | MemberFault): Reading | Promise<Reading> {
    if (typeof end !== 'number') return this.#fault(offset, offset, end);
    if (content.isBlank) return { record: undefined, next: end };
    if (content.holdsAnotherRecord && offset === 0) {
      const reason = `the whole file is one ${this.#codec.name} stream, so its records have no offsets; ${REMEDY}`;
      throw new SurtkitError('unsupported', reason, { file: this.window.source.name });
    }
    return lacksBytes(content) ? this.#readMoreMembers(offset, content, end) : this.#judge(offset, content, end, 1);
  }

  async #readMoreMembers(offset: number, content: MemberContent, end: number): Promise<Reading> {
    let members = 1;
    for (; lacksBytes(content) && (await this.#goesOnAt(end, content)); members++) {
      const next = await this.#codec.decode(this.window, end, content);
      if (typeof next !== 'number') return this.#fault(offset, end, next);
      end = next;
    }
    return this.#judge(offset, content, end, members);
  }

  #judge(offset: number, content: MemberContent, end: number, members: number): Reading {
    const { parser } = content;
    const record = parser.finish();
    if (!record) return { cause: parser.cause!, searchFrom: end, isEndCertain: true };
    record.offset = offset;
    record.length = end - offset;
    const missing = record.blockEnd - parser.size;
    const hasSeparator =
      content.endsWithLineEnd && (content.endsWithBlankLine || record.format === 'arc' || missing < LENGTH_SLACK);
    const isFinished = members === 1 && hasSeparator && parser.size > parser.payloadStart;
    if (missing > 0 && !isFinished) return { cause: CUT_SHORT, searchFrom: end, isEndCertain: true };
    if (content.holdsAnotherRecord) {
      return {
        record,
        next: end,
        loss: `records that do not start a ${this.#codec.name} member have no offsets; ${REMEDY}`,
      };
    }
    return { record, next: end, quirk: missing > 0 || content.hasExcess ? WRONG_LENGTH : undefined };
  }

  /** Whether the member at `offset` holds more of a record that lacks bytes. */
  async #goesOnAt(offset: number, { parser, endsWithLineEnd }: MemberContent): Promise<boolean> {
    const next = await this.#peekContent(offset);
    const { record } = parser;
    if (next.parser.size === 0) {
      const isEmpty = typeof (await this.#codec.decode(this.window, offset, next)) === 'number';
      return (
        isEmpty && (!record || parser.size < record.blockEnd) && !(endsWithLineEnd && parser.size > parser.payloadStart)
      );
    }
    if (!record) return !next.parser.record;
    if (parser.size >= record.blockEnd) return next.isBlank;
    // A member that starts a record is the next record, unless it is the awaited start of a stored archive.
    return !next.parser.record || (parser.size === parser.payloadStart && record.mayHoldArchive);
  }

  async #fault(offset: number, member: number, { cause, soundUntil, end }: MemberFault): Promise<Reading> {
    const start = await this.window.view(Math.max(member, this.window.earliest), MAX_PADDING);
    const padding = start.findIndex((byte) => byte !== 0 && byte !== 0x0a && byte !== 0x0d);
    const next = member + (padding === -1 ? start.length : padding);
    const isPadding = member === offset && soundUntil === offset && next > member && next < member + MAX_PADDING;
    if (isPadding && (padding === -1 || (await this.peek(next))))
      return { record: undefined, next, quirk: 'stray bytes between records' };
    if (end !== undefined) return { cause, searchFrom: end, isEndCertain: true };
    const fault: Fault = { cause, searchFrom: Math.max(member + 1, soundUntil - LONGEST_LUCKY_RUN) };
    return offset < this.window.earliest ? fault : { ...fault, broken: await this.peek(offset) };
  }

  async #peekContent(offset: number): Promise<MemberContent> {
    const content = new PeekedContent(HEADS_ONLY);
    await this.#codec.decode(this.window, offset, content);
    return content;
  }

  async peek(offset: number): Promise<ArchiveRecord | undefined> {
    const record = (await this.#peekContent(offset)).parser.finish();
    if (record) record.offset = offset;
    return record;
  }

  findCandidate(from: number, limit: number): Promise<number> {
    return this.window.find(this.#codec.magic, from, limit);
  }

  reachOf(record: ArchiveRecord): number {
    return record.offset + Math.ceil(sizeOf(record) * 1.002) + 256;
  }

  async endsBefore(outer: ArchiveRecord, offset: number, last: Reading): Promise<boolean> {
    // The size at the end of a sound member, or of a damaged one that is just as large, is that member's own.
    if (!isFault(last) || (last.broken && last.broken !== outer && sizeOf(last.broken) === sizeOf(outer))) return false;
    return this.#codec.endsBefore(this.window, offset, sizeOf(outer));
  }
}
