import { OUTPUT_SIZE } from './codec.js';
import { isFault, type Reading } from './framing.js';
import { gzip } from './gzip.js';
import { MemberContent } from './member-content.js';
import { MemberFraming, sizeOf } from './member-framing.js';
import { HEADS_ONLY, type NeedsOf } from './record-parser.js';
import type { ArchiveRecord } from './record.js';
import type { Window } from './window.js';

const FIRST_STEP = 1536;
/** Inflating less than this costs no more than looking for its end. */
const MIN_SKIPPED = 2048;
/** A wrong Content-Length moves the size in the true ending by about this much at most. */
const SIZE_SLACK = 64;
/** A record that could reach further than these past its ending is inflated: it is small as stored. */
const [MAX_LOOK_AHEAD, MAX_LINKS] = [32 << 20, 4096];

/** A record in the chain of members. */
interface Link {
  readonly offset: number;
  readonly reading: Reading;
  /** Set if its end was only searched for. */
  readonly skimmed?: ArchiveRecord;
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
const isUsualHeader = (header: Buffer): boolean =>
  header[3] < 0x20 && (header[8] & ~6) === 0 && (header[9] < 20 || header[9] === 0xff);

/**
 * Finds where large gzip members end without inflating them: a member ends with its uncompressed size, which the head
 * predicts. A remote server can plant such an ending in a payload, with forged records after it. So an ending counts only
 * if it precedes the first thing that looks like a member, and a clean chain with no other ending of about that size
 * runs on past the farthest point that the member could reach.
 */
export class SkimFraming extends MemberFraming {
  /** The links from the record that is read next on. */
  #chain: Link[] = [];

  constructor(window: Window) {
    super(window, gzip);
  }

  override async read(offset: number, needsOf: NeedsOf): Promise<Reading> {
    // Recovery must see damage, and the first member shows whether the file has usable offsets at all.
    if (needsOf === HEADS_ONLY || offset === 0) return super.read(offset, needsOf);
    if (this.#chain[0]?.offset !== offset) this.#chain = [await this.#link(offset, needsOf)];
    const { reading, skimmed } = this.#chain[0];
    const isSure = !skimmed || (await this.#isConfirmed(skimmed, needsOf));
    this.#chain.shift();
    return isSure ? reading : super.read(offset, needsOf);
  }

  async #link(offset: number, needsOf: NeedsOf): Promise<Link> {
    const content = new SkimmedContent(needsOf);
    const end = await gzip.decode(this.window, offset, content);
    if (!content.isSkimmable) return { offset, reading: await this.readOn(offset, content, end) };
    const record = content.parser.finish()!;
    record.offset = offset;
    const next = await this.#findEnding(record);
    if (next === undefined) return { offset, reading: await super.read(offset, needsOf) };
    record.length = next - offset;
    return { offset, reading: { record, next }, skimmed: record };
  }

  async #findEnding(record: ArchiveRecord): Promise<number | undefined> {
    const { window } = this;
    const size = sizeOf(record) % 2 ** 32;
    const reach = this.reachOf(record);
    for (let at = record.offset + 16; (at = await window.find(gzip.magic, at + 1, reach)) < reach;) {
      const around = await window.view(at - 4, 14);
      const stated = around.readUInt32LE();
      if (stated === size) return at;
      if (at === window.size || isNear(stated, size) || isUsualHeader(around.subarray(4))) break;
    }
    return undefined;
  }

  async #isConfirmed(record: ArchiveRecord, needsOf: NeedsOf): Promise<boolean> {
    const chain = this.#chain;
    const reach = Math.min(this.reachOf(record), this.window.size);
    let next = record.offset + record.length;
    if (reach - next > MAX_LOOK_AHEAD) return false;
    for (let i = 1; next < reach; i++) {
      if (i === MAX_LINKS) return false;
      const { reading } = (chain[i] ??= await this.#link(next, needsOf));
      if (isFault(reading) || reading.quirk || reading.loss) return false;
      if (reading.record && reading.next <= reach && isNear(sizeOf(reading.record), sizeOf(record))) return false;
      next = reading.next;
    }
    return true;
  }
}
