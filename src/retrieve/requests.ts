// Finds the request record of a response. Crawlers write it just after the response, or just before it.
import type { ArchiveFile } from '../archive/archive-file.js';
import type { ArchiveRecord } from '../archive/record.js';
import type { Capture } from '../cdx/capture.js';
import { fromBytes } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';
import type { ArchiveFinder } from './archive-finder.js';

/** At most this many bytes of the record after a response are fetched to learn the request's method. */
const MAX_PEEKED = 64 << 10;
/** A request that precedes its response is first looked for in this many bytes, which nearly always hold it. */
export const USUAL_REQUEST = 4 << 10;
const MAX_REQUEST = 16 << 20;
const SEPARATOR = '\r\n\r\n';
/** Matches the start of a gzip member, a zstd frame or an uncompressed record. */
const RECORD_START = /\x1f\x8b\x08|\x28\xb5\x2f\xfd|WARC\/1\.\d\r?\n/g;

const refersTo = (record: ArchiveRecord, other: ArchiveRecord): boolean =>
  record.headers.getAll('WARC-Concurrent-To').includes(other.headers.get('WARC-Record-ID') ?? '');

const isRequestOf = (record: ArchiveRecord | undefined, answer: ArchiveRecord): boolean =>
  record?.type === 'request' && (refersTo(record, answer) || refersTo(answer, record));

/** The record at an offset, if a sound one starts there and ends within about `length` bytes. */
function tryRecordAt(file: ArchiveFile, offset: number, length: number): Promise<ArchiveRecord | undefined> {
  return file.recordAt(offset, length).catch((error: unknown) => {
    if (error instanceof SurtkitError && error.code === 'damaged') return undefined;
    throw error;
  });
}

/**
 * Returns the offset of the record after `end`, skipping the separator that an uncompressed record's length leaves out.
 */
async function startAfter(file: ArchiveFile, end: number): Promise<number | undefined> {
  const following = await file.source.read(end, SEPARATOR.length);
  const start = fromBytes(following) === SEPARATOR ? end + SEPARATOR.length : end;
  return start < file.source.size ? start : undefined;
}

/**
 * Returns the request after a response. It reads the headers first, so that no other kind of record is fetched whole.
 */
async function followingRequest(
  file: ArchiveFile,
  answer: ArchiveRecord,
  end: number,
): Promise<ArchiveRecord | undefined> {
  const start = await startAfter(file, end);
  const next = start === undefined ? undefined : await file.peek(start, 0);
  if (next?.type !== 'request') return undefined;
  const request = await tryRecordAt(file, next.offset, next.size < USUAL_REQUEST ? 0 : next.size + USUAL_REQUEST);
  return isRequestOf(request, answer) ? request : undefined;
}

/** Searches backwards for the record that ends where the response starts, and returns it if it is the request. */
async function precedingRequest(file: ArchiveFile, answer: ArchiveRecord): Promise<ArchiveRecord | undefined> {
  const earliest = Math.max(file.source.earliest ?? 0, answer.offset - MAX_REQUEST);
  for (let end = answer.offset, reach = USUAL_REQUEST; end > earliest; reach *= 16) {
    const start = Math.max(earliest, answer.offset - reach);
    const text = fromBytes(await file.source.read(start, end - start + SEPARATOR.length * 4));
    const offsets = Array.from(text.matchAll(RECORD_START), ({ index }) => start + index).filter((at) => at < end);
    for (const offset of offsets.reverse()) {
      const record = await tryRecordAt(file, offset, answer.offset - offset);
      const gap = answer.offset - offset - (record?.length ?? 0);
      if (record && (record.length === undefined || (gap >= 0 && gap <= SEPARATOR.length))) {
        return isRequestOf(record, answer) ? record : undefined;
      }
    }
    end = start;
  }
  return undefined;
}

/** Finds the request record next to a response, `answer`, whose stored size is `length`. */
export async function requestOf(
  file: ArchiveFile,
  answer: ArchiveRecord,
  length: number,
): Promise<ArchiveRecord | undefined> {
  if (answer.format !== 'warc' || (answer.type !== 'response' && answer.type !== 'revisit')) return undefined;
  const following = await followingRequest(file, answer, answer.offset + length);
  // A response that was written after its request refers to it in WARC-Concurrent-To.
  return following ?? (answer.headers.get('WARC-Concurrent-To') ? precedingRequest(file, answer) : undefined);
}

/** Returns the method of a response's request, if the request record follows the response, as with most crawlers. */
export async function requestMethodOf(
  capture: Capture,
  answer: ArchiveRecord,
  finder: ArchiveFinder,
): Promise<string | undefined> {
  const length = answer.length ?? capture.length;
  if (answer.format !== 'warc' || length === undefined) return undefined;
  return finder.withArchive(capture, async ({ file, close }) => {
    const start = await startAfter(file, answer.offset + length);
    const next = start === undefined ? undefined : await file.recordAt(start, MAX_PEEKED);
    await close();
    return isRequestOf(next, answer) ? next!.http?.method : undefined;
  });
}
