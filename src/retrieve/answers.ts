// Tells how complete an archived response is. Its status is not enough: a 200 may answer HEAD, and a 206 may be whole.
import type { ArchiveRecord } from '../archive/record.js';
import { claimsChunks } from '../http/chunked.js';
import type { HttpMessage } from '../http/message.js';

/** How much of the requested resource a response holds, from the best to the worst. */
export const HOLDINGS = ['whole', 'part', 'nothing', 'other-method', 'no-status'] as const;
export type Holding = (typeof HOLDINGS)[number];

/** The bytes from `start` up to `end` of a resource. Its `size` is NaN if the server did not know it. */
export interface ContentRange {
  readonly start: number;
  readonly end: number;
  readonly size: number;
}

export function contentRangeOf(http: HttpMessage | undefined): ContentRange | undefined {
  const match = /^bytes[ =](\d+)-(\d+)\/(\d+|\*)$/i.exec(http?.headers.get('content-range') ?? '');
  return match ? { start: Number(match[1]), end: Number(match[2]) + 1, size: Number(match[3]) } : undefined;
}

/** Whether headers announce a body that the record lacks, as in a response to HEAD. */
export function lacksItsBody(http: HttpMessage | undefined, holder: ArchiveRecord): boolean {
  if (!http || holder.storedPayloadLength > 0 || holder.headers.get('WARC-Segment-Number')) return false;
  return Number(http.headers.get('content-length')) > 0 || claimsChunks(http.headers);
}

/** Whether a record has only a range of its resource, or was cut short. */
export function isPart({ http, headers, storedPayloadLength }: ArchiveRecord): boolean {
  if (headers.get('WARC-Truncated') !== undefined) return true;
  const range = contentRangeOf(http);
  if (range ? range.start > 0 || range.end !== range.size : http?.status === 206) return true;
  // Content-Length cannot be compared with a stored body that may have been decoded, or split into segments.
  const isRecoded = http?.headers.get('content-encoding') !== undefined || claimsChunks(http?.headers);
  if (isRecoded || headers.get('WARC-Segment-Number')) return false;
  return storedPayloadLength < Number(http?.headers.get('content-length') ?? range?.size);
}

/** Whether a response without a body looks like an empty file, rather than a response to HEAD or OPTIONS. */
function isEmptyFile({ status, headers }: HttpMessage): boolean {
  const listsMethods = ['allow', 'access-control-allow-methods'].some((name) => headers.get(name) !== undefined);
  const isDescribed = headers.get('content-length') === '0' && headers.get('content-type') !== undefined;
  return status === 200 && isDescribed && !listsMethods;
}

/** Tells how complete a successful response is, from its headers and the record that holds its payload. */
export function holdingOf(http: HttpMessage, holder: ArchiveRecord, isKnownRequest: boolean): Holding {
  if (holder.storedPayloadLength > 0) return isPart(holder) ? 'part' : 'whole';
  if (Number(http.headers.get('content-length')) > 0) return 'nothing';
  return isKnownRequest || isEmptyFile(http) ? 'whole' : 'nothing';
}
