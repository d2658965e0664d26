import type { Capture } from '../cdx/capture.js';
import type { IndexLine } from '../cdx/line.js';
import { SurtkitError } from '../core/errors.js';
import { clampTimestamp, parseDate, toTimestamp } from '../core/timestamp.js';
import type { Dialect, DialectName } from '../url/dialects.js';
import type { KeyedRequest } from '../url/request.js';
import type { Scan } from './scan.js';

/** Which keys a URL stands for. `host` and `domain` cover every port, and `domain` every subdomain. */
export type MatchType = 'exact' | 'prefix' | 'host' | 'domain';

/**
 * A test of one field. A missing field counts as empty. Digests match in hex or Base32, with or without a label such as
 * `sha1:`.
 */
export interface Filter {
  /** The field to test. Default: the whole line. */
  readonly field?: string;
  /** Default: `equals`. A regular expression is RE2's, runs in linear time, and may match anywhere. */
  readonly operator?: 'equals' | 'contains' | 'regex';
  readonly value: string;
  readonly negate?: boolean;
}

/**
 * What a capture's record shows about its being a revisit's original:
 * - `named`: it has the record ID that the revisit refers to.
 * - `validated`: it has the revisit's ETag or Last-Modified.
 * - `possible`: the revisit names neither.
 * - `unconfirmed`: it lacks the validators that the revisit names.
 * - `other`: it has another ID or other validators, so only an equal digest can speak for it.
 * - `unfit`: it holds no payload, as a crawler's notes and an answer to HEAD do not.
 * - `unread`: its archive is not at hand.
 * @internal
 */
export type Evidence = 'named' | 'validated' | 'possible' | 'unconfirmed' | 'other' | 'unfit' | 'unread';

/** What a revisit record says of its original. */
export interface Reference {
  readonly url?: string;
  readonly timestamp?: string;
  /** Whether the server said that nothing had changed, and sent no payload. */
  readonly isNotModified?: boolean;
  /** The status in the revisit's own HTTP headers. */
  readonly status?: number;
  /** @internal */
  readonly weigh?: (candidate: Capture) => Promise<Evidence>;
}

/**
 * A step that a CDX API adds to a query, after its filters and before its collapsing and limit.
 * @internal
 */
export interface QueryStage {
  /**
   * Whether the stage's output depends on earlier lines. If so, it is given all lines from the start, in index order.
   */
  readonly hasMemory: boolean;
  apply(scan: Scan<IndexLine>): Scan<IndexLine>;
}

/** The options of a lookup. */
export interface Query extends KeyedRequest {
  /**
   * How to match the URL. Default: `domain` for `*.host`, `prefix` for `path*`, and otherwise `exact`. Setting it turns
   * wildcards off.
   */
  readonly match?: MatchType;
  /** Search under this dialect's key only. Default: under that of every dialect. */
  readonly dialect?: DialectName | Dialect;
  /** The earliest time, inclusive: the first digits of a timestamp, an ISO 8601 date, or a `Date`. */
  readonly from?: string | Date;
  /** The latest time, inclusive, so `2014` reaches to the end of that year. */
  readonly to?: string | Date;
  /** Order by distance from this time, or from the end of this period. Over many URLs it needs a `limit`. */
  readonly closest?: string | Date;
  readonly reverse?: boolean;
  readonly limit?: number;
  /**
   * Filters that must all pass. As text: `status=200`, `mime:html` (contains) or `url~\.pdf$`. A leading `!` negates.
   */
  readonly filter?: string | Filter | readonly (string | Filter)[];
  /**
   * Keep only the first of adjacent captures that agree in a field, in its first characters (`timestamp:8`), or in
   * several fields (`url,digest`).
   */
  readonly collapse?: string | readonly string[];
  /** Keep only these fields, besides key and timestamp. */
  readonly fields?: readonly string[];
  /** Go on after the last capture of an earlier answer to the same query. See {@link Results.nextCursor}. */
  readonly cursor?: string;
  /** Add each revisit's original to it. A function can supply what a revisit refers to, where the index lacks that. */
  readonly resolveRevisits?: boolean | ((revisit: Capture) => Promise<Reference | undefined>);
  /** @internal */
  readonly stage?: QueryStage;
  readonly signal?: Pick<AbortSignal, 'throwIfAborted'>;
}

/** Converts a time option to timestamp digits of the same precision. `name` is the option's name, for errors. */
export function toDigits(name: string, time: string | Date | undefined): string | undefined {
  if (time === undefined) return undefined;
  const isValidDate = time instanceof Date && !Number.isNaN(time.getTime());
  const text = isValidDate ? toTimestamp(time) : String(time).trim();
  const digits = /^\d{1,17}$/.test(text) ? text : parseDate(text);
  if (digits !== undefined) return digits;
  throw new SurtkitError(
    'bad-option',
    `${name} must be a timestamp or ISO date such as 20140126 or 2014-01-26, not "${String(time)}"`,
  );
}

export const endOfPeriod = (digits: string): string => (digits.length >= 14 ? digits : clampTimestamp(digits));

/** Turns `from` and `to` into string bounds, which also work for timestamps of fewer or more than 14 digits. */
export function timeBounds({ from, to }: Query): { start: string; end: string } {
  const start = toDigits('from', from)?.replace(/0+$/, '') ?? '';
  return { start, end: `${toDigits('to', to) ?? ''}:` };
}
