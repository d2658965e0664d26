import { join } from 'node:path';
import type { IndexLine } from '../../cdx/line.js';
import { archiveListOf, readArchiveList } from '../../collection/archive-list.js';
import { Collection } from '../../collection/collection.js';
import { takedownOf } from '../../collection/takedowns.js';
import { Workshop } from '../../collection/workshop.js';
import { SurtkitError } from '../../core/errors.js';
import { checkArgument, checkOptions, pickOptions, TEXT } from '../../core/options.js';
import { stackLayers } from '../../lookup/collection/layers.js';
import type { Snapshot } from '../../lookup/collection/live-table.js';
import type { Segment } from '../../lookup/collection/manifest.js';
import { Index } from '../../lookup/index.js';
import { QUERY_OPTIONS } from '../../lookup/option-tables.js';
import type { Query } from '../../lookup/query.js';
import { filterScan } from '../../lookup/scan.js';
import type { Table } from '../../lookup/table.js';
import { nodeRuntime } from '../../node/runtime.js';
import { storedLocation } from './archive-plan.js';
import { REMOVE_OPTIONS, type RemoveOptions, type RemoveSummary } from './options.js';
import { orphansOf } from './orphans.js';
import { isOfArchives, stageSegment } from './staging.js';

const selectsCaptures = ({ url, from, to, filter }: RemoveOptions): boolean =>
  url !== undefined || Boolean(from) || Boolean(to) || [filter ?? []].flat().length > 0;

class Removal {
  readonly #hashes: bigint[] = [];

  constructor(
    private readonly collection: Collection,
    private readonly snapshot: Snapshot,
    private readonly options: RemoveOptions,
  ) {}

  #indexOf(table: Table): Index {
    return Index.ofTable(table, this.snapshot.homes, nodeRuntime);
  }

  /** The name that the collection's lines have for an archive, which may be given by its path. */
  async #filenameOf(archive: string): Promise<string> {
    const { folder } = this.collection;
    const known = await this.collection.transact(async ({ state }) => readArchiveList(folder, state.manifest.archives));
    if (known.some(({ filename }) => filename === archive)) return archive;
    return known.find(({ location }) => location === storedLocation(folder, archive))?.filename ?? archive;
  }

  async #stage(filename: string | undefined, workshop: Workshop): Promise<Segment[]> {
    const { url, onCapture, remember = true } = this.options;
    const index = this.#indexOf(this.snapshot);
    const query = pickOptions<Query>(this.options, QUERY_OPTIONS);
    const isOfArchive = filename === undefined ? undefined : isOfArchives(new Set([filename]));
    const take = (line: IndexLine): boolean => {
      if (isOfArchive?.(line) === false) return false;
      if (remember) this.#hashes.push(takedownOf(line.capture, filename !== undefined));
      onCapture?.(line.capture);
      return true;
    };
    const results = url === undefined ? index.scan(query) : index.lookup(url, query);
    return stageSegment('removed', filterScan(results.nextLines, take), workshop);
  }

  async #reportOrphans({ file }: Segment, workshop: Workshop): Promise<void> {
    const { onOrphan, signal } = this.options;
    if (!onOrphan) return;
    const path = join(workshop.path, file);
    const removed = await Index.open([path], {}, nodeRuntime);
    try {
      const after = stackLayers([{ table: this.snapshot }, { table: removed.table, removes: path }]);
      for await (const orphan of orphansOf(this.#indexOf(this.snapshot), this.#indexOf(after), signal))
        onOrphan(orphan);
    } finally {
      await removed.close();
    }
  }

  #commit(segments: readonly Segment[], forgotten: string | undefined, workshop: Workshop): Promise<void> {
    const { collection } = this;
    return collection.transact(async (transaction) => {
      let manifest = await transaction.flushLog();
      if (this.#hashes.length > 0) {
        const takedowns = collection.takedownsOf(manifest).with(this.#hashes);
        manifest = { ...manifest, takedowns: await transaction.stage('takedowns', takedowns.toBytes()) };
      }
      if (forgotten !== undefined) {
        const left = readArchiveList(collection.folder, manifest.archives).filter(
          ({ filename }) => filename !== forgotten,
        );
        manifest = { ...manifest, archives: await transaction.stage('archives', archiveListOf(left)) };
      }
      for (const { file } of segments) workshop.deliver(file, collection.folder);
      await transaction.publish({ ...manifest, segments: [...manifest.segments, ...segments] });
    });
  }

  async run(workshop: Workshop): Promise<RemoveSummary> {
    const { archive, dryRun } = this.options;
    const filename = archive === undefined ? undefined : await this.#filenameOf(archive);
    const segments = await this.#stage(filename, workshop);
    if (segments.length > 0) await this.#reportOrphans(segments[0], workshop);
    const forgotten = selectsCaptures(this.options) ? undefined : filename;
    if (!dryRun && (segments.length > 0 || forgotten !== undefined)) await this.#commit(segments, forgotten, workshop);
    return { captures: segments.at(0)?.lines ?? 0 };
  }
}

/**
 * Removes the captures that the options select from those now in a collection. Adding their archive again does not
 * restore them. Their lines stay on disk until the collection is compacted.
 */
export async function removeFromCollection(folder: string, options: RemoveOptions): Promise<RemoveSummary> {
  checkArgument('the folder', folder, TEXT);
  checkOptions(options, REMOVE_OPTIONS);
  if (!selectsCaptures(options) && !options.archive) {
    throw new SurtkitError('bad-option', 'say what to remove: a URL or pattern, dates, a filter or an archive');
  }
  if (options.archive !== undefined && (options.limit ?? options.collapse) !== undefined) {
    throw new SurtkitError('bad-option', 'a limit or a collapse does not go with an archive', { option: 'archive' });
  }
  const collection = await Collection.open(folder, options);
  try {
    const removal = new Removal(collection, await collection.snapshot(), options);
    return await Workshop.use(collection.folder, (workshop) => removal.run(workshop));
  } finally {
    await collection.close();
  }
}
