import { OUTPUT_SIZE } from '../compression/codec.js';
import { gzip } from '../compression/gzip.js';
import { whenReady } from '../core/byte-source.js';
import { uint32At } from '../core/bytes.js';
import type { Window } from '../core/window.js';
import { isDamaged, type Span } from './framing.js';
import { MemberContent } from './member-content.js';
import { MemberFraming } from './member-framing.js';
import type { ParsedRecord } from './parsed-record.js';
import type { NeedsOf } from './record-parser.js';

const FIRST_STEP = 1536;
/** Inflating less than this costs no more than looking for its end. */
const MIN_SKIPPED = 2048;
/** A wrong Content-Length moves the size in the true trailer by about this much at most. */
const SIZE_SLACK = 64;
/** A record that could reach further than this past its trailer is inflated instead, since it is small as stored. */
const MAX_LOOK_AHEAD = 32 << 20;
/** The records that are read ahead to confirm a trailer may hold about this much memory. */
const MAX_HELD_BYTES = 4 << 20;

const MIN_MEMBER = 18;
const GZIP_HEADER = 10;
/** A gzip trailer ends with the uncompressed size. */
const SIZE_FIELD = 4;

/** A record that has been read ahead. */
interface ChainLink {
  readonly offset: number;
  readonly next: number;
  readonly span: Span;
  /** The record's uncompressed size. */
  readonly size: number;
  /** About how much memory its headers and body hold. */
  readonly weight: number;
  /** Whether it is a record with neither damage nor a quirk. */
  readonly isClean: boolean;
  /** How far its member could reach if its trailer was only searched for, and otherwise 0. */
  readonly reach: number;
}

function toLink(offset: number, span: Span, reach = 0): ChainLink {
  if (isDamaged(span)) return { offset, next: offset, span, size: 0, weight: 0, isClean: false, reach };
  const { record, next, quirk, loss } = span;
  const weight = FIRST_STEP + (record ? record.payloadStart + (record.body?.length ?? 0) : 0);
  return { offset, next, span, size: record?.size ?? 0, weight, isClean: !quirk && !loss, reach };
}

/** Stops after the headers of a large record, unless its payload is needed. */
class SkimmedContent extends MemberContent {
  isSkimmable = false;

  override get room(): number {
    if (this.parser.payloadStart !== -1) return OUTPUT_SIZE;
    return Math.min(OUTPUT_SIZE, Math.max(FIRST_STEP, this.parser.size));
  }

  override push(bytes: Uint8Array, length: number): boolean {
    const { parser } = this;
    const hadHeaders = parser.payloadStart !== -1;
    super.push(bytes, length);
    this.isSkimmable = !hadHeaders && parser.isSatisfied && (parser.record?.blockEnd ?? 0) > parser.size + MIN_SKIPPED;
    return this.isSkimmable;
  }
}

/** Compares modulo 2^32, as gzip stores sizes. */
const isNear = (a: number, b: number): boolean => Math.abs((a - b) | 0) <= SIZE_SLACK;

/** Whether a gzip header has flags and a system that writers use. Random bytes pass once in some hundred gigabytes. */
const isUsualHeader = (bytes: Uint8Array, at: number): boolean =>
  bytes[at + 3] < 0x20 && (bytes[at + 8] & ~6) === 0 && (bytes[at + 9] < 20 || bytes[at + 9] === 0xff);

/**
 * Finds where large gzip members end without inflating them: a trailer holds the uncompressed size, which the record's
 * headers predict. A remote server can plant such a trailer in a payload, with forged records after it. So a trailer
 * counts only if it precedes the first thing that looks like a member, and a clean chain of records with no other trailer
 * of about that size runs on past the farthest point that the member could reach.
 */
export class SkimFraming extends MemberFraming {
  /** The records that have been read ahead, starting with the one that is wanted next. */
  readonly #chain: ChainLink[] = [];

  constructor(window: Window) {
    super(window, gzip);
  }

  override read(offset: number, needsOf: NeedsOf): Span | Promise<Span> {
    // The first member shows whether the file has usable offsets at all.
    if (offset === 0) return this.readWhole(offset, needsOf);
    const chain = this.#chain;
    if (chain[0]?.offset !== offset) chain.length = 0;
    const link = chain[0] ?? this.#readLink(offset, needsOf);
    if (link instanceof Promise || link.reach > 0) return this.#confirm(link, needsOf);
    chain.shift();
    return link.span;
  }

  #readLink(offset: number, needsOf: NeedsOf): ChainLink | Promise<ChainLink> {
    const content = new SkimmedContent(this.window.runtime, needsOf);
    const inflated = (span: Span | Promise<Span>): ChainLink | Promise<ChainLink> =>
      whenReady(span, (known) => toLink(offset, known));
    return whenReady(gzip.decode(this.window, offset, content), (end) => {
      if (!content.isSkimmable) return inflated(this.readOn(offset, content, end));
      const record = content.parser.finish()!;
      record.offset = offset;
      return whenReady(this.#findEnd(record, offset + MIN_MEMBER), (next) => {
        if (next === undefined) return inflated(this.readWhole(offset, needsOf));
        record.length = next - offset;
        return toLink(offset, { record, next, quirk: undefined }, this.reachOf(record));
      });
    });
  }

  /** The offset after the trailer that fits a record, or `undefined` if anything doubtful comes first. */
  #findEnd(record: ParsedRecord, from: number): number | undefined | Promise<number | undefined> {
    const { window } = this;
    const { bytes, start, end } = window;
    const size = record.size >>> 0;
    const reach = this.reachOf(record);
    while (from < reach && window.covers(from - SIZE_FIELD, SIZE_FIELD + GZIP_HEADER)) {
      const found = window.runtime.indexOf(bytes, gzip.magic, from - start);
      const at = found === -1 ? end : start + found;
      if (at + GZIP_HEADER > end && end < window.size) {
        from = Math.max(from, end - GZIP_HEADER + 1);
        break;
      }
      const stated = uint32At(bytes, at - start - SIZE_FIELD);
      if (at < reach && stated === size) return at;
      if (found === -1 || isNear(stated, size) || isUsualHeader(bytes, found)) return undefined;
      from = at + 1;
    }
    if (from >= reach) return undefined;
    return window.load(from - SIZE_FIELD, SIZE_FIELD + GZIP_HEADER).then(() => this.#findEnd(record, from));
  }

  /** Reads ahead as far as the first link's member could reach, and inflates that member after all if in doubt. */
  async #confirm(pending: ChainLink | Promise<ChainLink>, needsOf: NeedsOf): Promise<Span> {
    const chain = this.#chain;
    const link = pending instanceof Promise ? await pending : pending;
    chain[0] = link;
    const reach = Math.min(link.reach, this.window.size);
    let isSure = reach - link.next <= MAX_LOOK_AHEAD;
    let held = 0;
    for (let i = 1; isSure && chain[i - 1].next < reach; i++) {
      if (i === chain.length) {
        const read = this.#readLink(chain[i - 1].next, needsOf);
        chain.push(read instanceof Promise ? await read : read);
      }
      const { isClean, size, next, weight } = chain[i];
      const hasRivalTrailer = next <= reach && isNear(size, link.size);
      held += weight;
      isSure = isClean && held < MAX_HELD_BYTES && !hasRivalTrailer;
    }
    chain.shift();
    return isSure ? link.span : this.readWhole(link.offset, needsOf);
  }
}
