// Writes a self-contained WARC: the selected records, their requests if not GET, and the originals of revisits.
import { createGzip, gzipSync } from 'node:zlib';
import type { ArchiveFile } from '../../archive/archive-file.js';
import type { ArchiveRecord } from '../../archive/record.js';
import { asWarcRecord, newWarcinfo, type WarcFields } from '../../archive/writer.js';
import type { Capture } from '../../cdx/capture.js';
import { gzip } from '../../compression/gzip.js';
import { hasBytesAt, peekPieces, type Pieces } from '../../core/bytes.js';
import { isRedirect } from '../../lookup/originals.js';
import type { TemporaryFile } from '../../node/output/temporary-file.js';
import { through } from '../../node/through.js';
import { checkClaim, laterSegmentsOf } from '../../retrieve/captured-record.js';
import { requestOf } from '../../retrieve/requests.js';
import { placeOf } from './archive-order.js';
import type { Extraction } from './extraction.js';
import type { BroughtCapture, Screener } from './fetcher.js';
import { screen } from './screening.js';
import { Pool } from '../../node/threads/pool.js';

/** A record of up to this size is compressed in one call, and this much is gathered for one write. */
const BATCH = 1 << 20;

async function* gzipMember(record: Pieces): Pieces {
  const { start, pieces } = await peekPieces(record, BATCH);
  if (start.length < BATCH) yield gzipSync(start);
  else yield* through(pieces, createGzip());
}

export class WarcExtractor {
  readonly #pool: Pool;
  readonly #screener: Screener | undefined;
  #pending: Uint8Array[] = [];
  #pendingSize = 0;
  #writing = Promise.resolve();
  /**
   * The places of the last three records written. A request may be selected itself and also accompany its response, but
   * must be written once.
   */
  #latestPlaces: string[] = [];

  constructor(
    private readonly extraction: Extraction,
    private readonly output: TemporaryFile,
  ) {
    const { verify = true, shortcut } = extraction.options;
    const pool = Pool.for(extraction.options);
    this.#pool = pool;
    this.#screener =
      shortcut === false
        ? undefined
        : { screen: (file, captures) => screen(file, captures, pool, verify), wait: (result) => pool.wait(result) };
  }

  /** Starts writing the pending bytes. It waits only for the previous write, so that reading overlaps writing. */
  async #flush(): Promise<void> {
    const bytes = Buffer.concat(this.#pending.splice(0));
    this.#pendingSize = 0;
    await this.#writing;
    this.#writing = this.output.write(bytes);
    this.#writing.catch(() => undefined);
  }

  async #append(pieces: Pieces | Uint8Array[]): Promise<void> {
    for await (const piece of pieces) {
      this.#pending.push(piece);
      this.#pendingSize += piece.length;
      if (this.#pendingSize >= BATCH) await this.#flush();
    }
  }

  /** A record as a gzip member. One that is stored as such is copied unchanged, and any other is compressed. */
  async #memberOf(record: ArchiveRecord, length: number, file: ArchiveFile, capture: Capture): Promise<Pieces> {
    if (record.format !== 'warc') return gzipMember(asWarcRecord(record, capture.timestamp));
    const isGzip = hasBytesAt(await file.source.read(record.offset, gzip.magic.length), 0, gzip.magic);
    return isGzip ? file.storedRange(record.offset, length) : gzipMember(record.bytes());
  }

  /** The stored length of a record. A large one is read through first, so that no part of a damaged one is written. */
  async #lengthOf(record: ArchiveRecord, file: ArchiveFile, { offset, length }: Capture): Promise<number> {
    return (
      record.length ?? (await file.check(record.offset, record.offset === offset ? length : undefined)).record.length
    );
  }

  /** A capture's record, its request unless that is a GET, and its continuation records. Throws if any is damaged. */
  async #recordsOf(capture: Capture, file: ArchiveFile): Promise<{ record: ArchiveRecord; length: number }[]> {
    const answer = await file.recordAt(capture.offset!, capture.length);
    checkClaim(answer.parsed, capture, file.source.name);
    await this.extraction.retriever.admit(capture, answer);
    const length = await this.#lengthOf(answer, file, capture);
    const request = await requestOf(file, answer, length);
    const isKeyed = request !== undefined && request.http?.method !== 'GET';
    const others = isKeyed && (await this.extraction.isAdmitted(capture, request)) ? [request] : [];
    if (answer.headers.get('WARC-Segment-Number') === '1') {
      for await (const segment of laterSegmentsOf(answer, file)) others.push(segment);
    }
    const records = [{ record: answer, length }];
    for (const record of others) records.push({ record, length: await this.#lengthOf(record, file, capture) });
    return records;
  }

  /** Writes a capture's records, or reports why it cannot. Returns its main record, except on the fast path. */
  async #copy({ capture, member }: BroughtCapture): Promise<ArchiveRecord | undefined> {
    const { extraction } = this;
    // Access rules were checked against the index line, which is enough only if it has the URL and a full timestamp.
    if (member && capture.url !== '' && capture.timestamp.length >= 14) {
      await this.#append([member]);
      extraction.summary.written++;
      return undefined;
    }
    const opening = extraction.fetcher.withRecord(capture, async (archive, placed) => {
      return { ...archive, records: await this.#recordsOf(placed, archive.file) };
    });
    const opened = await opening.catch((error: unknown) => extraction.excuse(capture, error));
    if (!opened) return undefined;
    const { file, close, records } = opened;
    try {
      for (const { record, length } of records.toSorted((a, b) => a.record.offset - b.record.offset)) {
        // Every record that is rebuilt from one server's mementos has the same file name and offset.
        const place = `${record.offset} ${file.filename} ${record.headers.get('WARC-Record-ID')}`;
        if (this.#latestPlaces.includes(place)) continue;
        this.#latestPlaces = [place, ...this.#latestPlaces.slice(0, 2)];
        await extraction.checkDigests({ ...capture, offset: record.offset, length }, record);
        await this.#append(await this.#memberOf(record, length, file, capture));
        extraction.summary.written++;
      }
    } finally {
      await close();
    }
    return records[0].record;
  }

  /** Copies the selected records. Yields lines for a second pass: each copied place, and the originals of revisits. */
  async *#copySelected(selected: AsyncIterable<string>): AsyncGenerator<string> {
    const { extraction } = this;
    for await (const brought of extraction.inOrder(selected, this.#screener)) {
      const { capture } = brought;
      const record = await this.#copy(brought);
      yield placeOf(capture);
      if (record?.type !== 'revisit') continue;
      const originals = await extraction.resolver.pathToOriginal(
        capture,
        extraction.retriever.referenceOf(capture, record),
      );
      for (const original of originals) yield extraction.want(original);
      if (originals.length === 0 && !isRedirect(record.http?.status)) {
        extraction.report(capture, 'it is a revisit whose original is not in the index');
      }
    }
  }

  async write(selected: AsyncIterable<string>, filename: string, about: WarcFields): Promise<void> {
    try {
      await this.#append(gzipMember(newWarcinfo(filename, about)));
      for await (const original of this.extraction.inOrder(this.#copySelected(selected), this.#screener))
        await this.#copy(original);
      await this.#flush();
    } finally {
      await this.#pool.close();
      await this.#writing;
    }
  }
}
