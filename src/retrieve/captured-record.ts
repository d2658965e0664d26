import type { ArchiveFile } from '../archive/archive-file.js';
import { CHECK_DIGESTS, type DigestCheck } from '../archive/digest-check.js';
import { digestFaultsAfter, DigestWatch } from '../archive/digest-faults.js';
import type { ParsedRecord } from '../archive/parsed-record.js';
import type { ArchiveRecord } from '../archive/record.js';
import type { Capture } from '../cdx/capture.js';
import type { Pieces } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import type { StoredBody } from '../http/chunked.js';
import { escapeBlanks } from '../url/percent.js';
import { surt } from '../url/keys.js';
import type { ArchiveFinder, OpenedArchive } from './archive-finder.js';

/** The record of a capture, with its archive open. Close it, whether its payload was read or not. */
export interface CapturedRecord {
  readonly record: ArchiveRecord;
  /** The payload as stored. For a segmented record, it joins the payloads of all segments. */
  readonly body: StoredBody;
  /** The archive that holds `body`. */
  readonly file: ArchiveFile;
  readonly close: () => Promise<void>;
}

/** The fields of a record that are compared with its index line. */
export type ClaimedRecord = Pick<ParsedRecord, 'url' | 'timestamp' | 'date' | 'hasFileDate' | 'offset' | 'length'>;

/** Returns the reason why a record does not match a capture's URL and time, or `undefined` if it does. */
export function claimFaultOf(
  record: ClaimedRecord,
  { url, timestamp }: Pick<Capture, 'url' | 'timestamp'>,
): string | undefined {
  const isSameUrl = url === '' || escapeBlanks(record.url) === escapeBlanks(url) || surt(record.url) === surt(url);
  if (!isSameUrl) return `the record is of ${JSON.stringify(record.url)}, not of ${JSON.stringify(url)}`;
  // A date taken from the file's modification time is not compared, since copying the file changes it.
  if (record.timestamp === undefined || record.hasFileDate) return undefined;
  // Some indexers ignore a date's time zone, and some pad a short date differently.
  const claimed = timestamp.slice(0, 14);
  const written = record.date.replace(/\D/g, '');
  const isSameTime = record.timestamp.startsWith(claimed) || written.startsWith(claimed) || claimed.startsWith(written);
  return isSameTime ? undefined : `the record is of ${record.timestamp}, not of ${timestamp}`;
}

/**
 * Returns a message if an index's `length` is wrong. It may include the separator before the next record, at `next`.
 */
export function lengthFaultOf(record: ClaimedRecord, next: number, length: number | undefined): string | undefined {
  const isRight = length === undefined || (length >= record.length && length <= next - record.offset);
  return isRight ? undefined : `the record takes ${record.length} bytes, not ${length}`;
}

/** Throws unless a record is the one that a capture describes, so that a wrong index never leads to another page. */
export function checkClaim(record: ParsedRecord, capture: Capture, file: string): void {
  const fault = claimFaultOf(record, capture);
  if (fault === undefined) return;
  throw new SurtkitError('changed', `${fault}; the index does not match the archive`, { file, offset: capture.offset });
}

const isSegmented = (record: ArchiveRecord): boolean => record.headers.get('WARC-Segment-Number') === '1';

/** The continuation records of a first segment, in order. It throws if the archive lacks one. */
export async function* laterSegmentsOf(first: ArchiveRecord, file: ArchiveFile): AsyncGenerator<ArchiveRecord> {
  const ignore = (): void => undefined;
  let number = 2;
  for await (const segment of file.records({ onDamage: ignore, onQuirk: ignore }, first.offset)) {
    const origin = segment.headers.get('WARC-Segment-Origin-ID');
    if (origin === undefined || origin !== first.headers.get('WARC-Record-ID')) continue;
    if (Number(segment.headers.get('WARC-Segment-Number')) !== number) break;
    yield segment;
    if (segment.headers.get('WARC-Segment-Total-Length') !== undefined) return;
    number++;
  }
  const reason = 'the record is segmented, and its next segment is not in this archive';
  throw new SurtkitError('not-found', reason, { file: file.source.name, offset: first.offset });
}

async function* joinSegments(
  first: ArchiveRecord,
  file: ArchiveFile,
  payloadOf = (segment: ArchiveRecord): Pieces => segment.storedPayload(),
): AsyncGenerator<Uint8Array> {
  yield* payloadOf(first);
  for await (const segment of laterSegmentsOf(first, file)) yield* payloadOf(segment);
}

export async function readCapturedRecord({ file, close }: OpenedArchive, capture: Capture): Promise<CapturedRecord> {
  const record = await file.recordAt(capture.offset!, capture.length);
  checkClaim(record.parsed, capture, file.source.name);
  const body = isSegmented(record) ? { ...record.body, read: () => joinSegments(record, file) } : record.body;
  return { record, body, file, close };
}

/** A payload that is checked against the digests of its records as it is read. */
export interface WatchedBody {
  readonly body: StoredBody;
  /** Returns an error for each digest that did not match. Call it after reading, while the archive is still open. */
  readonly mismatches: () => Promise<SurtkitError[]>;
}

export const mismatchError = (
  { url, offset }: Pick<ParsedRecord, 'url' | 'offset'>,
  file: ArchiveFile,
  cause: string,
): SurtkitError => new SurtkitError('damaged', `${url}: ${cause}`, { file: file.source.name, offset });

/** Wraps a record's payload, with any further segments, so that its digests are checked as it is read. */
export function watchBody(record: ArchiveRecord, file: ArchiveFile): WatchedBody {
  const first = new DigestWatch(record);
  // A body may be read more than once, so the mismatches of each later segment are kept by its offset.
  const ofSegments = new Map<number, SurtkitError[]>();
  const mismatchesOf = async (segment: ArchiveRecord, watch: DigestWatch): Promise<SurtkitError[]> =>
    (await watch.faults()).map((cause) => mismatchError(segment, file, cause));
  async function* payloadOf(segment: ArchiveRecord): Pieces {
    const watch = segment === record ? first : new DigestWatch(segment);
    yield* watch.body.read();
    if (segment !== record) ofSegments.set(segment.offset, await mismatchesOf(segment, watch));
  }
  return {
    body: isSegmented(record) ? { ...first.body, read: () => joinSegments(record, file, payloadOf) } : first.body,
    mismatches: async () => [...(await mismatchesOf(record, first)), ...[...ofSegments.values()].flat()],
  };
}

/** Returns an error if a record that was read with `CHECK_DIGESTS` does not match its digests. */
async function findMismatch(record: ParsedRecord, file: ArchiveFile): Promise<SurtkitError | undefined> {
  const verdict = (record.watcher as DigestCheck | undefined)?.finish();
  if (!verdict || verdict.failing.length === 0) return undefined;
  const causes = await digestFaultsAfter(verdict, await file.recordAt(record.offset, record.length));
  return causes.length > 0 ? mismatchError(record, file, causes.join('; ')) : undefined;
}

/** Reads a capture's whole record, and throws unless it is sound, is the one described, and matches its digests. */
export async function verifyCapture(capture: Capture, finder: ArchiveFinder, checksDigests = true): Promise<void> {
  const mismatch = await finder.withArchive(capture, async ({ file, close }) => {
    const { offset = 0, length } = capture;
    const { record, next } = await file.check(offset, length, checksDigests ? () => CHECK_DIGESTS : undefined);
    checkClaim(record, capture, file.source.name);
    const fault = lengthFaultOf(record, next, length);
    if (fault !== undefined) throw new SurtkitError('changed', fault, { file: file.source.name, offset });
    // A mismatch is returned, not thrown, since throwing would make the finder try other archives of the same name.
    const found = await findMismatch(record, file);
    await close();
    return found;
  });
  if (mismatch) throw mismatch;
}
