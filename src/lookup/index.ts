import { CAPTURE, type Capture } from '../cdx/capture.js';
import type { IndexLine } from '../cdx/line.js';
import type { Block } from '../cdx/zipnum-summary.js';
import { whenReady, type ByteSource } from '../core/byte-source.js';
import { encodeUtf8 } from '../core/byte-string.js';
import { SurtkitError, type Damage } from '../core/errors.js';
import { loadLate } from '../core/late-import.js';
import { checkArgument, checkOptions, urlText } from '../core/options.js';
import type { Runtime } from '../core/runtime.js';
import { isLocation } from '../source/input.js';
import { isServer } from '../source/location.js';
import { withUts46 } from '../url/uts46.js';
import type { Guard } from './access/guard.js';
import { guardOf, type AccessOptions } from './access/options.js';
import { openCollections } from './collection/location.js';
import { IndexContext } from './context.js';
import { LocatedFile, Opener, type ReachOptions } from './file-reference.js';
import { discover, mapFew, refuseIdleShardsAt, type IndexFile, type IndexLocation } from './index-files.js';
import { areCaptures, sortInMemory, type Captures } from './memory-index.js';
import { checkQuery, INDEX_LOCATION, OPEN_OPTIONS, REFERENCE_FIELDS } from './option-tables.js';
import { isSameRecord } from './originals.js';
import { intersect, QueryPlanner } from './planner.js';
import type { Query, Reference } from './query.js';
import { targetOf, withAliases, type Target } from './ranges.js';
import type { Cursor } from './cursor.js';
import { Results, type Plan } from './results.js';
import type { RevisitResolver } from './revisits.js';
import { EVERYTHING, filterScan, type Eager, type KeyRange, type Scan } from './scan.js';
import type { IndexServer, UrlTarget } from './servers/types.js';
import { hasServers, joinTables, openTable, renewing, wrapTable, type Table } from './table.js';
import { ZipNum } from './zipnum.js';

/** Options of {@link openIndex}. */
export interface OpenOptions extends ReachOptions, AccessOptions {
  /** Called once for each malformed line that a query skips. */
  readonly onDamage?: (damage: Damage) => void;
}

/** What an index can be opened from: one location, a list of locations, or captures in any order. */
export type IndexContent = IndexLocation | readonly IndexLocation[] | Captures;

/**
 * A query for all that `url` stands for, or without it for the whole index.
 * @internal
 */
export interface WideQuery extends Query {
  readonly url?: string;
}

/** Where the archives of an index are. */
interface Surroundings {
  readonly homesOf: () => readonly string[];
  readonly packages: readonly ByteSource[];
  readonly servers?: readonly IndexServer[];
}

const MAX_ATTEMPTS = 5;

/**
 * Makes a table reopen its file if that is replaced. With many files, it may have had to close its descriptor
 * meanwhile.
 */
function renewable(
  table: Table,
  { place, packageFile, source }: IndexFile,
  opener: Opener,
  context: IndexContext,
): Table {
  const outer = packageFile ?? place;
  if (source.remote || !(outer instanceof LocatedFile)) return table;
  return renewing(table, async () => {
    const files = await discover([outer.location], opener, context);
    return joinTables(await mapFew(files, (file) => openTable(file, context)));
  });
}

async function openServer(location: string, opener: Opener): Promise<IndexServer> {
  const servers = await loadLate(import('./servers/server-table.js'));
  return servers.openServer(location, opener);
}

/** An open index. Any number of queries can run on it at once. */
export class Index {
  /**
   * The WACZ files that this index was opened from, which also hold its captures' records.
   * @internal
   */
  readonly packages: readonly ByteSource[];
  /**
   * The servers among the index's sources, which may also give its captures' content.
   * @internal
   */
  readonly servers: readonly IndexServer[];
  /**
   * The index's access rules. While there are any, code must not read the index's files directly, which would bypass
   * them.
   * @internal
   */
  guard: Guard | undefined;
  /**
   * The manifest locations of the index's collections. Each collection's access rules are in the same folder.
   * @internal
   */
  manifests: readonly string[] = [];
  /**
   * Where the platform has a quicker way to read a wide, filtered query: gives the lines of `scan`. `lookUp` starts them anew.
   * @internal
   */
  hastenScan:
    ((selection: WideQuery, scan: Scan<IndexLine>, lookUp: () => Scan<IndexLine>) => Scan<IndexLine>) | undefined;
  readonly #table: Table;
  readonly #homesOf: () => readonly string[];
  /** The planner of the table that the latest query read. */
  #latest: { readonly table: Table; readonly planner: QueryPlanner } | undefined;
  readonly #opener: Opener;
  #isClosed = false;
  #hasOnlyFiles = false;

  private constructor({ homesOf, packages, servers = [] }: Surroundings, table: Table, opener: Opener) {
    this.servers = servers;
    this.packages = [...new Set(packages)];
    this.#homesOf = homesOf;
    this.#table = table;
    this.#opener = opener;
  }

  /**
   * Validates the arguments of the public `openIndex`, opens the index, and applies its access rules.
   * @internal
   */
  static async openGiven(given: IndexContent, options: OpenOptions, runtime: Runtime): Promise<Index> {
    checkOptions(options, OPEN_OPTIONS);
    const contents = areCaptures(given) ? [await sortInMemory(given, options.signal)] : [given].flat();
    for (const content of contents) checkArgument('an index', content, INDEX_LOCATION);
    const locations = contents.map((content) => (isLocation(content) ? runtime.toLocation(content) : content));
    const index = await Index.open(locations, options, runtime, (files) => refuseIdleShardsAt(files, options));
    try {
      const guard = await guardOf(options, index.manifests, runtime);
      return guard ? index.guardedBy(guard, index.#opener) : index;
    } catch (error) {
      await index.close();
      throw error;
    }
  }

  /** @internal */
  static async open(
    locations: readonly IndexLocation[],
    options: OpenOptions,
    runtime: Runtime,
    checkFiles?: (files: readonly IndexFile[]) => void,
  ): Promise<Index> {
    if (locations.length === 0) throw new SurtkitError('bad-option', 'no index was given');
    for (let attempt = 1; ; attempt++) {
      const opener = new Opener(runtime, options);
      const context = new IndexContext(runtime, options.onDamage);
      // If a ZipNum is replaced during opening, the old summary may have lost its shards, so the index is opened again.
      const isOutdated = (): boolean => attempt < MAX_ATTEMPTS && opener.isStale;
      try {
        const servers = await mapFew(locations.filter(isServer), (location) => openServer(location, opener));
        const stored = locations.filter((location) => !isServer(location));
        const { collections, others } = await openCollections(stored, runtime, options);
        opener.adopt(collections);
        const files = await discover(others, opener, context);
        checkFiles?.(files);
        context.fileCount = files.length;
        const tables = await mapFew(files, async (file) => {
          const table = await openTable(file, context);
          return files.length > 1 ? renewable(table, file, opener, context) : table;
        });
        const homes = files.flatMap(({ place }) =>
          place instanceof LocatedFile ? [runtime.resolve(place.location, './')] : [],
        );
        const homesOf = (): string[] => [...homes, ...collections.flatMap((collection) => collection.homes)];
        const packages = files.flatMap(({ packageSource }) => packageSource ?? []);
        const index = new Index(
          { homesOf, packages, servers },
          joinTables([...tables, ...collections, ...servers]),
          opener,
        );
        index.manifests = collections.map(({ location }) => location);
        index.#hasOnlyFiles = collections.length === 0 && files.every(({ place }) => place instanceof LocatedFile);
        if (!isOutdated()) return index;
      } catch (error) {
        if (!isOutdated()) {
          await opener.close();
          throw error;
        }
      }
      await opener.close();
    }
  }

  /**
   * Combines open indexes into one. Closing the result leaves them open.
   * @internal
   */
  static join(indexes: readonly Index[], runtime: Runtime): Index {
    const homesOf = (): string[] => indexes.flatMap((index) => index.homes);
    const packages = indexes.flatMap((index) => index.packages);
    const servers = indexes.flatMap((index) => index.servers);
    return new Index(
      { homesOf, packages, servers },
      joinTables(indexes.map((index) => index.#table)),
      new Opener(runtime, {}),
    );
  }

  /**
   * Makes an index that fails every query with `error`, to stand in for one that would give wrong answers.
   * @internal
   */
  static failing(error: Error, runtime: Runtime): Index {
    return Index.ofTable({ scan: () => () => Promise.reject(error) }, [], runtime);
  }

  /**
   * Wraps a table as an index. Closing the index leaves the table open.
   * @internal
   */
  static ofTable(table: Table, homes: readonly string[], runtime: Runtime): Index {
    return new Index({ homesOf: () => homes, packages: [] }, table, new Opener(runtime, {}));
  }

  get #surroundings(): Surroundings {
    return { homesOf: this.#homesOf, packages: this.packages, servers: this.servers };
  }

  /** @internal */
  get table(): Table {
    return this.#table;
  }

  /**
   * The folders where its archives are looked for by default.
   * @internal
   */
  get homes(): readonly string[] {
    return [...new Set(this.#homesOf())];
  }

  /**
   * Every line as it is stored. The scan throws where they are out of order.
   * @internal
   */
  lines(): Scan<IndexLine> {
    return this.#table.scan(EVERYTHING, false);
  }

  /**
   * Returns a view of this index without the lines of the given archives. Closing the view leaves this index open.
   * @internal
   */
  without(filenames: ReadonlySet<string>): Index {
    const isKept = (line: IndexLine): boolean => !filenames.has(line.field('filename') ?? '');
    const table = wrapTable(this.#table, (inner) => ({ scan: (...range) => filterScan(inner.scan(...range), isKept) }));
    return new Index(this.#surroundings, table, new Opener(this.#opener.runtime, {}));
  }

  /**
   * Returns a view of this index with `guard` in place of any earlier rules. Closing the view closes `opener`.
   * @internal
   */
  guardedBy(guard: Guard, opener = new Opener(this.#opener.runtime, {})): Index {
    const index = new Index(this.#surroundings, guard.wrap(this.#table.unguarded ?? this.#table), opener);
    index.guard = guard;
    return index;
  }

  /** @internal */
  get files(): string[] {
    return this.#opener.names;
  }

  /**
   * The index's file names if it consists only of files with a path or URL, and otherwise an empty list.
   * @internal
   */
  get onlyFiles(): string[] {
    return this.#hasOnlyFiles ? this.files : [];
  }

  /**
   * Whether a local file of the index has been replaced or removed. Queries go on reading the old files for as long as
   * those can be kept open.
   */
  get isStale(): boolean {
    return this.#opener.isStale;
  }

  #plannerOf(table: Table): QueryPlanner {
    if (this.#latest?.table !== table) this.#latest = { table, planner: new QueryPlanner(table) };
    return this.#latest.planner;
  }

  #plan(target: Target, query: Query, cursor: Cursor | undefined): Eager<Plan> {
    return whenReady(this.#table.pinned?.() ?? this.#table, (table) =>
      this.#plannerOf(table).plan(table.aliasesOf ? withAliases(target, table.aliasesOf) : target, query, cursor),
    );
  }

  #answer(target: Target | Promise<Target>, query: Query): Results {
    if (this.#isClosed) throw new SurtkitError('bad-option', 'the index is closed');
    if (target instanceof Promise) return new Results(query, async (cursor) => this.#plan(await target, query, cursor));
    return new Results(query, (cursor) => this.#plan(target, query, cursor));
  }

  /** As `#answer`, for all that `url` stands for, or without it for the whole index. */
  #answerWhole(url: string | undefined, target: Target | Promise<Target>, query: Query): Results {
    const { hastenScan } = this;
    const isWide = !(target instanceof Promise) && target.match !== 'exact';
    if (!hastenScan || !isWide || query.filter === undefined || this.#isClosed) return this.#answer(target, query);
    const lookUp = (): Scan<IndexLine> => this.#answer(target, query).nextLines;
    return new Results(query, async (cursor) => {
      const plan = await this.#plan(target, query, cursor);
      return { ...plan, scan: hastenScan({ ...query, url }, plan.scan, lookUp) };
    });
  }

  #targetOf(url: string, query: Query): UrlTarget {
    const target = targetOf(url, query);
    return hasServers(this.#table) ? { ...target, url } : target;
  }

  /** The captures of a URL in order of time, or those of many URLs in order of key and time. */
  lookup(url: string | URL, query: Query = {}): Results {
    checkQuery(query);
    const text = urlText(url);
    const target = withUts46(() => this.#targetOf(text, query));
    return this.#answerWhole(text, target, query);
  }

  /** The captures of the whole index, in order of key and time. */
  scan(query: Query = {}): Results {
    checkQuery(query);
    return this.#answerWhole(undefined, { match: 'prefix', ranges: [EVERYTHING] }, query);
  }

  /**
   * Finds the capture that holds a revisit's payload: the one at the URL and time that it refers to, or else one with
   * the same digest, or else the earlier page that the server reported as not modified. `reference` supplies details
   * from the revisit's record that the index lacks.
   */
  async originalOf(revisit: Capture, reference?: Reference): Promise<Capture | undefined> {
    checkArgument('the revisit', revisit, CAPTURE);
    if (reference !== undefined) checkOptions(reference, REFERENCE_FIELDS);
    const original = await this.revisitResolver().originalOf(revisit, reference);
    if (!original) return undefined;
    // The resolver caches only the standard fields, so the full line is read again.
    const key = encodeUtf8(original.urlkey);
    const target: Target = { match: 'exact', ranges: [{ start: `${key} `, end: `${key}!` }] };
    for await (const capture of this.#answer(target, { from: original.timestamp, to: original.timestamp })) {
      if (isSameRecord(capture, original) && capture.package === original.package) return capture;
    }
    return original;
  }

  /**
   * Creates a resolver that finds the originals of many revisits in linear time.
   * @internal
   */
  revisitResolver(query: Query = {}): RevisitResolver {
    // A planner caches facts about its table, so a table that can change gets a fresh planner.
    return (this.#table.pinned ? new QueryPlanner(this.#table) : this.#plannerOf(this.#table)).resolver(query);
  }

  /**
   * Like {@link Index.lookup}, but limited to a range of keys and timestamps.
   * @internal
   */
  lookupWithin(range: KeyRange, url: string, query: Query): Results {
    const { match, ranges } = targetOf(url, query);
    // No URL is passed on, so a server refuses this.
    return this.#answer(
      {
        match: match === 'exact' ? 'prefix' : match,
        ranges: ranges.map((stretch) => ({ ...stretch, ...intersect(stretch, range) })),
      },
      query,
    );
  }

  /**
   * The summary lines of the blocks that a lookup would read, or `undefined` unless the index is one ZipNum.
   * @internal
   */
  blocksOf(url: string, query: Query): AsyncIterable<Block[]> | undefined {
    const { ranges } = targetOf(url, { dialect: 'pywb', ...query });
    const range = { start: ranges[0].start, end: ranges[ranges.length - 1].end };
    return this.#table instanceof ZipNum ? this.#table.blocks(range, false, query.signal) : undefined;
  }

  /** Closes the index's files. */
  close(): Promise<void> {
    this.#isClosed = true;
    return this.#opener.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
