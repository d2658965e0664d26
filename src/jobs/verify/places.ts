// Records and index lines are brought together by sorting both, as lines that start with an archive and an offset.
import type { ParsedRecord } from '../../archive/parsed-record.js';
import type { ClaimedRecord } from '../../retrieve/captured-record.js';

/** The facts about a record that index lines are checked against. */
export interface RecordFacts extends ClaimedRecord {
  /** Where the next record starts. */
  readonly next: number;
  /** The record's type, refined by URL scheme or content type. An indexer lists all records of one kind, or none. */
  readonly kind: string;
}

/** What is kept of an index line. */
export interface LineFacts {
  readonly url: string;
  readonly timestamp: string;
  readonly length?: number;
  /** The number of its index, among those of the job. */
  readonly index: number;
  /** How much of the line's file name agrees with the archive's path. See `CheckedIndex.bestFits`. */
  readonly fit: number;
  /** The file and the number of the line. */
  readonly source: string;
}

/** The one kind that every index must list. */
export const HTTP_RESPONSE = 'response';

function kindOf({ type, url, http, headers }: ParsedRecord): string {
  if (type === 'response' && http && url !== '') return HTTP_RESPONSE;
  const contentType = headers.raw('content-type') ?? '';
  if (type === 'metadata' || contentType === 'application/warc-fields') return `${type} (${contentType.slice(0, 40)})`;
  const scheme = /^[a-z]{1,12}(?=:)/i.exec(url)?.[0].toLowerCase() ?? 'no URL';
  return scheme.startsWith('http') && type !== 'response' ? type : `${type} (${scheme})`;
}

export function factsOf(record: ParsedRecord, next: number): RecordFacts {
  const { url, timestamp, date, hasFileDate, offset, length } = record;
  return { url, timestamp, date, hasFileDate, offset, length, next, kind: kindOf(record) };
}

const ARCHIVE_DIGITS = 8;
const PLACE_LENGTH = ARCHIVE_DIGITS + 16;

/** At one place, a record sorts before the index lines that point at it. */
export const RECORD = 'a';
export const INDEX_LINE = 'b';

export interface PlacedFacts {
  readonly archive: number;
  readonly offset: number;
  readonly tag: typeof RECORD | typeof INDEX_LINE;
  readonly json: string;
}

export function formatPlaced({ archive, offset, tag, json }: PlacedFacts): string {
  const place = String(archive).padStart(ARCHIVE_DIGITS, '0') + String(offset).padStart(16, '0');
  return `${place}${tag}${json}\n`;
}

/** The facts in a chunk of whole lines. */
export function parsePlaced(chunk: Uint8Array): PlacedFacts[] {
  const lines = new TextDecoder().decode(chunk).split('\n').slice(0, -1);
  return lines.map((line) => ({
    archive: Number(line.slice(0, ARCHIVE_DIGITS)),
    offset: Number(line.slice(ARCHIVE_DIGITS, PLACE_LENGTH)),
    tag: line[PLACE_LENGTH] as PlacedFacts['tag'],
    json: line.slice(PLACE_LENGTH + 1),
  }));
}
