// Finds where to resume reading after damage. The next readable record may belong to an archive that is nested in the
// damaged record's payload. A chain of nested records breaks off before the damaged record's farthest possible end, or
// leads exactly to its end, whereas the file's own records continue past it. Records are left out only on good
// evidence, and are otherwise listed as uncertain.
import { findRecord, isDamaged, type DamagedSpan, type Framing, type Span } from './framing.js';
import type { ParsedRecord } from './parsed-record.js';

/** How far to look for nested records when little suggests any. This and `MAX_BREAKS` keep recovery in linear time. */
const LOOK_AHEAD = 128 << 10;
const MAX_BREAKS = 12;
/** How far to follow what may be the rest of a nested archive. A stream can still go back this far. */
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
  /** Whether the damaged record may hold an archive, so that even large records after it are worth checking. */
  readonly looksFar: boolean;
  readonly reach: number;
  readonly maxBreaks: number;
}

/** The progress made in following the records after damage. */
interface Chain {
  /** The offset that was reached. */
  end: number;
  /** Where the last unbroken run of records started. */
  start: number;
  /** The last offset at which a run of records broke off, as those of a nested archive would. */
  lastBreak?: number;
}

/** An upper bound on the file offset of a record's payload, if the record is stored uncompressed. */
const payloadBound = ({ offset, headerLength, http }: ParsedRecord): number =>
  offset + headerLength + (http?.text.length ?? 0) + MEMBER_OVERHEAD;

/** Whether a record is a text response or lacks its HTTP headers. Records right after its headers then mean a cut. */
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
  // A chain of records nested in a compressed member soon breaks, so following it far costs little.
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
  // A gzip trailer is strong evidence of the damaged record's end. A separator is so only if nesting is known.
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
      // Even without the outer record's headers, a doubled separator hints at the end of a nested archive.
      const gap = last.record ? last.next - last.record.offset - last.record.length : 0;
      if (!isNested && gap >= DOUBLED_SEPARATOR) chain.lastBreak = chain.end;
    }
  }
  return undefined;
}

/**
 * Resumes after a break in an archive that is nested in an uncompressed file, where only damage can cause a break. The
 * records at `start` are the rest of that archive if they lead to the outer record's end, and otherwise the file's own.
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

/** Returns `offset`, or the first record still available if a stream can no longer go back that far. */
async function reachable(framing: Framing, offset: number): Promise<number> {
  return offset >= framing.window.earliest ? offset : findRecord(framing, framing.window.earliest);
}

/** Resumes after a record that holds an archive, when the chain has not led to its ending. */
async function afterNestedRecord(framing: Framing, outer: ParsedRecord, chain: Chain): Promise<Resumption> {
  const { size } = framing.window;
  // A chain from the start of the payload to the end of the file is the nested archive, cut between two records.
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
