import type { ArchiveRecord } from '../archive/record.js';
import type { Capture } from '../cdx/capture.js';
import { fromBytes } from '../core/byte-string.js';
import type { ArchiveFinder } from './archive-finder.js';

/** No more than this is fetched of the record that follows an answer. */
const MAX_REQUEST = 64 << 10;
const SEPARATOR = '\r\n\r\n';

const refersTo = (record: ArchiveRecord, other: ArchiveRecord): boolean =>
  record.headers.getAll('WARC-Concurrent-To').includes(other.headers.get('WARC-Record-ID') ?? '');

/** The method of the request that an answer belongs to, if the request's record follows it, as most crawlers have it. */
export async function requestMethodOf(
  capture: Capture,
  answer: ArchiveRecord,
  finder: ArchiveFinder,
): Promise<string | undefined> {
  const length = answer.length ?? capture.length;
  if (answer.format !== 'warc' || length === undefined) return undefined;
  const end = answer.offset + length;
  return finder.withArchive(capture, async ({ file, close }) => {
    // The length of an uncompressed record leaves out the empty lines after it.
    const following = await file.source.read(end, SEPARATOR.length);
    const start = fromBytes(following) === SEPARATOR ? end + SEPARATOR.length : end;
    const next = start < file.source.size ? await file.recordAt(start, MAX_REQUEST) : undefined;
    await close();
    const isPaired = next?.type === 'request' && (refersTo(next, answer) || refersTo(answer, next));
    return isPaired ? next.http?.method : undefined;
  });
}
