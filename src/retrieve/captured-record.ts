import type { ArchiveFile } from '../archive/archive-file.js';
import type { ParsedRecord } from '../archive/parsed-record.js';
import type { ArchiveRecord } from '../archive/record.js';
import type { Capture } from '../cdx/capture.js';
import { SurtkitError } from '../core/errors.js';
import type { StoredBody } from '../http/chunked.js';
import { escapeBlanks } from '../url/percent.js';
import { surt } from '../url/keys.js';
import type { ArchiveFinder } from './archive-finder.js';

/** The record of a capture, with its archive open. Close it, whether its payload was read or not. */
export interface CapturedRecord {
  readonly record: ArchiveRecord;
  /** The payload as stored. For the first segment of a record, that of all its segments. */
  readonly body: StoredBody;
  readonly close: () => Promise<void>;
}

/** Throws unless a record is the one that a capture describes, so that a wrong index never leads to another page. */
export function checkClaim(record: ParsedRecord, { url, timestamp, offset }: Capture, file: string): void {
  const refuse = (found: string, claimed: string): SurtkitError => {
    const reason = `the record is of ${found}, not of ${claimed}; the index does not match the archive`;
    return new SurtkitError('changed', reason, { file, offset });
  };
  const isSameUrl = url === '' || escapeBlanks(record.url) === escapeBlanks(url) || surt(record.url) === surt(url);
  if (!isSameUrl) throw refuse(JSON.stringify(record.url), JSON.stringify(url));
  // A file's time changes when the file is copied.
  if (record.timestamp === undefined || record.hasFileDate) return;
  // Some indexers ignore a date's zone, and some fill up a short date in another way.
  const claimed = timestamp.slice(0, 14);
  const written = record.date.replace(/\D/g, '');
  const isSameTime = record.timestamp.startsWith(claimed) || written.startsWith(claimed) || claimed.startsWith(written);
  if (!isSameTime) throw refuse(record.timestamp, timestamp);
}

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

async function* joinSegments(first: ArchiveRecord, file: ArchiveFile): AsyncGenerator<Uint8Array> {
  yield* first.storedPayload();
  for await (const segment of laterSegmentsOf(first, file)) yield* segment.storedPayload();
}

export function openCapturedRecord(capture: Capture, finder: ArchiveFinder): Promise<CapturedRecord> {
  return finder.withArchive(capture, async ({ file, close }) => {
    const record = await file.recordAt(capture.offset!, capture.length);
    checkClaim(record.parsed, capture, file.source.name);
    const isSegmented = record.headers.get('WARC-Segment-Number') === '1';
    const body = isSegmented ? { ...record.body, read: () => joinSegments(record, file) } : record.body;
    return { record, body, close };
  });
}

/** Reads a capture's whole record, and throws unless it is sound and is the one that the capture describes. */
export function verifyCapture(capture: Capture, finder: ArchiveFinder): Promise<void> {
  return finder.withArchive(capture, async ({ file, close }) => {
    const { offset = 0, length } = capture;
    const { record, next } = await file.check(offset, length);
    checkClaim(record, capture, file.source.name);
    // Indexers differ on whether the separator counts.
    if (length !== undefined && (length < record.length || length > next - offset)) {
      const reason = `the record takes ${record.length} bytes, not ${length}`;
      throw new SurtkitError('changed', reason, { file: file.source.name, offset });
    }
    await close();
  });
}
