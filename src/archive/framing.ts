import type { ArchiveRecord } from './parsed-record.js';
import type { NeedsOf } from './record-parser.js';
import type { Window } from '../core/window.js';

/** A whole record, or harmless bytes such as an empty gzip member. */
export interface Passage {
  readonly record: ArchiveRecord | undefined;
  /** Where the next record should start. */
  readonly next: number;
  /** A departure from the format that lost nothing. */
  readonly quirk?: string;
  /** Why other records within this one's bytes cannot be listed. */
  readonly loss?: string;
}

/** Bytes that are no whole record. */
export interface Fault {
  readonly cause: string;
  /** No other record starts before this. */
  readonly searchFrom: number;
  /** Whether the damaged bytes are known to end at `searchFrom`. */
  readonly isEndCertain?: boolean;
  /** The damaged record, if its head is readable and its end is in doubt. */
  readonly broken?: ArchiveRecord;
}

export type Reading = Passage | Fault;

export const isFault = (reading: Reading): reading is Fault => 'cause' in reading;

/** How far a record's end may lie from where it is declared, for the length to count as merely wrong. */
export const LENGTH_SLACK = 512;
export const CUT_SHORT = 'record is cut short';
export const WRONG_LENGTH = 'wrong Content-Length';

/**
 * How records lie in a file: one after another, or each in its own compressed members. What it says of an offset depends
 * only on the file, never on what was read before. That is why ranges of a file can be read apart.
 */
export interface Framing {
  readonly window: Window;
  /** Without a promise where it can be, since one costs as much as a small record's head. */
  read(offset: number, needsOf: NeedsOf): Reading | Promise<Reading>;
  /** The heads of the record at `offset`, unchecked beyond them. */
  peek(offset: number): Promise<ArchiveRecord | undefined>;
  /** The first offset from `from` and before `limit` where a record might start. Otherwise `limit`, or the size. */
  findCandidate(from: number, limit: number): Promise<number>;

  /** The most bytes that records stored inside a payload can run on for without a break. */
  readonly longestNestedRun: number;
  /** The offset that `record` cannot reach beyond. */
  reachOf(record: ArchiveRecord): number;
  /** Whether the end of the damaged record `outer` lies just before `offset`, which `last` led to. */
  endsBefore(outer: ArchiveRecord, offset: number, last: Reading): Promise<boolean>;
}

/** The first readable head from `from` and before `limit`. Otherwise `limit`, or the size. */
export async function findHead(framing: Framing, from: number, limit = Infinity): Promise<number> {
  let at = await framing.findCandidate(from, limit);
  while (at < Math.min(limit, framing.window.size) && !(await framing.peek(at)))
    at = await framing.findCandidate(at + 1, limit);
  return at;
}
