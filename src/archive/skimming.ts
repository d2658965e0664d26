// Skimming finds where large gzip members end without inflating them: a trailer holds the uncompressed size, which the
// record's headers predict. A remote server can plant such a trailer in a payload, with forged records after it. So a
// trailer counts only if it precedes the first thing that looks like a member, and a clean chain of records with no
// other trailer of about that size runs on past the farthest point that the member could reach. The search starts after
// any stored blocks that provably belong to the member, since it cannot end inside those.
import { gzip, skipStoredBlocks } from '../compression/gzip.js';
import { uint32At } from '../core/bytes.js';
import type { Window } from '../core/window.js';

/** Inflating a payload smaller than this costs no more than searching for its end. */
const MIN_SKIPPED = 1024;
/** Stored blocks are skipped only in records this large. Finding them costs as much as searching half this size. */
const MIN_WITH_BLOCKS = 512 << 10;
/** A wrong Content-Length moves the size in the true trailer by about this much at most. */
const SIZE_SLACK = 64;
/** A record is inflated if confirming its trailer would read further ahead than this. It is then small on disk. */
const MAX_LOOK_AHEAD = 32 << 20;
/** A record is inflated if confirming its trailer takes more later records than this, since they stay in memory. */
const MAX_CHAIN = 2000;

const MIN_MEMBER = 18;
const GZIP_HEADER = 10;
/** A gzip trailer ends with the uncompressed size. */
const SIZE_FIELD = 4;

export const isWorthSkipping = (record: { readonly payloadStart: number; readonly blockEnd: number }): boolean =>
  record.blockEnd - record.payloadStart > MIN_SKIPPED;

/** An upper bound on where a member ends. It allows for the block and member headers that incompressible data gains. */
export const reachOfMember = (offset: number, size: number): number => offset + Math.ceil(size * 1.002) + 256;

/** Compares modulo 2^32, as gzip stores sizes. */
const isNear = (a: number, b: number): boolean => Math.abs((a - b) | 0) <= SIZE_SLACK;

/** Whether a gzip header has the flags and OS byte that real writers use. Random bytes pass once in some hundred GB. */
const isUsualHeader = (bytes: Uint8Array, at: number): boolean =>
  bytes[at + 3] < 0x20 && (bytes[at + 8] & ~6) === 0 && (bytes[at + 9] < 20 || bytes[at + 9] === 0xff);

type TrailerSearch = number | undefined | Promise<number | undefined>;

/** The offset after the trailer that fits a record of some size, or `undefined` if anything doubtful comes first. */
export function findTrailer(window: Window, offset: number, size: number): TrailerSearch {
  if (size < MIN_WITH_BLOCKS) return searchTrailer(window, offset, size);
  const skipping = skipStoredBlocks(window, offset, reachOfMember(offset, size));
  return skipping.then((reached) => searchTrailer(window, offset, size, reached));
}

function searchTrailer(window: Window, offset: number, size: number, from = offset + MIN_MEMBER): TrailerSearch {
  const { bytes, start, end } = window;
  const reach = reachOfMember(offset, size);
  while (from < reach && window.covers(from - SIZE_FIELD, SIZE_FIELD + GZIP_HEADER)) {
    const found = window.runtime.indexOf(bytes, gzip.magic, from - start);
    const at = found === -1 ? end : start + found;
    if (at + GZIP_HEADER > end && end < window.size) {
      from = Math.max(from, end - GZIP_HEADER + 1);
      break;
    }
    const stated = uint32At(bytes, at - start - SIZE_FIELD);
    if (at < reach && stated === size >>> 0) return at;
    if (found === -1 || isNear(stated, size) || isUsualHeader(bytes, found)) return undefined;
    from = at + 1;
  }
  if (from >= reach) return undefined;
  return window.load(from - SIZE_FIELD, SIZE_FIELD + GZIP_HEADER).then(() => searchTrailer(window, offset, size, from));
}

/** A sound record in a chain of members. */
export interface ChainLink<Item> {
  readonly next: number;
  /** The record's uncompressed size. */
  readonly size: number;
  /** The farthest offset at which the member could end if it was skimmed, or 0 if it was inflated. */
  readonly reach: number;
  readonly item: Item;
}

/** Whether `later` casts doubt on the trailer that was found for `link`, which is `distance` links before it. */
export function castsDoubt(later: ChainLink<unknown>, link: ChainLink<unknown>, distance: number): boolean {
  return distance > MAX_CHAIN || (later.next <= link.reach && isNear(later.size, link.size));
}

export const reachesTooFar = ({ reach, next }: ChainLink<unknown>, window: Window): boolean =>
  Math.min(reach, window.size) - next > MAX_LOOK_AHEAD;

/** Holds the links of a clean chain until it is known whether their trailers can be trusted. */
export class TrailerGuard<Item> {
  readonly #held: { readonly link: ChainLink<Item>; isInDoubt: boolean }[] = [];

  constructor(private readonly window: Window) {}

  add(link: ChainLink<Item>): void {
    const held = this.#held;
    const start = held.length > 0 ? held[held.length - 1].link.next : 0;
    for (let i = 0; i < held.length; i++) {
      const earlier = held[i].link;
      if (start < earlier.reach && castsDoubt(link, earlier, held.length - i)) held[i].isInDoubt = true;
    }
    held.push({ link, isInDoubt: reachesTooFar(link, this.window) });
  }

  /** Removes and returns the first link, once it is in doubt or the chain has passed its farthest possible end. */
  takeJudged(): { readonly link: ChainLink<Item>; readonly isInDoubt: boolean } | undefined {
    const held = this.#held;
    if (held.length === 0) return undefined;
    const isPassed = held[held.length - 1].link.next >= Math.min(held[0].link.reach, this.window.size);
    return isPassed || held[0].isInDoubt ? held.shift() : undefined;
  }
}
