// A record's Content-Length can be wrong although none of its bytes is lost. A framing finds where such a record really
// ends. This module then decides how long its block is, and whether that is a quirk of the writer or damage.
import type { ByteString } from '../core/byte-string.js';
import type { Runtime } from '../core/runtime.js';
import type { Window } from '../core/window.js';
import type { Reread } from './framing.js';
import type { ParsedRecord } from './parsed-record.js';
import { headersOnly, RecordParser, type Needs, type NeedsOf } from './record-parser.js';
import { matchesDigest, statedDigestsOf, type StatedDigest } from './stated-digest.js';

export const WRONG_LENGTH = 'wrong Content-Length';
export const FAILS_DIGEST = 'record has another length than it declares, and fails its digest';

const FULL_SEPARATOR = '\r\n\r\n';

/** A record that is not followed by exactly one separator at its declared end. */
export interface IrregularRecord {
  readonly record: ParsedRecord;
  /** Which parts of the record the reader asked for. */
  readonly needs: Needs;
  /** How many uncompressed bytes lie between the start of this record and the start of the next. */
  readonly size: number;
  /** The last four bytes before the next record. */
  readonly tail: ByteString;
  /** Whether the declared end lies past the next record's start, or is followed by more than line ends. */
  readonly isLengthWrong: boolean;
  /** Whether a checksum of the container shows that no byte was lost after the record was written. */
  readonly isChecksummed: boolean;
  readonly reread: Reread;
}

/** The record with the true length of its block, or `undefined` if its digest shows that it is damaged. */
export type Mended = { readonly record: ParsedRecord; readonly isMended: boolean } | undefined;

async function parseUpTo(
  blockEnd: number,
  { record, reread }: IrregularRecord,
  needsOf: NeedsOf,
  runtime: Runtime,
): Promise<ParsedRecord> {
  const parser = new RecordParser(runtime, needsOf, blockEnd - record.headerLength);
  for await (const piece of reread()) {
    parser.push(piece, 0, piece.length);
    if (parser.isSatisfied) break;
  }
  const parsed = parser.finish()!;
  parsed.offset = record.offset;
  parsed.length = record.length;
  return parsed;
}

/** Where the block ends if the line ends before the next record are its separator. */
function endBeforeSeparator({ record, size, tail }: IrregularRecord): number {
  let separator = record.format === 'warc' ? /(?:\r?\n){0,2}$/.exec(tail)![0] : /\n?$/.exec(tail)![0];
  // A carriage return before two bare line feeds belongs to the block.
  if (separator === '\r\n\n') separator = '\n\n';
  return Math.max(record.headerLength, size - separator.length);
}

/**
 * The digests that decide where the block ends. With a container checksum any digest will do. Without one, bytes may be
 * missing, and only the digest that covers the most bytes can rule that out.
 */
function decidingDigests({ record, isChecksummed }: IrregularRecord): StatedDigest[] {
  const digests = statedDigestsOf(record);
  return isChecksummed ? digests : digests.slice(0, 1);
}

async function firstEndThatFits(
  ends: readonly number[],
  digests: readonly StatedDigest[],
  irregular: IrregularRecord,
  runtime: Runtime,
): Promise<number | undefined> {
  for (const end of new Set(ends)) {
    if (end < irregular.record.headerLength || end > irregular.size) continue;
    const candidate = await parseUpTo(end, irregular, headersOnly, runtime);
    for (const digest of digests) {
      if (await matchesDigest(candidate, digest, irregular.reread, runtime)) return end;
    }
  }
  return undefined;
}

/** Finds the block's end when the declared length is certainly wrong. A digest, if there is one, must confirm it. */
async function replaceEnd(irregular: IrregularRecord, runtime: Runtime): Promise<number | undefined> {
  const { record, size } = irregular;
  const likeliest = endBeforeSeparator(irregular);
  const digests = decidingDigests(irregular);
  if (digests.length === 0) return likeliest;
  // The declared end is tried too, since what follows it may be junk rather than payload.
  return firstEndThatFits([likeliest, size - 2, size, record.blockEnd], digests, irregular, runtime);
}

/** Finds the block's end when the declared length may be right, but the separator is too short or too long. */
async function reviewEnd(irregular: IrregularRecord, runtime: Runtime): Promise<number | undefined> {
  const { record, needs, isChecksummed } = irregular;
  const declared = record.blockEnd;
  const other = endBeforeSeparator(irregular);
  // In a plain file, a block that seems to end within the separator has perhaps lost a few bytes.
  const mayBeCut = other < declared && !isChecksummed;
  if (other === declared || (!mayBeCut && !needs.sha1 && !needs.watch && needs.body === 0)) return declared;
  const digests = decidingDigests(irregular);
  if (digests.length === 0)
    return Number(record.http?.raw('content-length')) === other - record.payloadStart ? other : declared;
  const confirmed = await firstEndThatFits([declared, other], digests, irregular, runtime);
  return confirmed ?? (mayBeCut ? undefined : declared);
}

/** Decides where the block of an irregular record ends, and parses the record again if that is not the declared end. */
export async function mend(irregular: IrregularRecord, window: Window): Promise<Mended> {
  const { record, needs, size, tail } = irregular;
  const { runtime } = window;
  const hasFullSeparator = record.format === 'warc' && tail === FULL_SEPARATOR;
  const overlap = record.blockEnd - (size - FULL_SEPARATOR.length);
  // A declared end between the CR and the LF of a separator cannot be right.
  const isLengthWrong = irregular.isLengthWrong || (hasFullSeparator && (overlap === 1 || overlap === 3));
  if (!isLengthWrong && !hasFullSeparator) return { record, isMended: false };
  if (record.offset < window.earliest) {
    // A stream cannot go back to rehash the record, and a digest of the wrong bytes is worse than none.
    if (isLengthWrong) {
      record.sha1 = undefined;
      record.watcher = undefined;
    }
    return { record, isMended: isLengthWrong };
  }
  const end = await (isLengthWrong ? replaceEnd(irregular, runtime) : reviewEnd(irregular, runtime));
  if (end === undefined) return undefined;
  if (end === record.blockEnd) return { record, isMended: isLengthWrong };
  return { record: await parseUpTo(end, irregular, () => needs, runtime), isMended: true };
}
