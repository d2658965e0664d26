import type { Capture } from '../cdx/capture.js';
import { hasEmptyDigest } from '../cdx/empty-digest.js';
import type { IndexLine } from '../cdx/line.js';
import { detach, encodeUtf8, type ByteString } from '../core/byte-string.js';
import { RecentCache } from '../core/recent-cache.js';
import { isRevisit, isSuccess, MAX_ORIGINALS, OriginalTable } from './originals.js';
import { captureOf } from './results.js';
import { batchesOf, LAST, type KeyRange, type Scan } from './scan.js';

/** Captures that are filed together. */
export interface KeyCaptures {
  /** Two of these with the same name hold the same lines. All the lines of a key are named by the key and a blank. */
  readonly name: ByteString;
  readonly scan: () => Scan<IndexLine>;
}

/** How an index is searched for originals. */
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
/** The search for what a server called unchanged goes back through this many moments at which it sent a page. */
const MAX_EARLIER = 100;

/** There is room for a full table, and for the small ones that its revisits refer to. */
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

/** A revisit with a digest shows which page was current as well as a response does. */
function showsPage(capture: Capture): boolean {
  if (!isRevisit(capture)) return isSuccess(capture.status);
  return isSuccess(capture.status ?? 200) && capture.digest !== undefined && !hasEmptyDigest(capture);
}

/** How many of some sorted timestamps are no later than one. */
function countUpTo(timestamps: readonly string[], last: string): number {
  let low = 0;
  let high = timestamps.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (timestamps[middle] <= last) low = middle + 1;
    else high = middle;
  }
  return low;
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

  /** The captures of a URL at one time, and those under a revisit's own key, which may be that of a POST request. */
  async at(url: string, timestamp: string, revisit: Capture): Promise<Capture[]> {
    const ofUrl = url === '' ? [] : await capturesOf(await this.searcher.moment(url, timestamp));
    const isKeyedByRequest = url === revisit.url && revisit.urlkey.includes('__wb_method=');
    return isKeyedByRequest ? [...(await this.#underKeyAt(revisit.urlkey, timestamp)), ...ofUrl] : ofUrl;
  }

  async #lookUp(captures: KeyCaptures, digest: string, url: string): Promise<Capture | undefined> {
    this.#lookups++;
    // A table pays only for many revisits.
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

  /** Captures with a digest, at any time: under a revisit's own key, under those of a URL, and among its POST requests. */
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

  /** The pages under the key of a URL up to the time of a revisit, the latest first. */
  async *before(url: string, revisit: Capture): AsyncGenerator<Capture> {
    const isOwnUrl = url === revisit.url;
    const times = new Set<string>();
    for (const captures of isOwnUrl ? [this.#underKey(revisit.urlkey)] : await this.searcher.keys(url)) {
      const all = await this.#timesOfPages(captures);
      const end = countUpTo(all, revisit.timestamp);
      for (const time of all.slice(Math.max(0, end - MAX_EARLIER), end)) times.add(time);
    }
    for (const time of [...times].sort().reverse()) {
      const captures = await (isOwnUrl ? this.#underKeyAt(revisit.urlkey, time) : this.at(url, time, revisit));
      yield* captures.filter(showsPage).reverse();
    }
  }
}
