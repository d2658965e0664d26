import { whenReady } from '../../core/byte-source.js';
import { SurtkitError } from '../../core/errors.js';
import type { Stop } from '../../core/pace.js';
import type { Runtime } from '../../core/runtime.js';
import type { IndexLine } from '../../cdx/line.js';
import { asFolder, isUrl, originOf } from '../../source/location.js';
import { IndexContext } from '../context.js';
import { Opener } from '../file-reference.js';
import { discover } from '../index-files.js';
import type { OpenOptions } from '../../lookup/index.js';
import type { Eager, KeyRange, Scan } from '../scan.js';
import { joinTables, openTable, type Table } from '../table.js';
import { KeyFilter } from './key-filter.js';
import { aliasGroups, stackLayers, tableOfLines, type Layer } from './layers.js';
import { aliasesAfter, netChanges } from './log.js';
import type { Segment } from './manifest.js';
import { StateReader, type CollectionState } from './state.js';

const MAX_ATTEMPTS = 20;
/** A segment's share of the caches and order checks is that of one file in an index of this many files. */
const USUAL_SEGMENTS = 128;

interface OpenSegment extends Layer {
  readonly opener: Opener;
}

/** A collection as it is at one moment. */
export interface Snapshot extends Table {
  readonly state: CollectionState;
  /** One layer for each segment of the manifest. */
  readonly layers: readonly Layer[];
  readonly homes: readonly string[];
}

/** A collection as a table that is always up to date. */
export class LiveTable implements Table {
  readonly #reader: StateReader;
  #segments = new Map<string, OpenSegment>();
  readonly #openers = new Set<Opener>();
  /**
   * Closes segments that compaction has replaced, but only on garbage collection, since a query may still read them.
   */
  readonly #retired = new FinalizationRegistry((opener: Opener) => void this.#closeOpener(opener));
  #snapshot: Snapshot | undefined;
  #refreshing: Promise<Snapshot> | undefined;
  #nextRefresh: Promise<Snapshot> | undefined;
  /** The folders where its archives are looked for. */
  homes: readonly string[] = [];

  private constructor(
    readonly location: string,
    private readonly runtime: Runtime,
    private readonly options: OpenOptions,
  ) {
    this.#reader = new StateReader(location, runtime, options);
  }

  /** Opens the collection whose manifest is at `location`. */
  static async open(location: string, runtime: Runtime, options: OpenOptions): Promise<LiveTable> {
    const table = new LiveTable(location, runtime, options);
    try {
      await table.pinned();
      return table;
    } catch (error) {
      await table.close();
      throw error;
    }
  }

  /** Resolves a path in the manifest. Returns `undefined` if a remote collection points to another origin. */
  #resolve(path: string): string | undefined {
    const location = this.runtime.resolve(this.location, path);
    return !isUrl(this.location) || originOf(location) === originOf(this.location) ? location : undefined;
  }

  async #openSegment({ file, kind, lines }: Segment): Promise<OpenSegment> {
    const location = this.#resolve(file);
    if (location === undefined) {
      throw new SurtkitError('unreadable', 'its base is on another origin', { file: this.location });
    }
    // The user's headers must not go to a remote base index that only a local manifest names.
    const isForeign = isUrl(location) && !isUrl(this.location);
    const opener = new Opener(this.runtime, isForeign ? { ...this.options, headers: undefined } : this.options);
    const context = new IndexContext(this.runtime, this.options.onDamage);
    context.fileCount = kind === 'base' ? 1 : USUAL_SEGMENTS;
    this.#openers.add(opener);
    try {
      const files = await discover([location], opener, context);
      const table = joinTables(await Promise.all(files.map((found) => openTable(found, context))));
      const source = files.at(0)?.source;
      const isPlainAndLocal = kind !== 'base' && files.at(0)?.head.kind === 'lines' && !source!.remote;
      const keys = isPlainAndLocal ? new KeyFilter(source!, lines, context) : undefined;
      return { table, opener, keys, removes: kind === 'removed' ? source?.name : undefined };
    } catch (error) {
      await this.#closeOpener(opener);
      throw error;
    }
  }

  async #closeOpener(opener: Opener): Promise<void> {
    this.#openers.delete(opener);
    await opener.close();
  }

  async #openSegments(segments: readonly Segment[]): Promise<OpenSegment[]> {
    for (const segment of segments) {
      if (!this.#segments.has(segment.file)) this.#segments.set(segment.file, await this.#openSegment(segment));
    }
    const wanted = new Map(segments.map(({ file }) => [file, this.#segments.get(file)!]));
    for (const [file, { table, opener }] of this.#segments)
      if (!wanted.has(file)) this.#retired.register(table, opener);
    this.#segments = wanted;
    return [...wanted.values()];
  }

  async #snapshotOf(state: CollectionState): Promise<Snapshot> {
    const { manifest, changes } = state;
    const layers = await this.#openSegments(manifest.segments);
    const { added, removed } = netChanges(changes);
    const removes = `the removals in ${manifest.log}`;
    const table = stackLayers([
      ...layers,
      ...(removed.length > 0 ? [{ table: tableOfLines(removed, { name: removes }), removes }] : []),
      { table: tableOfLines(added, { name: manifest.log }) },
    ]);
    const aliases = aliasesAfter(manifest.aliases, changes);
    this.homes = ['.', ...manifest.homes].flatMap((home) => this.#resolve(asFolder(home)) ?? []);
    return {
      ...table,
      state,
      layers,
      homes: this.homes,
      aliasesOf: aliases.size > 0 ? aliasGroups(aliases) : undefined,
    };
  }

  async #refresh(): Promise<Snapshot> {
    this.#snapshot = undefined;
    for (let attempt = 1; ; attempt++) {
      const state = await this.#reader.read();
      try {
        this.#snapshot = await this.#snapshotOf(state);
        return this.#snapshot;
      } catch (error) {
        // Compaction may have deleted a segment since the manifest was read.
        if (!this.#reader.isReplaced || attempt === MAX_ATTEMPTS) throw error;
      }
    }
  }

  #startRefresh(): Promise<Snapshot> {
    this.#nextRefresh = undefined;
    const refreshing = this.#refresh().finally(() => {
      if (this.#refreshing === refreshing) this.#refreshing = undefined;
    });
    this.#refreshing = refreshing;
    return refreshing;
  }

  /** Returns a snapshot of the collection that includes every write acknowledged so far. */
  pinned(): Eager<Snapshot> {
    if (this.#nextRefresh) return this.#nextRefresh;
    if (!this.#refreshing) return this.#snapshot && !this.#reader.isStale ? this.#snapshot : this.#startRefresh();
    // The refresh that is under way may have started before the latest write.
    this.#nextRefresh = Promise.allSettled([this.#refreshing]).then(() => this.#startRefresh());
    return this.#nextRefresh;
  }

  scan(range: KeyRange, reverse: boolean, signal?: Stop): Scan<IndexLine> {
    let scan: Scan<IndexLine> | undefined;
    const start = (snapshot: Snapshot): ReturnType<Scan<IndexLine>> => {
      scan = snapshot.scan(range, reverse, signal);
      return scan();
    };
    return () => (scan ? scan() : whenReady(this.pinned(), start));
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.#refreshing, this.#nextRefresh]);
    await this.#reader.close();
    for (const opener of this.#openers) await this.#closeOpener(opener);
  }
}
