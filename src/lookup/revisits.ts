import { LRUCache } from 'lru-cache';
import { fieldText, setField, type Capture } from '../cdx/capture.js';
import { comparableDigest } from '../cdx/digest.js';
import { IndexLine } from '../cdx/line.js';
import { parseDate } from '../cdx/timestamp.js';
import { detach, encodeUtf8 } from '../url/byte-string.js';
import type { Query, Reference } from './query.js';
import { batchesOf, type KeyRange, type Scan } from './scan.js';

/** How an index is searched for originals. */
export interface Searcher {
  range(range: KeyRange): Scan<IndexLine>;
  url(url: string, query: Query): Scan<IndexLine>;
}

/** A URL's first originals by digest. If it has too many to keep, later ones are searched for each time. */
interface Originals {
  readonly byDigest: Map<string, IndexLine>;
  isComplete: boolean;
}

const MAX_KEPT_ORIGINALS = 50_000;

export const isRevisit = (capture: Capture): boolean => capture.mime === 'warc/revisit';

function referenceIn({ extra = {} }: Capture): Reference {
  const field = (name: string): string | undefined =>
    Object.entries(extra).find(([key]) => key.toLowerCase() === name)?.[1] as string | undefined;
  return { url: field('warc-refers-to-target-uri'), timestamp: parseDate(String(field('warc-refers-to-date'))) };
}

const digestOf = ({ capture }: IndexLine): string | undefined =>
  isRevisit(capture) ? undefined : capture.digest && comparableDigest(capture.digest);

async function findLine(scan: Scan<IndexLine>, test: (line: IndexLine) => boolean): Promise<IndexLine | undefined> {
  for await (const lines of batchesOf(scan)) {
    const line = lines.find(test);
    if (line) return line;
  }
  return undefined;
}

/** Finds the captures whose payloads revisits stand for, anywhere in time. */
export class RevisitResolver {
  readonly #originals = new LRUCache<string, Originals>({
    maxSize: 3 * MAX_KEPT_ORIGINALS,
    sizeCalculation: ({ byDigest }) => byDigest.size + 16,
  });

  constructor(
    private readonly searcher: Searcher,
    private readonly readReference?: (revisit: Capture) => Promise<Reference | undefined>,
  ) {}

  async #byDigest(name: string, scan: () => Scan<IndexLine>, digest: string): Promise<IndexLine | undefined> {
    let originals = this.#originals.get(name);
    if (!originals) {
      const byDigest = new Map<string, IndexLine>();
      const overflow = await findLine(scan(), (line) => {
        const own = digestOf(line);
        if (own && !byDigest.has(own)) byDigest.set(detach(own), line.detached());
        return byDigest.size > MAX_KEPT_ORIGINALS;
      });
      this.#originals.set(detach(name), (originals = { byDigest, isComplete: !overflow }));
    }
    return (
      originals.byDigest.get(digest) ??
      (originals.isComplete ? undefined : findLine(scan(), (line) => digestOf(line) === digest))
    );
  }

  /** By the referred URL and date; else by digest, under the revisit's own key and then the referred URL's. */
  async originalOf(revisit: Capture): Promise<IndexLine | undefined> {
    const indexed = referenceIn(revisit);
    const { url, timestamp } =
      (indexed.url ?? indexed.timestamp) === undefined ? ((await this.readReference?.(revisit)) ?? {}) : indexed;
    const digest = revisit.digest && comparableDigest(revisit.digest);
    if (timestamp !== undefined) {
      const atThatTime = (): Scan<IndexLine> =>
        this.searcher.url(url ?? revisit.url, { match: 'exact', from: timestamp, to: timestamp });
      const referred =
        (digest && (await findLine(atThatTime(), (line) => digestOf(line) === digest))) ||
        (await findLine(atThatTime(), (line) => !isRevisit(line.capture)));
      if (referred) return referred;
    }
    if (!digest) return undefined;
    const key = encodeUtf8(revisit.urlkey);
    const own = await this.#byDigest(key, () => this.searcher.range({ start: `${key} `, end: `${key}!` }), digest);
    const other = url ?? revisit.url;
    return (
      own ??
      (other ? this.#byDigest(` ${other}`, () => this.searcher.url(other, { match: 'exact' }), digest) : undefined)
    );
  }

  /** A revisit's line with `revisit` set to `resolved` or `unresolved`, and its original's type, status and place. */
  async resolve(line: IndexLine): Promise<IndexLine> {
    if (!line.text.includes('warc/revisit') || !isRevisit(line.capture)) return line;
    const original = (await this.originalOf(line.capture))?.capture;
    const capture: Capture = {
      ...line.capture,
      extra: { ...line.capture.extra, revisit: original ? 'resolved' : 'unresolved' },
    };
    if (original) {
      capture.mime = original.mime;
      if (capture.status === undefined || capture.status === 304) capture.status = original.status;
      for (const name of ['url', 'timestamp', 'length', 'offset', 'filename'])
        setField(capture, `orig.${name}`, fieldText(original, name) ?? '-');
    }
    return IndexLine.of(capture, line.origin);
  }
}
