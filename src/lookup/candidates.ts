import type { Capture } from '../cdx/capture.js';
import { hasEmptyDigest } from '../cdx/empty-digest.js';
import type { IndexLine } from '../cdx/line.js';
import { countBefore } from '../core/bisection.js';
import { detach, encodeUtf8, type ByteString } from '../core/byte-string.js';
import { RecentCache } from '../core/recent-cache.js';
import { isRevisit, isSuccess, MAX_ORIGINALS, OriginalTable } from './originals.js';
import { captureOf } from './results.js';
import { batchesOf, LAST, type KeyRange, type Scan } from './scan.js';

/** A group of captures, usually all those under one key. */
export interface KeyCaptures {
  /**
   * A cache key: groups with the same name hold the same lines. For all the lines of a key, it is the key and a space.
   */
  readonly name: ByteString;
  readonly scan: () => Scan<IndexLine>;
}

/** The searches of an index that are needed to find a revisit's original. */
export interface Searcher {
  range(range: KeyRange): Scan<IndexLine>;
  /** The captures of a URL at one time. */
  moment(url: string, timestamp: string): Promise<Scan<IndexLine>>;
  /** The captures of a URL under each key that it can have. */
  keys(url: string): Promise<KeyCaptures[]>;
  /** The captures of POST and PUT requests to a URL, whatever their bodies. */
  posts(url: string): Promise<KeyCaptures>;
}

const MAX_TABLES = 1000;
/** The search for the original of a "not modified" revisit goes back through at most this many earlier timestamps. */
const MAX_EARLIER = 100;

/** Makes a cache with room for one full table, plus the small tables of other keys that its revisits refer to. */
const newCache = <Table extends object>(sizeOf: (table: Table) => number): RecentCache<Table> =>
  new RecentCache<Table>({
    maxSize: 1.25 * MAX_ORIGINALS,
    sizeOf: (table) => Math.min(sizeOf(table), MAX_ORIGINALS) + (0.25 * MAX_ORIGINALS) / MAX_TABLES,
  });

async function capturesOf(scan: Scan<IndexLine>): Promise<Capture[]> {
  const captures: Capture[] = [];
  for await (const lines of batchesOf(scan)) {
    for (const line of lines) captures.push(captureOf(line));
  }
  return captures;
}

/** Whether a capture shows what the page held at its time: a successful response, or a revisit with a usable digest. */
function showsPage(capture: Capture): boolean {
  if (!isRevisit(capture)) return isSuccess(capture.status);
  return isSuccess(capture.status ?? 200) && capture.digest !== undefined && !hasEmptyDigest(capture);
}

/** Lists the captures that may be a revisit's original. It reads a key's captures once for all their revisits. */
export class Candidates {
  readonly #tables = newCache<OriginalTable>((table) => table.size);
  readonly #pageTimes = newCache<string[]>((times) => times.length);
  #lookups = 0;

  constructor(private readonly searcher: Searcher) {}

  #underKey(urlkey: string): KeyCaptures {
    const key = encodeUtf8(urlkey);
    return { name: `${key} `, scan: () => this.searcher.range({ start: `${key} `, end: `${key}!` }) };
  }

  #underKeyAt(urlkey: string, timestamp: string): Promise<Capture[]> {
    const start = `${encodeUtf8(urlkey)} ${timestamp}`;
    return capturesOf(this.searcher.range({ start, end: start + LAST }));
  }

  /** Lists a URL's captures at one time. For a revisit of a POST request, those under its own key come first. */
  async at(url: string, timestamp: string, revisit: Capture): Promise<Capture[]> {
    const ofUrl = url === '' ? [] : await capturesOf(await this.searcher.moment(url, timestamp));
    const isKeyedByRequest = url === revisit.url && revisit.urlkey.includes('__wb_method=');
    return isKeyedByRequest ? [...(await this.#underKeyAt(revisit.urlkey, timestamp)), ...ofUrl] : ofUrl;
  }

  async #lookUp(captures: KeyCaptures, digest: string, url: string): Promise<Capture | undefined> {
    this.#lookups++;
    // Building a table pays off only over many revisits, so the first lookup just scans.
    if (this.#lookups === 1) return OriginalTable.search(captures.scan(), digest, url);
    let table = this.#tables.get(captures.name);
    if (!table) {
      table = await OriginalTable.read(captures.scan());
      this.#tables.set(detach(captures.name), table);
    }
    const found = table.get(digest, url);
    if (found || !table.isFull) return found;
    return OriginalTable.search(captures.scan(), digest, url);
  }

  /**
   * Yields captures with a digest, at any time: from the revisit's own key, then the URL's keys, then its POST
   * requests.
   */
  async *withDigest(digest: string, url: string, revisit: Capture): AsyncGenerator<Capture> {
    const own = await this.#lookUp(this.#underKey(revisit.urlkey), digest, url);
    if (own) yield own;
    if (url === '') return;
    for (const captures of [...(await this.searcher.keys(url)), await this.searcher.posts(url)]) {
      const found = await this.#lookUp(captures, digest, url);
      if (found) yield found;
    }
  }

  async #timesOfPages({ name, scan }: KeyCaptures): Promise<string[]> {
    const known = this.#pageTimes.get(name);
    if (known) return known;
    const times: string[] = [];
    for await (const lines of batchesOf(scan())) {
      for (const { timestamp, capture } of lines) {
        if (timestamp !== times.at(-1) && showsPage(capture)) times.push(detach(timestamp));
      }
    }
    this.#pageTimes.set(detach(name), times);
    return times;
  }

  /** Yields a URL's successful captures up to the time of a revisit, the latest first. */
  async *before(url: string, revisit: Capture): AsyncGenerator<Capture> {
    const isOwnUrl = url === revisit.url;
    const times = new Set<string>();
    for (const captures of isOwnUrl ? [this.#underKey(revisit.urlkey)] : await this.searcher.keys(url)) {
      const all = await this.#timesOfPages(captures);
      const end = countBefore(all, (timestamp) => timestamp <= revisit.timestamp);
      for (const time of all.slice(Math.max(0, end - MAX_EARLIER), end)) times.add(time);
    }
    for (const time of [...times].sort().reverse()) {
      const captures = await (isOwnUrl ? this.#underKeyAt(revisit.urlkey, time) : this.at(url, time, revisit));
      yield* captures.filter(showsPage).reverse();
    }
  }
}
