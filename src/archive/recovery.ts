import { findHead, isFault, type Fault, type Framing, type Reading } from './framing.js';
import { CONTENT_TYPE } from '../http/header-block.js';
import { HEADS_ONLY } from './record-parser.js';
import type { ArchiveRecord } from './parsed-record.js';

/** How far to look for signs of nesting when little suggests it. These bounds keep recovery linear. */
const [LOOK_AHEAD, MAX_BREAKS] = [128 << 10, 12];
/** How far to follow what may be the rest of a stored archive. A stream can come back from there. */
const MAX_REST = 16 << 20;
/** Reading a larger record just to judge it could outrun a stream's look-back. */
const MAX_PROBED_RECORD = 4 << 20;
/** A member's own header, and that of its first block. */
const MEMBER_OVERHEAD = 64;

export interface Resumption {
  readonly offset: number;
  /** Records from `offset` up to here may be the payload of the damaged record. */
  readonly uncertainUntil?: number;
}

/** Where its payload would start if it were stored as it is, and a little more. */
const payloadBound = ({ offset, headLength, http }: ArchiveRecord): number =>
  offset + headLength + (http?.text.length ?? 0) + MEMBER_OVERHEAD;

/** A page, or a response without its HTTP head. If records follow at once, it was cut just there. */
const isPlainlyNoArchive = ({ isNamedWebArchive, type, http }: ArchiveRecord): boolean =>
  !isNamedWebArchive && type === 'response' && (!http || /^text\//i.test(http.raw(CONTENT_TYPE) ?? ''));

/** Whether a record says that its payload is a web archive, or shows it by starting with a record. */
export async function holdsRecords(framing: Framing, record: ArchiveRecord): Promise<boolean> {
  if (record.isNamedWebArchive) return true;
  const bound = Math.min(payloadBound(record), framing.window.size);
  return record.mayStartWithRecord && (await findHead(framing, record.offset + 1, bound)) < bound;
}

/**
 * Finds where to go on after a fault. The next readable head may belong to an archive stored in the damaged record.
 * Such records form chains that break off before that record's reach, or end with its own ending. The file's real
 * records run on past it. Records are left out only on good evidence, and are otherwise listed as uncertain.
 */
export async function recover(framing: Framing, fault: Fault): Promise<Resumption> {
  const { window } = framing;
  const { broken } = fault;
  const isNested = broken !== undefined && (await holdsRecords(framing, broken));
  const first = await findHead(framing, fault.searchFrom);
  if (fault.isEndCertain) return { offset: first };
  // A member's ending is strong evidence by itself, and a chain stored in a member soon breaks.
  const isCompressed = framing.longestNestedRun < Infinity;
  const looksFar = isNested || (isCompressed && broken?.mayHoldArchive === true);
  const reach = Math.min(broken ? framing.reachOf(broken) : Infinity, looksFar ? Infinity : first + LOOK_AHEAD);
  const maxBreaks = isNested ? Infinity : looksFar ? 8 * MAX_BREAKS : MAX_BREAKS;

  let last: Reading = fault;
  let at = first;
  let chainStart = first;
  let lastBreak: number | undefined;
  for (let breaks = 0; breaks < maxBreaks;) {
    if (broken && (isNested || isCompressed) && (await framing.endsBefore(broken, at, last))) return { offset: at };
    if (at >= Math.min(reach, window.size) || at - chainStart > framing.longestNestedRun) break;
    if (!looksFar && ((await framing.peek(at))?.blockLength ?? 0) > MAX_PROBED_RECORD) break;
    last = await framing.read(at, HEADS_ONLY);
    if (!isFault(last)) {
      at = last.next;
      // With no head to go by, a doubled separator still hints at the end of a stored archive.
      if (!isNested && last.record && at - last.record.offset - last.record.length >= 8) lastBreak = at;
      continue;
    }
    breaks++;
    if (at > chainStart) lastBreak = at;
    at = chainStart = await findHead(framing, last.searchFrom);
    if (isNested && !isCompressed) return afterBreak(framing, broken, at);
  }
  if (!isNested) {
    const offset = await reachable(framing, first);
    return { offset, uncertainUntil: broken?.mayHoldArchive && at > offset ? at : lastBreak };
  }
  // A chain from the very start of the payload to the end of the file is the stored archive, cut between two records.
  const isCutBetween = at >= window.size && at < reach && chainStart <= payloadBound(broken);
  if (isCutBetween && broken.mayStartWithRecord && !isPlainlyNoArchive(broken)) return { offset: window.size };
  const offset = await reachable(framing, chainStart);
  return { offset, uncertainUntil: at > offset ? at : undefined };
}

/**
 * Nothing but the damage itself breaks an archive that is stored in a plain file. What follows at `start` is the rest of
 * that archive if it leads to the outer record's ending, and otherwise the file's own records.
 */
async function afterBreak(framing: Framing, outer: ArchiveRecord, start: number): Promise<Resumption> {
  const reach = Math.min(framing.reachOf(outer), start + MAX_REST);
  let at = start;
  while (at < reach && at + ((await framing.peek(at))?.blockLength ?? Infinity) < reach) {
    const reading = await framing.read(at, HEADS_ONLY);
    if (isFault(reading)) break;
    at = reading.next;
    if (await framing.endsBefore(outer, at, reading)) return { offset: at };
  }
  return { offset: start, uncertainUntil: at > start ? at : undefined };
}

/** A stream may have moved too far to go back to `offset`. */
async function reachable(framing: Framing, offset: number): Promise<number> {
  return offset >= framing.window.earliest ? offset : findHead(framing, framing.window.earliest);
}
