// A server as a table. It is asked only for the captures of a URL or pattern; the query engine does all else.
import type { Capture } from '../../cdx/capture.js';
import type { IndexLine } from '../../cdx/line.js';
import { compareText } from '../../cdx/order.js';
import { decodeUtf8 } from '../../core/byte-string.js';
import { SurtkitError } from '../../core/errors.js';
import type { Stop } from '../../core/pace.js';
import { RecentCache } from '../../core/recent-cache.js';
import type { Runtime } from '../../core/runtime.js';
import { displayName } from '../../source/location.js';
import type { Opener } from '../file-reference.js';
import { Index } from '../../lookup/index.js';
import { isSameRecord } from '../originals.js';
import { batchesOf, emptyScan, filterScan, mapBatches, mergeScans, type KeyRange, type Scan } from '../scan.js';
import type { Scanning } from '../table.js';
import { CdxClient } from './cdx-client.js';
import { ServerConnection } from './connection.js';
import { linesOf, MAX_HELD_LINES, tooManyLines, UrlListing, type ListRequest, type Lister } from './listing.js';
import { MementoClient, replayPathsOf } from './mementos.js';
import { hasDigestOf, rebuildRecord } from './rebuild.js';
import { refuseBeyondTimeMap, requestsOf } from './requests.js';
import { ServerSource, wholeServerError } from './server-source.js';
import { TimeMapClient } from './timemap-client.js';
import type { IndexServer, Question } from './types.js';

/** As pywb writes it: the protocol, the URL, and perhaps a blank and the path of the mementos. */
const LOCATION = /^(cdxj?|memento)\+(.*?)(?:(?: |%20)(\/[^?#]*))?$/is;
/** Choosing and reading one capture asks the same things several times, so answers are kept this many milliseconds. */
const LIFETIME = 30_000;
const KEPT_RECORD_BYTES = 64 << 20;

const byText = (a: IndexLine, b: IndexLine): number => compareText(a.text, b.text);

/** Reads a scan to its end, and gives its lines last first. Not every server can do that in pages. */
function reversed(scan: Scan<IndexLine>, name: string): Scan<IndexLine> {
  let batches: IndexLine[][] | undefined;
  async function readAll(): Promise<IndexLine[][]> {
    const all: IndexLine[][] = [];
    let count = 0;
    for await (const lines of batchesOf(scan)) {
      count += lines.length;
      if (count > MAX_HELD_LINES) throw tooManyLines(name);
      all.push(lines);
    }
    return all;
  }
  return async () => {
    batches ??= await readAll();
    return batches.pop()?.toReversed();
  };
}

class ServerTable implements IndexServer {
  readonly hasServers = true;
  readonly #listings = new RecentCache<UrlListing>({
    maxSize: MAX_HELD_LINES / 4,
    sizeOf: ({ size }) => Math.min(size + 10, MAX_HELD_LINES / 4),
    lifetime: LIFETIME,
  });
  readonly #records = new RecentCache<Uint8Array>({
    maxSize: KEPT_RECORD_BYTES,
    sizeOf: ({ length }) => Math.min(length, KEPT_RECORD_BYTES),
    lifetime: LIFETIME,
  });

  constructor(
    readonly name: string,
    private readonly lister: Lister,
    private readonly mementos: MementoClient,
    private readonly runtime: Runtime,
  ) {}

  /** The captures of one URL get our key, whatever the server's is, so that all sources merge by time. */
  #listingOf(request: ListRequest, urlkey: string): UrlListing {
    const { lister, name } = this;
    const cacheKey = JSON.stringify([urlkey, request.from, request.to]);
    for (const key of [cacheKey, JSON.stringify([urlkey, undefined, undefined])]) {
      const known = this.#listings.get(key);
      if (known && !known.hasFailed) return known;
    }
    async function* pages(): AsyncGenerator<Capture[]> {
      for await (const captures of lister.pages(request)) {
        // A server may have one URL's captures under the keys of several dialects, in order of time.
        yield captures.map((capture) => ({ ...capture, urlkey }));
      }
    }
    const keep = (): void => this.#listings.set(cacheKey, listing);
    const listing = new UrlListing(linesOf(pages(), name), name, keep);
    keep();
    return listing;
  }

  #linesFor(request: ListRequest, { target }: Question): Scan<IndexLine> {
    if (target.match === 'exact')
      return this.#listingOf(request, decodeUtf8(target.ranges[0].start.slice(0, -1))).scan();
    const lines = linesOf(this.lister.pages(request), this.name);
    const scan: Scan<IndexLine> = async () => (await lines.next()).value as IndexLine[] | undefined;
    return filterScan(scan, (line) => request.matches(line.capture));
  }

  scan(range: KeyRange, reverse: boolean, signal?: Stop, scanning?: Scanning): Scan<IndexLine> {
    if (scanning === 'files' || range.start >= range.end) return emptyScan;
    if (!scanning) throw wholeServerError(this.name);
    if (this.lister instanceof TimeMapClient) refuseBeyondTimeMap(scanning, this.name);
    const requests = requestsOf(scanning, this.lister.takesEmptyQuery, this.name);
    const all = mergeScans(
      requests.map((request) => this.#linesFor(request, scanning)),
      byText,
      true,
    );
    const stoppable: Scan<IndexLine> = () => {
      signal?.throwIfAborted();
      return all();
    };
    const within = filterScan(stoppable, ({ position }) => position >= range.start && position < range.end);
    // Callers may change a line's capture, so they get copies of those that are kept.
    const scan = mapBatches(within, (lines) => lines.map((line) => line.detached()));
    return reverse ? reversed(scan, this.name) : scan;
  }

  /** The captures of a capture's URL in the same second. */
  #beside({ url, timestamp }: Capture): Promise<Capture[]> {
    const index = Index.ofTable(this, [], this.runtime);
    return index.lookup(url, { match: 'exact', from: timestamp, to: timestamp }).toArray();
  }

  async lists(capture: Capture): Promise<boolean> {
    return capture.url !== '' && (await this.#beside(capture)).some((other) => isSameRecord(other, capture));
  }

  async recordOf(capture: Capture): Promise<Uint8Array> {
    const { mementos, runtime } = this;
    const cacheKey = JSON.stringify([capture.url, capture.timestamp, capture.digest]);
    const known = this.#records.get(cacheKey);
    if (known) return known;
    await runtime.loadDecoders();
    const answer = await mementos.fetch(capture);
    // A memento's address cannot tell apart the captures of one second.
    const rivals = hasDigestOf(capture, answer.body, runtime) === false ? await this.#beside(capture) : [];
    if (rivals.some((rival) => rival.digest !== capture.digest))
      throw mementos.fault(capture, 'the server gives another capture of the same second');
    const record = await rebuildRecord(capture, answer, runtime);
    this.#records.set(cacheKey, record);
    return record;
  }
}

/** Opens a `cdx+URL` or `memento+URL`. Nothing is requested until a lookup needs it. */
export async function openServer(location: string, opener: Opener): Promise<IndexServer> {
  const { options, runtime } = opener;
  const name = displayName(location);
  const [, protocol, address, replayPath] = LOCATION.exec(location)!;
  const endpoint = URL.parse(address);
  if (!endpoint) throw new SurtkitError('bad-option', 'not a valid URL', { file: name });
  const isMemento = protocol.toLowerCase() === 'memento';
  if (isMemento && endpoint.search !== '')
    throw new SurtkitError('bad-option', 'the address of a Memento archive cannot have a query', { file: name });
  if (['url', 'urlkey'].some((parameter) => endpoint.searchParams.has(parameter)))
    throw new SurtkitError('bad-option', 'name the API alone, without a URL to look up', { file: name });
  const source = await opener.open(location);
  const transport = source instanceof ServerSource ? source.transport : undefined;
  const connection = new ServerConnection(name, endpoint, options, transport);
  const lister = isMemento ? new TimeMapClient(connection) : new CdxClient(connection);
  return new ServerTable(name, lister, new MementoClient(connection, replayPathsOf(endpoint, replayPath)), runtime);
}
