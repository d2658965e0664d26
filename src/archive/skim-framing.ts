import { OUTPUT_SIZE } from '../compression/codec.js';
import { gzip } from '../compression/gzip.js';
import { whenReady } from '../core/byte-source.js';
import type { Window } from '../core/window.js';
import { isDamaged, type Span } from './framing.js';
import { MemberContent } from './member-content.js';
import { MemberFraming } from './member-framing.js';
import { FIRST_LOOK, type NeedsOf } from './record-parser.js';
import { castsDoubt, findTrailer, isWorthSkipping, reachesTooFar, type ChainLink } from './skimming.js';

/** The records that are read ahead to confirm a trailer may hold about this much memory. */
const MAX_HELD_BYTES = 32 << 20;

/** A span that has been read ahead. */
interface SpanLink extends ChainLink<Span> {
  readonly offset: number;
  /** Roughly how much memory the record's headers and body take. */
  readonly weight: number;
  /** Whether it is a record with neither damage nor a quirk. */
  readonly isClean: boolean;
}

function toLink(offset: number, span: Span, reach = 0): SpanLink {
  if (isDamaged(span)) return { offset, next: offset, item: span, size: 0, weight: 0, isClean: false, reach };
  const { record, next, quirk, loss } = span;
  const weight = FIRST_LOOK + (record ? record.payloadStart + (record.body?.length ?? 0) : 0);
  return { offset, next, item: span, size: record?.size ?? 0, weight, isClean: !quirk && !loss, reach };
}

/** Stops after the headers of a large record, unless its payload is needed. */
class SkimmedContent extends MemberContent {
  isSkimmable = false;

  override get room(): number {
    if (this.parser.payloadStart !== -1) return OUTPUT_SIZE;
    return Math.min(OUTPUT_SIZE, Math.max(FIRST_LOOK, this.parser.size));
  }

  override push(bytes: Uint8Array, length: number): boolean {
    const { parser } = this;
    const hadHeaders = parser.payloadStart !== -1;
    super.push(bytes, length);
    const { record } = parser;
    this.isSkimmable = !hadHeaders && record !== undefined && parser.isSatisfied && isWorthSkipping(record);
    return this.isSkimmable;
  }
}

/**
 * Finds the ends of gzip members by searching for their trailers where that is safe (see skimming.ts), or inflates
 * them.
 */
export class SkimFraming extends MemberFraming {
  /** The records that have been read ahead, starting with the one that is wanted next. */
  readonly #chain: SpanLink[] = [];

  constructor(window: Window) {
    super(window, gzip);
  }

  override read(offset: number, needsOf: NeedsOf): Span | Promise<Span> {
    // The first member is always inflated, to detect a file that is one gzip stream and so has no usable offsets.
    if (offset === 0) return this.readWhole(offset, needsOf);
    const chain = this.#chain;
    if (chain[0]?.offset !== offset) chain.length = 0;
    const link = chain[0] ?? this.#readLink(offset, needsOf);
    if (link instanceof Promise || link.reach > 0) return this.#confirm(link, needsOf);
    chain.shift();
    return link.item;
  }

  #readLink(offset: number, needsOf: NeedsOf): SpanLink | Promise<SpanLink> {
    const content = new SkimmedContent(this.window.runtime, needsOf);
    const inflated = (span: Span | Promise<Span>): SpanLink | Promise<SpanLink> =>
      whenReady(span, (known) => toLink(offset, known));
    return whenReady(gzip.decode(this.window, offset, content), (end) => {
      if (!content.isSkimmable) return inflated(this.readOn(offset, content, end));
      const record = content.parser.finish()!;
      record.offset = offset;
      return whenReady(findTrailer(this.window, offset, record.size), (next) => {
        if (next === undefined) return inflated(this.readWhole(offset, needsOf));
        record.length = next - offset;
        return toLink(offset, { record, next, quirk: undefined }, this.reachOf(record));
      });
    });
  }

  /** Reads ahead as far as the first link's member could reach, and inflates that member after all if in doubt. */
  async #confirm(pending: SpanLink | Promise<SpanLink>, needsOf: NeedsOf): Promise<Span> {
    const chain = this.#chain;
    const link = pending instanceof Promise ? await pending : pending;
    chain[0] = link;
    const reach = Math.min(link.reach, this.window.size);
    let isSure = !reachesTooFar(link, this.window);
    let held = 0;
    for (let i = 1; isSure && chain[i - 1].next < reach; i++) {
      if (i === chain.length) {
        const read = this.#readLink(chain[i - 1].next, needsOf);
        chain.push(read instanceof Promise ? await read : read);
      }
      held += chain[i].weight;
      isSure = chain[i].isClean && held < MAX_HELD_BYTES && !castsDoubt(chain[i], link, i);
    }
    chain.shift();
    return isSure ? link.item : this.readWhole(link.offset, needsOf);
  }
}
