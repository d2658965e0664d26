// The indexer's shortcut: a regular record goes from its bytes to its capture in one pass. At anything else the lister
// stops, and the general reader takes over. test/indexer/regular.test.ts checks that the two agree.
import { FIRST_LOOK } from '../../archive/record-parser.js';
import { findTrailer, reachOfMember, TrailerGuard, type ChainLink } from '../../archive/skimming.js';
import type { Capture } from '../../cdx/capture.js';
import type { Codec } from '../../compression/codec.js';
import { gzip } from '../../compression/gzip.js';
import { toBytes } from '../../core/byte-string.js';
import { hasBytesAt } from '../../core/bytes.js';
import type { Hasher } from '../../core/runtime.js';
import type { Window } from '../../core/window.js';
import { sha1Digest } from '../fields.js';
import type { RegularHead } from './head.js';
import { LAST_LOOK, RegularMemberSink } from './member-sink.js';

/** Where the captures of regular records go. */
export interface CaptureTaker {
  take(capture: Capture): void;
  isFull(): boolean;
}

/** Lists the regular records that start in `[start, end)`. Returns the offset of the first that it did not list. */
export type RegularLister = (start: number, end: number) => Promise<number>;

/** A plain record's separator, and the start of the next record. */
const BOUNDARY = /* @__PURE__ */ toBytes('\r\n\r\nWARC/');
const SEPARATOR_LENGTH = 4;

function place(capture: Capture, offset: number, length: number, hasher?: Hasher): Capture {
  capture.offset = offset;
  capture.length = length;
  if (hasher) capture.digest = sha1Digest(hasher.digest());
  return capture;
}

export function memberLister(window: Window, codec: Codec, head: RegularHead, taker: CaptureTaker): RegularLister {
  const sink = new RegularMemberSink(head, window.runtime, false);
  return async (start, end) => {
    let offset = start;
    while (offset < end && offset < window.size && !taker.isFull()) {
      sink.start();
      const decoding = codec.decode(window, offset, sink);
      const next = decoding instanceof Promise ? await decoding : decoding;
      if (typeof next !== 'number' || !sink.isWhole) break;
      if (head.isListed) taker.take(place(head.capture, offset, next - offset, sink.hasher));
      offset = next;
    }
    return offset;
  };
}

/** Lists skimmed gzip members. Each capture is held back until its trailer is confirmed or its member is inflated. */
export function skimmingLister(window: Window, head: RegularHead, taker: CaptureTaker): RegularLister {
  const sink = new RegularMemberSink(head, window.runtime, true);
  const wholeSink = new RegularMemberSink(head, window.runtime, false);

  async function isMember(offset: number, next: number): Promise<boolean> {
    wholeSink.start();
    return (await gzip.decode(window, offset, wholeSink)) === next && wholeSink.isWhole;
  }

  function linkOf(offset: number, next: number): ChainLink<Capture | undefined> {
    const item = head.isListed ? place(head.capture, offset, next - offset, sink.hasher) : undefined;
    return { next, size: head.size, reach: sink.isSkipped ? reachOfMember(offset, head.size) : 0, item };
  }

  return async (start, end) => {
    const guard = new TrailerGuard<Capture | undefined>(window);
    let listed = start;
    let offset = start;
    while (listed < Math.min(end, window.size) && !taker.isFull()) {
      const judged = guard.takeJudged();
      if (judged) {
        if (judged.isInDoubt && !(await isMember(listed, judged.link.next))) break;
        if (judged.link.item) taker.take(judged.link.item);
        listed = judged.link.next;
        continue;
      }
      sink.start();
      const decoding = gzip.decode(window, offset, sink);
      const decoded = decoding instanceof Promise ? await decoding : decoding;
      const search = sink.isSkipped ? findTrailer(window, offset, head.size) : decoded;
      const next = search instanceof Promise ? await search : search;
      if (typeof next !== 'number' || !(sink.isSkipped || sink.isWhole)) break;
      guard.add(linkOf(offset, next));
      offset = next;
    }
    return listed;
  };
}

export function plainLister(window: Window, head: RegularHead, taker: CaptureTaker): RegularLister {
  const { runtime } = window;
  const textAt = (offset: number, length: number): string =>
    runtime.toText(window.bytes, offset - window.start, Math.min(offset + length, window.end) - window.start);

  async function readLongHead(offset: number): Promise<boolean> {
    await window.load(offset, LAST_LOOK);
    return head.read(textAt(offset, LAST_LOOK));
  }

  async function hash(start: number, end: number): Promise<Hasher> {
    const hasher = runtime.createHasher('sha1');
    for (let at = start; at < end; at = window.end) {
      if (!window.covers(at, 1)) await window.load(at, 1);
      if (at >= window.end) break;
      hasher.update(window.bytes.subarray(at - window.start, Math.min(end, window.end) - window.start));
    }
    return hasher;
  }

  return async (start, end) => {
    let offset = start;
    while (offset < end && !taker.isFull()) {
      if (!window.covers(offset, FIRST_LOOK)) await window.load(offset, FIRST_LOOK);
      if (!head.read(textAt(offset, FIRST_LOOK)) && !(await readLongHead(offset))) break;
      const blockEnd = offset + head.blockEnd;
      if (blockEnd >= window.size) break;
      const hasher = head.needsDigest ? await hash(offset + head.payloadStart, blockEnd) : undefined;
      if (!window.covers(blockEnd, BOUNDARY.length)) await window.load(blockEnd, BOUNDARY.length);
      if (!hasBytesAt(window.bytes, blockEnd - window.start, BOUNDARY)) break;
      if (head.isListed) taker.take(place(head.capture, offset, head.blockEnd, hasher));
      offset = blockEnd + SEPARATOR_LENGTH;
    }
    return offset;
  };
}
