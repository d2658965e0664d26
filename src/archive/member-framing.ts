import type { Codec, MemberEnd, MemberFault, Sink } from '../compression/codec.js';
import { pullFrom } from '../compression/pull.js';
import { concatBytes, NO_BYTES, slicePieces, type Pieces } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import type { Window } from '../core/window.js';
import { CUT_SHORT, isDamaged, LENGTH_SLACK, requireRecord, type Framing, type Span } from './framing.js';
import { FirstMemberContent, ForwardedContent, MemberContent, PeekedContent } from './member-content.js';
import { FAILS_DIGEST, mend, WRONG_LENGTH } from './mend.js';
import type { ParsedRecord } from './parsed-record.js';
import { headersOnly, START_OF_PAYLOAD, type NeedsOf } from './record-parser.js';
import { reachOfMember } from './skimming.js';

/** A decoder that runs into invalid data always reports an error within this many bytes. */
const LONGEST_LUCKY_RUN = 1 << 20;
/** Every member is longer than this, so a gap of this size cannot be a lost record. */
const MAX_PADDING = 16;
const REMEDY = 'rewrite the file with `warcio recompress`, or decompress it';

const lacksBytes = ({ parser }: MemberContent): boolean =>
  !parser.cause && (!parser.record || parser.size < parser.record.size);

/** Whether a member that is shorter than its record declares still ends as a finished record does. */
function endsLikeRecord({ parser, tail }: MemberContent, record: ParsedRecord): boolean {
  if (parser.size <= record.payloadStart || !tail.endsWith('\n')) return false;
  return record.format === 'arc' || /\n\r?\n$/.test(tail) || record.blockEnd - parser.size < LENGTH_SLACK;
}

/** Reads files in which each record starts a compressed member. A record may continue in further members. */
export class MemberFraming implements Framing {
  readonly isCompressed = true;
  readonly longestNestedRun: number;

  constructor(
    readonly window: Window,
    readonly codec: Codec,
  ) {
    this.longestNestedRun = codec.longestVerbatimRun;
  }

  read(offset: number, needsOf: NeedsOf): Span | Promise<Span> {
    return this.readWhole(offset, needsOf);
  }

  check(offset: number): Span | Promise<Span> {
    return this.readWhole(offset, headersOnly);
  }

  protected readWhole(offset: number, needsOf: NeedsOf): Span | Promise<Span> {
    const Content = offset === 0 ? FirstMemberContent : MemberContent;
    return this.#readInto(offset, new Content(this.window.runtime, needsOf));
  }

  #readInto(offset: number, content: MemberContent): Span | Promise<Span> {
    const end = this.codec.decode(this.window, offset, content);
    if (end instanceof Promise) return end.then((known) => this.readOn(offset, content, known));
    return this.readOn(offset, content, end);
  }

  /** Finishes reading a record whose first member has been decoded into `content`. */
  protected readOn(offset: number, content: MemberContent, end: MemberEnd): Span | Promise<Span> {
    if (typeof end !== 'number') return this.#describeFault(offset, offset, end);
    if (content.isBlank) return { record: undefined, next: end };
    if (content.holdsAnotherRecord && offset === 0) {
      const reason = `the whole file is one ${this.codec.name} stream, so its records have no offsets; ${REMEDY}`;
      throw new SurtkitError('unsupported', reason, { file: this.window.source.name });
    }
    return lacksBytes(content) ? this.#readMoreMembers(offset, content, end) : this.#judge(offset, content, end, 1);
  }

  async #readMoreMembers(offset: number, content: MemberContent, end: number): Promise<Span> {
    let members = 1;
    while (lacksBytes(content) && (await this.#goesOnAt(end, content))) {
      const next = await this.codec.decode(this.window, end, content);
      if (typeof next !== 'number') return this.#describeFault(offset, end, next);
      end = next;
      members++;
    }
    return this.#judge(offset, content, end, members);
  }

  /** Whether the member at `offset` continues an incomplete record. */
  async #goesOnAt(offset: number, { parser, tail }: MemberContent): Promise<boolean> {
    const next = await this.#peekContent(offset);
    const { record } = parser;
    if (next.parser.size === 0) {
      const isEmptyMember = typeof (await this.codec.decode(this.window, offset, next)) === 'number';
      const looksFinished = tail.endsWith('\n') && parser.size > parser.payloadStart;
      return isEmptyMember && (!record || parser.size < record.blockEnd) && !looksFinished;
    }
    if (!record) return !next.parser.record;
    if (parser.size >= record.blockEnd) return next.isBlank;
    // A member that starts with record headers is the next record, unless it starts an archive in this one's payload.
    return !next.parser.record || (parser.size === parser.payloadStart && record.mayHoldArchive);
  }

  /** Classifies the content of the intact members from `offset` to `end` as a record or as damage. */
  #judge(offset: number, content: MemberContent, end: number, members: number): Span | Promise<Span> {
    const { parser } = content;
    const record = parser.finish();
    if (!record) return { cause: parser.cause!, searchFrom: end, isEndCertain: true };
    record.offset = offset;
    record.length = end - offset;
    if (parser.size === record.size && !content.hasExcess) return { record, next: end, quirk: undefined };
    if (parser.size < record.blockEnd && (members > 1 || !endsLikeRecord(content, record))) {
      return { cause: CUT_SHORT, searchFrom: end, isEndCertain: true };
    }
    if (content.holdsAnotherRecord) {
      return {
        record,
        next: end,
        loss: `records that do not start a ${this.codec.name} member have no offsets; ${REMEDY}`,
      };
    }
    return this.#mend(record, content);
  }

  async #mend(record: ParsedRecord, { parser: { needs, size }, tail, hasExcess }: MemberContent): Promise<Span> {
    const next = record.offset + record.length;
    const isLengthWrong = size < record.blockEnd || hasExcess;
    const reread = (): Pieces => this.#contentOf(record);
    const mended = await mend({ record, needs, size, tail, isLengthWrong, isChecksummed: true, reread }, this.window);
    if (!mended) return { cause: FAILS_DIGEST, searchFrom: next, isEndCertain: true };
    return { record: mended.record, next, quirk: mended.isMended ? WRONG_LENGTH : undefined };
  }

  /** Decodes the members of a record again. They have already been decoded once without an error. */
  #contentOf({ offset, length }: ParsedRecord): Pieces {
    return pullFrom(async (sink: Sink) => {
      for (let at = offset; at < offset + length;) {
        const end = await this.codec.decode(this.window, at, sink);
        if (typeof end !== 'number')
          throw new SurtkitError('changed', end.cause, { file: this.window.source.name, offset });
        at = end;
      }
    });
  }

  /** Describes the record at `offset`, whose member at `member` could not be decoded. */
  async #describeFault(offset: number, member: number, { cause, soundUntil, end }: MemberFault): Promise<Span> {
    const afterPadding = member === offset && soundUntil === offset ? await this.#skipPadding(offset) : undefined;
    if (afterPadding !== undefined)
      return { record: undefined, next: afterPadding, quirk: 'stray bytes between records' };
    if (end !== undefined) return { cause, searchFrom: end, isEndCertain: true };
    const searchFrom = Math.max(member + 1, soundUntil - LONGEST_LUCKY_RUN);
    return { cause, searchFrom, broken: offset < this.window.earliest ? undefined : await this.peek(offset) };
  }

  /** The offset after a few zeros or line ends, if a record or the end of the file follows them. */
  async #skipPadding(offset: number): Promise<number | undefined> {
    const start = await this.window.view(offset, MAX_PADDING);
    const firstOther = start.findIndex((byte) => byte !== 0 && byte !== 0x0a && byte !== 0x0d);
    const length = firstOther === -1 ? start.length : firstOther;
    if (length === 0 || length === MAX_PADDING) return undefined;
    return firstOther === -1 || (await this.peek(offset + length)) ? offset + length : undefined;
  }

  async #peekContent(offset: number): Promise<MemberContent> {
    const content = new PeekedContent(this.window.runtime, headersOnly);
    await this.codec.decode(this.window, offset, content);
    return content;
  }

  async peek(offset: number): Promise<ParsedRecord | undefined> {
    const record = (await this.#peekContent(offset)).parser.finish();
    if (record) record.offset = offset;
    return record;
  }

  async *stream({ offset, separator }: ParsedRecord): AsyncGenerator<Uint8Array, number> {
    const { window } = this;
    const pieces = pullFrom(async (sink) =>
      this.#readInto(offset, new ForwardedContent(window.runtime, () => START_OF_PAYLOAD, sink)),
    );
    let sent = 0;
    // The last bytes are held back until the record's true length is known, since they may be its separator.
    let held = NO_BYTES;
    try {
      let step = await pieces.next();
      for (; !step.done; step = await pieces.next()) {
        const bytes = concatBytes([held, step.value]);
        const ready = Math.max(0, bytes.length - separator.length);
        held = bytes.subarray(ready);
        sent += ready;
        if (ready > 0) yield bytes.subarray(0, ready);
      }
      const { record, next } = requireRecord(step.value, window, offset);
      if (record.blockEnd <= sent + held.length) yield held.subarray(0, record.blockEnd - sent);
      else yield* slicePieces(this.#contentOf(record), sent, record.blockEnd);
      return next;
    } finally {
      await pieces.return({ record: undefined, next: offset });
    }
  }

  findCandidate(from: number, limit: number): Promise<number> {
    return this.window.find(this.codec.magic, from, limit);
  }

  reachOf(record: ParsedRecord): number {
    return reachOfMember(record.offset, record.size);
  }

  async endsBefore(outer: ParsedRecord, offset: number, last: Span): Promise<boolean> {
    // The size in the preceding trailer is not `outer`'s if it ends an intact member, or a damaged one of equal size.
    if (!isDamaged(last) || (last.broken !== outer && last.broken?.size === outer.size)) return false;
    return this.codec.endsBefore(this.window, offset, outer.size);
  }
}
