// After damage, the next readable record may belong to an archive that is stored in the damaged record's payload. Such
// records form chains that break off before that record's reach, or lead to its own ending. The file's real records run
// on past it. Records are left out only on good evidence, and are otherwise listed as uncertain.
import { findRecord, isDamaged, type DamagedSpan, type Framing, type Span } from './framing.js';
import type { ParsedRecord } from './parsed-record.js';

/** How far to look for signs of nesting when little suggests it. This bound and the next keep recovery linear. */
const LOOK_AHEAD = 128 << 10;
const MAX_BREAKS = 12;
/** How far to follow what may be the rest of a stored archive. A stream can come back from there. */
const MAX_REST = 16 << 20;
/** Reading a larger record just to judge it could outrun a stream's look-back. */
const MAX_PROBED_RECORD = 4 << 20;
/** The headers of a member and of its first block take at most about this many bytes. */
const MEMBER_OVERHEAD = 64;
const DOUBLED_SEPARATOR = 8;

/** Where reading goes on after damage. */
export interface Resumption {
  readonly offset: number;
  /** Records from `offset` up to here may be the payload of the damaged record. */
  readonly uncertainUntil?: number;
}

/** How hard to look for the end of a damaged record. */
interface SearchLimits {
  /** Whether the damaged record is known to hold an archive. */
  readonly isNested: boolean;
  /** Whether it may well hold one, so that even large records after it are worth checking. */
  readonly looksFar: boolean;
  readonly reach: number;
  readonly maxBreaks: number;
}

/** What following the records after damage has shown. */
interface Chain {
  /** The offset that was reached. */
  end: number;
  /** Where the last unbroken run of records started. */
  start: number;
  /** The last place where a run of records stopped as a stored archive would. */
  lastBreak?: number;
}

/** Where a record's payload would start if it were stored uncompressed, and a little more. */
const payloadBound = ({ offset, headerLength, http }: ParsedRecord): number =>
  offset + headerLength + (http?.text.length ?? 0) + MEMBER_OVERHEAD;

/** Whether a record is a page, or a response without its HTTP headers. If records follow at once, it was cut just there. */
const isPlainlyNoArchive = ({ isNamedWebArchive, type, http }: ParsedRecord): boolean =>
  !isNamedWebArchive && type === 'response' && (!http || /^text\//i.test(http.raw('content-type') ?? ''));

/** Whether a record says that its payload is a web archive, or shows it by starting with a record. */
export async function holdsRecords(framing: Framing, record: ParsedRecord): Promise<boolean> {
  if (record.isNamedWebArchive) return true;
  const bound = Math.min(payloadBound(record), framing.window.size);
  return record.mayStartWithRecord && (await findRecord(framing, record.offset + 1, bound)) < bound;
}

function limitsOf(framing: Framing, broken: ParsedRecord | undefined, isNested: boolean, first: number): SearchLimits {
  const reach = broken ? framing.reachOf(broken) : Infinity;
  if (isNested) return { isNested, looksFar: true, reach, maxBreaks: Infinity };
  // A chain that is stored in a compressed member soon breaks, so following it far costs little.
  if (framing.isCompressed && broken?.mayHoldArchive)
    return { isNested, looksFar: true, reach, maxBreaks: 8 * MAX_BREAKS };
  return { isNested, looksFar: false, reach: Math.min(reach, first + LOOK_AHEAD), maxBreaks: MAX_BREAKS };
}

async function isWorthFollowing(framing: Framing, { start, end }: Chain, limits: SearchLimits): Promise<boolean> {
  if (end >= Math.min(limits.reach, framing.window.size) || end - start > framing.longestNestedRun) return false;
  return limits.looksFar || ((await framing.peek(end))?.blockLength ?? 0) <= MAX_PROBED_RECORD;
}

/** Follows the records after damage. Returns a resumption if they lead to the damaged record's own ending. */
async function followChain(
  framing: Framing,
  damage: DamagedSpan,
  chain: Chain,
  limits: SearchLimits,
): Promise<Resumption | undefined> {
  const { isNested } = limits;
  // A member's trailer is strong evidence by itself. A separator is so only if nesting is known.
  const outer = isNested || framing.isCompressed ? damage.broken : undefined;
  let last: Span = damage;
  for (let breaks = 0; breaks < limits.maxBreaks;) {
    if (outer && (await framing.endsBefore(outer, chain.end, last))) return { offset: chain.end };
    if (!(await isWorthFollowing(framing, chain, limits))) break;
    last = await framing.check(chain.end);
    if (isDamaged(last)) {
      breaks++;
      if (chain.end > chain.start) chain.lastBreak = chain.end;
      chain.start = await findRecord(framing, last.searchFrom);
      chain.end = chain.start;
      if (outer && !framing.isCompressed) return afterBreak(framing, outer, chain.start);
    } else {
      chain.end = last.next;
      // With no outer headers to go by, a doubled separator still hints at the end of a stored archive.
      const gap = last.record ? last.next - last.record.offset - last.record.length : 0;
      if (!isNested && gap >= DOUBLED_SEPARATOR) chain.lastBreak = chain.end;
    }
  }
  return undefined;
}

/**
 * Nothing but the damage itself breaks an archive that is stored in a plain file. What follows at `start` is the rest of
 * that archive if it leads to the outer record's ending, and otherwise the file's own records.
 */
async function afterBreak(framing: Framing, outer: ParsedRecord, start: number): Promise<Resumption> {
  const reach = Math.min(framing.reachOf(outer), start + MAX_REST);
  let at = start;
  while (at < reach && at + ((await framing.peek(at))?.blockLength ?? Infinity) < reach) {
    const span = await framing.check(at);
    if (isDamaged(span)) break;
    at = span.next;
    if (await framing.endsBefore(outer, at, span)) return { offset: at };
  }
  return { offset: start, uncertainUntil: at > start ? at : undefined };
}

/** A stream may have moved too far to go back to `offset`. */
async function reachable(framing: Framing, offset: number): Promise<number> {
  return offset >= framing.window.earliest ? offset : findRecord(framing, framing.window.earliest);
}

/** Resumes after a record that holds an archive, when the chain has not led to its ending. */
async function afterNestedRecord(framing: Framing, outer: ParsedRecord, chain: Chain): Promise<Resumption> {
  const { size } = framing.window;
  // A chain from the very start of the payload to the end of the file is the stored archive, cut between two records.
  const fillsPayload = chain.end >= size && chain.end < framing.reachOf(outer) && chain.start <= payloadBound(outer);
  if (fillsPayload && outer.mayStartWithRecord && !isPlainlyNoArchive(outer)) return { offset: size };
  const offset = await reachable(framing, chain.start);
  return { offset, uncertainUntil: chain.end > offset ? chain.end : undefined };
}

/** Finds where to go on after damage. */
export async function recover(framing: Framing, damage: DamagedSpan): Promise<Resumption> {
  const { broken } = damage;
  const isNested = broken !== undefined && (await holdsRecords(framing, broken));
  const first = await findRecord(framing, damage.searchFrom);
  if (damage.isEndCertain) return { offset: first };

  const chain: Chain = { start: first, end: first };
  const atOwnEnding = await followChain(framing, damage, chain, limitsOf(framing, broken, isNested, first));
  if (atOwnEnding) return atOwnEnding;
  if (isNested) return afterNestedRecord(framing, broken, chain);
  const offset = await reachable(framing, first);
  return { offset, uncertainUntil: broken?.mayHoldArchive && chain.end > offset ? chain.end : chain.lastBreak };
}
