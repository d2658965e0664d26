import { LRUCache } from 'lru-cache';
import { setField, type Capture } from '../cdx/capture.js';
import { IndexLine } from '../cdx/line.js';
import { detach, encodeUtf8, type ByteString } from '../core/byte-string.js';
import { comparableDigest } from '../core/digest.js';
import { parseDate } from '../core/timestamp.js';
import { isRevisit, isRevisitLine, MAX_ORIGINALS, OriginalTable, payloadDigestOf, type Original } from './originals.js';
import type { Reference } from './query.js';
import { batchesOf, type KeyRange, type Scan } from './scan.js';

export { isRevisit };

/** Captures that are filed under one key. */
export interface KeyCaptures {
  /** Two of these with the same name hold the same lines. All the lines of a key are named by the key and a blank. */
  readonly name: ByteString;
  readonly scan: () => Scan<IndexLine>;
}

/** How an index is searched for originals. */
export interface Searcher {
  range(range: KeyRange): Scan<IndexLine>;
  /** The captures of a URL at one time. */
  moment(url: string, timestamp: string): Scan<IndexLine>;
  /** The captures of a URL under each key that it can have. */
  keys(url: string): KeyCaptures[];
}

type DigestSearch<Found> = (captures: KeyCaptures, digest: string) => Promise<Found | undefined>;

const MAX_TABLES = 1000;

function referenceIn({ extra = {} }: Capture): Reference {
  const field = (name: string): string | undefined =>
    Object.entries(extra).find(([key]) => key.toLowerCase() === name)?.[1] as string | undefined;
  const date = field('warc-refers-to-date');
  return { url: field('warc-refers-to-target-uri'), timestamp: date && parseDate(String(date)) };
}

async function findLine(scan: Scan<IndexLine>, test: (line: IndexLine) => boolean): Promise<IndexLine | undefined> {
  for await (const lines of batchesOf(scan)) {
    const line = lines.find(test);
    if (line) return line;
  }
  return undefined;
}

const scanForDigest: DigestSearch<IndexLine> = ({ scan }, digest) =>
  findLine(scan(), (line) => payloadDigestOf(line) === digest);

/** Gives a revisit its original's type and place, and its status unless the revisit has one of its own. */
function addOriginal(revisit: Capture, original: Original): void {
  revisit.mime = original.field('mime');
  if (revisit.status === undefined || revisit.status === 304) {
    const status = original.field('status') ?? '';
    revisit.status = /^\d+$/.test(status) ? Number(status) : undefined;
  }
  setField(revisit, 'orig.url', original.field('url') ?? '-');
  setField(revisit, 'orig.timestamp', original.timestamp);
  for (const name of ['length', 'offset', 'filename']) setField(revisit, `orig.${name}`, original.field(name) ?? '-');
}

/** Finds the captures whose payloads revisits stand for, anywhere in time. */
export class RevisitResolver {
  /** There is room for a full table, and for the small ones that its revisits refer to. */
  readonly #tables = new LRUCache<string, OriginalTable>({
    maxSize: 1.25 * MAX_ORIGINALS,
    sizeCalculation: (table) => table.size + (0.25 * MAX_ORIGINALS) / MAX_TABLES,
  });

  constructor(
    private readonly searcher: Searcher,
    private readonly readReference?: (revisit: Capture) => Promise<Reference | undefined>,
  ) {}

  /** Reads a key's captures once for all its revisits. */
  readonly #lookUpDigest: DigestSearch<Original> = async (captures, digest) => {
    let table = this.#tables.get(captures.name);
    if (!table) {
      table = await OriginalTable.read(captures.scan());
      this.#tables.set(detach(captures.name), table);
    }
    return table.get(digest) ?? (table.isFull ? scanForDigest(captures, digest) : undefined);
  };

  async #referenceOf(revisit: Capture): Promise<Reference> {
    const indexed = referenceIn(revisit);
    if (indexed.url !== undefined || indexed.timestamp !== undefined) return indexed;
    return (await this.readReference?.(revisit)) ?? {};
  }

  /** Of several captures at the referred time, one with the revisit's digest is preferred. */
  async #atMoment(url: string, timestamp: string, digest: string | undefined): Promise<IndexLine | undefined> {
    const scan = (): Scan<IndexLine> => this.searcher.moment(url, timestamp);
    const same = digest ? await findLine(scan(), (line) => payloadDigestOf(line) === digest) : undefined;
    return same ?? findLine(scan(), (line) => !isRevisitLine(line));
  }

  /** Searches by the referred URL and date; else by digest, under the revisit's own key and then the referred URL's. */
  async #find<Found extends Original>(
    revisit: Capture,
    search: DigestSearch<Found>,
  ): Promise<Found | IndexLine | undefined> {
    const { url = revisit.url, timestamp } = await this.#referenceOf(revisit);
    const digest = revisit.digest && comparableDigest(revisit.digest);
    const referred = timestamp ? await this.#atMoment(url, timestamp, digest) : undefined;
    if (referred || !digest) return referred;

    const key = encodeUtf8(revisit.urlkey);
    const range = { start: `${key} `, end: `${key}!` };
    const own = await search({ name: range.start, scan: () => this.searcher.range(range) }, digest);
    if (own || !url) return own;

    let earliest: Found | undefined;
    for (const captures of this.searcher.keys(url)) {
      if (captures.name.startsWith(range.start)) continue;
      const found = await search(captures, digest);
      if (found && (!earliest || found.timestamp < earliest.timestamp)) earliest = found;
    }
    return earliest;
  }

  /** The whole line of one revisit's original. */
  originalOf(revisit: Capture): Promise<IndexLine | undefined> {
    return this.#find(revisit, scanForDigest);
  }

  /** A revisit's line with `revisit` set to `resolved` or `unresolved`, and its original's type, status and place. */
  async resolve(line: IndexLine): Promise<IndexLine> {
    const original = await this.#find(line.capture, this.#lookUpDigest);
    const capture: Capture = {
      ...line.capture,
      extra: { ...line.capture.extra, revisit: original ? 'resolved' : 'unresolved' },
    };
    if (original) addOriginal(capture, original);
    return IndexLine.of(capture, line.origin);
  }
}
