import type { Pieces } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import type { Window } from '../core/window.js';
import type { ParsedRecord } from './parsed-record.js';
import type { NeedsOf } from './record-parser.js';

/** Bytes that are a whole record, or are harmless, as an empty gzip member is. */
export interface SoundSpan {
  readonly record: ParsedRecord | undefined;
  /** Where the next record should start. */
  readonly next: number;
  /** A departure from the format that lost nothing. */
  readonly quirk?: string;
  /** Set if these bytes hold further records that cannot be indexed, and says why. */
  readonly loss?: string;
}

/** Bytes that do not form a whole record. */
export interface DamagedSpan {
  readonly cause: string;
  /** No other record starts before this offset. */
  readonly searchFrom: number;
  /** Whether the damaged bytes are known to end at `searchFrom`. */
  readonly isEndCertain?: boolean;
  /** The damaged record, if its headers are readable and its end is in doubt. */
  readonly broken?: ParsedRecord;
}

/** What lies at an offset of an archive. */
export type Span = SoundSpan | DamagedSpan;

export const isDamaged = (span: Span): span is DamagedSpan => 'cause' in span;

/** If a record ends within this many bytes of its declared end, its length counts as wrong rather than as damage. */
export const LENGTH_SLACK = 512;
export const CUT_SHORT = 'record is cut short';

/**
 * Finds records in one kind of file: uncompressed, or each in its own compressed members. The result for an offset
 * depends only on the file, never on what was read before, so ranges of a file can be read independently.
 */
export interface Framing {
  readonly window: Window;
  readonly isCompressed: boolean;
  /** Reads the span at `offset`, synchronously if possible, since a promise costs as much as reading a small record. */
  read(offset: number, needsOf: NeedsOf): Span | Promise<Span>;
  /** Like `read`, but keeps only the headers, and checks the whole record even if the framing skims. */
  check(offset: number): Span | Promise<Span>;
  /** The headers of the record at `offset`. Nothing after them is checked. */
  peek(offset: number): Promise<ParsedRecord | undefined>;
  /**
   * The uncompressed bytes of a record, up to the true end of its block. They may come before the record is known to be
   * sound, in which case damage is thrown at the end. Returns where the next record starts.
   */
  stream(record: ParsedRecord): AsyncGenerator<Uint8Array, number>;
  /** Finds the first offset in `[from, limit)` where a record might start, or else `limit` or the file size. */
  findCandidate(from: number, limit: number): Promise<number>;

  /** The longest unbroken run of bytes in which the records of an archive inside a payload can appear unchanged. */
  readonly longestNestedRun: number;
  /** An upper bound on the offset at which `record` ends. */
  reachOf(record: ParsedRecord): number;
  /** Whether the damaged record `outer` ends just before `offset`. `last` is the span that precedes that offset. */
  endsBefore(outer: ParsedRecord, offset: number, last: Span): Promise<boolean>;
}

/** Finds the first offset in `[from, limit)` with readable record headers, or else `limit` or the file size. */
export async function findRecord(framing: Framing, from: number, limit = Infinity): Promise<number> {
  let at = await framing.findCandidate(from, limit);
  while (at < Math.min(limit, framing.window.size) && !(await framing.peek(at))) {
    at = await framing.findCandidate(at + 1, limit);
  }
  return at;
}

/** Throws unless a span holds a record. */
export function requireRecord(span: Span, window: Window, offset: number): { record: ParsedRecord; next: number } {
  if (!isDamaged(span) && span.record) return { record: span.record, next: span.next };
  const cause = isDamaged(span) ? span.cause : 'not the start of a record';
  throw new SurtkitError('damaged', cause, { file: window.source.name, offset });
}

/** Reads the uncompressed bytes of a record again, from its first to the last that may belong to it. */
export type Reread = () => Pieces;
