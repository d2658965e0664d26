import type { Framing } from '../archive/framing.js';
import { headerName } from '../http/header-block.js';
import type { ArchivePlace } from '../jobs/index/archive-location.js';
import { ArchiveReader } from '../archive/reader.js';
import { HEADS_ONLY, RecordParser } from '../archive/record-parser.js';
import { RECORD_ID, SEGMENT_NUMBER, type ArchiveRecord } from '../archive/parsed-record.js';
import { SnapshotFraming } from '../archive/snapshot.js';
import { Window } from '../core/window.js';
import type { Capture } from '../cdx/capture.js';
import { SurtkitError } from '../core/errors.js';
import { Pace } from '../core/pace.js';
import type { ByteSource } from '../core/byte-source.js';
import { StreamSource } from '../core/stream-source.js';
import { inflateSource } from '../source/zip.js';
import { escapeBlanks } from '../url/percent.js';
import { surt } from '../url/surt.js';
import type { Archives } from './archive-finder.js';
import { framingAt, recordBytes } from './record-bytes.js';

const SEGMENT_ORIGIN = headerName('WARC-Segment-Origin-ID');
const SEGMENT_TOTAL = headerName('WARC-Segment-Total-Length');
/** Enough past the end of a record to see that the next one starts there. */
const SLACK = 8 << 10;

/** A record that is being read. Close it, whether its payload was read or not. */
export interface StoredRecord {
  readonly record: ArchiveRecord;
  /** The WARC or ARC head and the HTTP head, as stored. */
  readonly heads: Buffer;
  /** As stored, with any chunk framing and content encoding. */
  readonly payload: AsyncGenerator<Buffer, unknown>;
  /** The same without any further segments. Only one of the two can be read. */
  readonly ownPayload: AsyncGenerator<Buffer, unknown>;
  close(): Promise<void>;
}

interface SplitRecord extends Pick<StoredRecord, 'record' | 'heads'> {
  /** Both return where the next record starts. */
  readonly payload: AsyncGenerator<Buffer, number>;
  readonly bytes: AsyncGenerator<Buffer, number>;
}

async function splitHeads(framing: Framing, offset: number): Promise<SplitRecord> {
  const bytes = recordBytes(framing, offset);
  const parser = new RecordParser(HEADS_ONLY);
  const isPage = framing instanceof SnapshotFraming;
  const read: Buffer[] = [];
  let next: IteratorResult<Buffer, number> | undefined;
  while (!isPage && !parser.isSatisfied && !(next = await bytes.next()).done) {
    read.push(next.value);
    parser.push(next.value, 0, next.value.length);
  }
  const record = isPage ? await framing.peek(offset) : parser.finish();
  if (!record) {
    await bytes.return(0);
    throw new SurtkitError('damaged', parser.cause!, { file: framing.window.source.name, offset });
  }
  const start = Buffer.concat(read);
  const payloadStart = Math.max(0, parser.payloadStart);
  async function* payload(): AsyncGenerator<Buffer, number> {
    if (start.length > payloadStart) yield start.subarray(payloadStart);
    return next?.done ? next.value : yield* bytes;
  }
  return { record, heads: start.subarray(0, payloadStart), payload: payload(), bytes };
}

/** The payloads of the records that go on with a first segment. */
async function* continuations(first: ArchiveRecord, framing: Framing, from: number): AsyncGenerator<Buffer> {
  const reader = new ArchiveReader(framing, HEADS_ONLY, { damage: () => undefined, quirk: () => undefined }, from);
  for (let number = 2; !reader.isAtEnd;) {
    const record = await reader.step();
    if (!record || record.head.raw(SEGMENT_ORIGIN) !== first.head.raw(RECORD_ID)) continue;
    if (Number(record.head.raw(SEGMENT_NUMBER)) !== number++) break;
    yield* (await splitHeads(framing, record.offset)).payload;
    if (record.head.raw(SEGMENT_TOTAL) !== undefined) return;
  }
  throw new SurtkitError('not-found', 'the record is segmented, and its next segment is not in this archive', {
    file: framing.window.source.name,
    offset: from,
  });
}

/** Only as much of a remote archive is fetched as the index says that the record takes. */
export function windowOn(
  stored: ByteSource,
  { entry }: ArchivePlace,
  { offset = 0, length = Infinity }: Partial<Capture>,
  signal?: AbortSignal,
): Window {
  const source: ByteSource = entry?.isDeflated
    ? new StreamSource(inflateSource(stored, 'deflate-raw'), stored.name)
    : stored;
  return new Window(source, new Pace(signal), source.remote ? offset + length + SLACK : Infinity);
}

/** An index that does not belong to the archive must not lead to another capture. */
export function checkClaim(record: ArchiveRecord, { url, timestamp, offset }: Capture, file: string): void {
  const refuse = (found: string, claimed: string): SurtkitError =>
    new SurtkitError('changed', `the record is of ${found}, not of ${claimed}; the index does not match the archive`, {
      file,
      offset,
    });
  const isSameUrl = url === '' || escapeBlanks(record.url) === escapeBlanks(url) || surt(record.url) === surt(url);
  if (!isSameUrl) throw refuse(JSON.stringify(record.url), JSON.stringify(url));
  // Some indexers ignore a date's zone, and some fill up a short date in another way.
  const [claimed, written] = [timestamp.slice(0, 14), record.date.replace(/\D/g, '')];
  const isSameTime =
    record.timestamp?.startsWith(claimed) !== false || written.startsWith(claimed) || claimed.startsWith(written);
  if (!isSameTime) throw refuse(record.timestamp, timestamp);
}

export function openStoredRecord(capture: Capture, archives: Archives): Promise<StoredRecord> {
  return archives.withArchive(capture, async (source, place) => {
    const offset = capture.offset!;
    const framing = await framingAt(windowOn(source, place, capture, archives.options.signal), offset);
    const { record, heads, payload, bytes } = await splitHeads(framing, offset);
    async function* withSegments(): AsyncGenerator<Buffer> {
      const next = yield* payload;
      yield* continuations(record, await framingAt(windowOn(source, place, {}, archives.options.signal), offset), next);
    }
    const close = async (): Promise<void> => {
      await bytes.return(0);
      await source.close?.();
    };
    try {
      checkClaim(record, capture, source.name);
    } catch (error) {
      await close();
      throw error;
    }
    return {
      record,
      heads,
      close,
      ownPayload: payload,
      payload: record.head.raw(SEGMENT_NUMBER) === '1' ? withSegments() : payload,
    };
  });
}
