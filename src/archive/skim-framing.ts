import { whenReady } from '../core/byte-source.js';
import { OUTPUT_SIZE } from '../compression/codec.js';
import { isFault, type Passage, type Reading } from './framing.js';
import { gzip } from '../compression/gzip.js';
import { MemberContent } from './member-content.js';
import { MemberFraming, sizeOf } from './member-framing.js';
import { HEADS_ONLY, type NeedsOf } from './record-parser.js';
import type { ArchiveRecord } from './parsed-record.js';
import type { Window } from '../core/window.js';

const FIRST_STEP = 1536;
/** Inflating less than this costs no more than looking for its end. */
const MIN_SKIPPED = 2048;
/** A wrong Content-Length moves the size in the true ending by about this much at most. */
const SIZE_SLACK = 64;
/** A record that could reach further than these past its ending is inflated: it is small as stored. */
const [MAX_LOOK_AHEAD, MAX_HELD_BYTES] = [32 << 20, 4 << 20];

const [MIN_MEMBER, HEADER, SIZE_FIELD] = [18, 10, 4];

/** A record in the chain of members. */
interface Link {
  readonly offset: number;
  readonly next: number;
  /** Uncompressed. */
  readonly size: number;
  /** About how much memory its heads and body hold. */
  readonly weight: number;
  readonly reading: Reading;
  readonly isClean: boolean;
  /** Whether its end was only searched for. */
  readonly isSkimmed: boolean;
}

function toLink(offset: number, reading: Reading, isSkimmed: boolean): Link {
  if (isFault(reading)) return { offset, next: offset, size: 0, weight: 0, reading, isClean: false, isSkimmed };
  const { record, next, quirk, loss } = reading;
  const weight =
    FIRST_STEP + (record ? record.headLength + (record.http?.text.length ?? 0) + (record.body?.length ?? 0) : 0);
  return { offset, next, weight, size: record ? sizeOf(record) : 0, reading, isClean: !quirk && !loss, isSkimmed };
}

/** Stops after the heads of a large record, unless its payload is needed. */
class SkimmedContent extends MemberContent {
  isSkimmable = false;

  override get room(): number {
    return this.parser.payloadStart === -1
      ? Math.min(OUTPUT_SIZE, Math.max(FIRST_STEP, this.parser.size))
      : OUTPUT_SIZE;
  }

  override push(bytes: Buffer, length: number): boolean {
    const { parser } = this;
    const hadHeads = parser.payloadStart !== -1;
    super.push(bytes, length);
    return (this.isSkimmable =
      !hadHeads && parser.isSatisfied && (parser.record?.blockEnd ?? 0) > parser.size + MIN_SKIPPED);
  }
}

const isNear = (a: number, b: number): boolean => Math.abs((a - b) | 0) <= SIZE_SLACK;

/** The flags, extra flags and operating system that writers use. Random bytes pass once in some hundred gigabytes. */
const isUsualHeader = (bytes: Buffer, at: number): boolean =>
  bytes[at + 3] < 0x20 && (bytes[at + 8] & ~6) === 0 && (bytes[at + 9] < 20 || bytes[at + 9] === 0xff);

/**
 * Finds where large gzip members end without inflating them: a member ends with its uncompressed size, which the head
 * predicts. A remote server can plant such an ending in a payload, with forged records after it. So an ending counts only
 * if it precedes the first thing that looks like a member, and a clean chain with no other ending of about that size
 * runs on past the farthest point that the member could reach.
 */
export class SkimFraming extends MemberFraming {
  /** The links from the record that is read next on. */
  readonly #chain: Link[] = [];

  constructor(window: Window) {
    super(window, gzip);
  }

  override read(offset: number, needsOf: NeedsOf): Reading | Promise<Reading> {
    // Recovery must see damage, and the first member shows whether the file has usable offsets at all.
    if (needsOf === HEADS_ONLY || offset === 0) return super.read(offset, needsOf);
    const chain = this.#chain;
    if (chain[0]?.offset !== offset) chain.length = 0;
    const link = chain[0] ?? this.#link(offset, needsOf);
    if (link instanceof Promise || link.isSkimmed) return this.#confirm(link, needsOf);
    chain.shift();
    return link.reading;
  }

  #link(offset: number, needsOf: NeedsOf): Link | Promise<Link> {
    const content = new SkimmedContent(needsOf);
    return whenReady(gzip.decode(this.window, offset, content), (end) => {
      const inflated = (reading: Reading | Promise<Reading>): Link | Promise<Link> =>
        whenReady(reading, (known) => toLink(offset, known, false));
      if (!content.isSkimmable) return inflated(this.readOn(offset, content, end));
      const record = content.parser.finish()!;
      record.offset = offset;
      return whenReady(this.#findEnding(record, offset + MIN_MEMBER), (next) => {
        if (next === undefined) return inflated(super.read(offset, needsOf));
        record.length = next - offset;
        return toLink(offset, { record, next, quirk: undefined }, true);
      });
    });
  }

  #findEnding(record: ArchiveRecord, from: number): number | undefined | Promise<number | undefined> {
    const { bytes, start, end, size: fileSize } = this.window;
    const size = sizeOf(record) >>> 0;
    const reach = this.reachOf(record);
    while (from < reach && this.window.covers(from - SIZE_FIELD, SIZE_FIELD + HEADER)) {
      const found = bytes.indexOf(gzip.magic, from - start);
      const at = found === -1 ? end : start + found;
      if (at + HEADER > end && end < fileSize) {
        from = Math.max(from, end - HEADER + 1);
        break;
      }
      const stated = bytes.readUInt32LE(at - start - SIZE_FIELD);
      if (at < reach && stated === size) return at;
      if (found === -1 || isNear(stated, size) || isUsualHeader(bytes, found)) return undefined;
      from = at + 1;
    }
    return from < reach
      ? this.window.load(from - SIZE_FIELD, SIZE_FIELD + HEADER).then(() => this.#findEnding(record, from))
      : undefined;
  }

  async #confirm(pending: Link | Promise<Link>, needsOf: NeedsOf): Promise<Reading> {
    const chain = this.#chain;
    const link = (chain[0] = pending instanceof Promise ? await pending : pending);
    const reach = link.isSkimmed ? Math.min(this.reachOf((link.reading as Passage).record!), this.window.size) : 0;
    let isSure = reach - link.next <= MAX_LOOK_AHEAD;
    for (let i = 1, held = 0; isSure && chain[i - 1].next < reach; i++) {
      if (i === chain.length) {
        const made = this.#link(chain[i - 1].next, needsOf);
        chain.push(made instanceof Promise ? await made : made);
      }
      const { isClean, size, next, weight } = chain[i];
      isSure = isClean && (held += weight) < MAX_HELD_BYTES && !(next <= reach && isNear(size, link.size));
    }
    chain.shift();
    return isSure ? link.reading : super.read(link.offset, needsOf);
  }
}
