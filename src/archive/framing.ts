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
  /** Why other records within this one's bytes cannot be listed. */
  readonly loss?: string;
}

/** Bytes that are no whole record. */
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

/** How far a record's end may lie from where it is declared, for the length to count as merely wrong. */
export const LENGTH_SLACK = 512;
export const CUT_SHORT = 'record is cut short';

/**
 * How records lie in a file: one after another, or each in its own compressed members. What a framing says of an offset
 * depends only on the file, never on what was read before. That is why ranges of a file can be read apart.
 */
export interface Framing {
  readonly window: Window;
  readonly isCompressed: boolean;
  /** Reads the span at `offset`. It returns no promise where it can, since one costs as much as a small record. */
  read(offset: number, needsOf: NeedsOf): Span | Promise<Span>;
  /** As `read`, for the headers alone, and with every check even if the framing skims otherwise. */
  check(offset: number): Span | Promise<Span>;
  /** The headers of the record at `offset`. Nothing after them is checked. */
  peek(offset: number): Promise<ParsedRecord | undefined>;
  /**
   * The uncompressed bytes of a record, up to the true end of its block. They may come before the record is known to be
   * sound, in which case damage is thrown at the end. Returns where the next record starts.
   */
  stream(record: ParsedRecord): AsyncGenerator<Uint8Array, number>;
  /** The first offset from `from` and before `limit` where a record might start. Otherwise `limit`, or the size. */
  findCandidate(from: number, limit: number): Promise<number>;

  /** The most bytes that records which are stored inside a payload can run on for without a break. */
  readonly longestNestedRun: number;
  /** The offset that `record` cannot reach beyond. */
  reachOf(record: ParsedRecord): number;
  /** Whether the damaged record `outer` ends just before `offset`, which the span `last` led to. */
  endsBefore(outer: ParsedRecord, offset: number, last: Span): Promise<boolean>;
}

/** The first offset from `from` and before `limit` with readable record headers. Otherwise `limit`, or the size. */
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
