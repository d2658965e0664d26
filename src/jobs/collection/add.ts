import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { IndexLine } from '../../cdx/line.js';
import { archiveListOf, readArchiveList, type KnownArchive } from '../../collection/archive-list.js';
import { Collection, isCollection } from '../../collection/collection.js';
import type { Transaction } from '../../collection/transaction.js';
import { Workshop } from '../../collection/workshop.js';
import { damageError, SurtkitError, type Damage } from '../../core/errors.js';
import { checkArgument, checkOptions, pickOptions, TEXT, TEXTS } from '../../core/options.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import { REMOTE_OPTIONS } from '../../http/option-tables.js';
import type { IndexArchivesOptions } from '../../indexer/index-inputs.js';
import { INDEX_ARCHIVES_OPTIONS } from '../../indexer/option-tables.js';
import type { Manifest, Segment } from '../../lookup/collection/manifest.js';
import { Index } from '../../lookup/index.js';
import { EVERYTHING, filterScan, nextFilled } from '../../lookup/scan.js';
import { listFolder, resolveLocation, statFile } from '../../node/locations.js';
import { holdsArchive } from '../../node/output/destination.js';
import { nodeRuntime } from '../../node/runtime.js';
import { asFolder, displayName, isUrl } from '../../source/location.js';
import { writeIndex } from '../index/index-archives.js';
import { resolveInputs } from '../index/inputs.js';
import { isArchiveName } from '../index/survey.js';
import { mergeIndexes } from '../merge/merge.js';
import { ArchivePlanner, storedLocation, type PlannedArchive } from './archive-plan.js';
import { ADD_OPTIONS, type AddOptions, type AddSummary } from './options.js';
import { isOfArchives, stageSegment } from './staging.js';

/** Adding often runs beside a server, so it sorts in less memory than `merge` does. */
const SORT_MEMORY = 128 << 20;

const isLocalFolder = (location: string): boolean => !isUrl(location) && statFile(location).isDirectory();

/** Whether an input is archives rather than indexes. A folder counts as archives if it holds any. */
async function isArchiveInput(location: string, options: RemoteOptions): Promise<boolean> {
  if (location === '-' || (!isUrl(location) && isCollection(location))) return false;
  const listed = await listFolder(location, options);
  if (listed) return listed.some(isArchiveName);
  if (isUrl(location)) return isArchiveName(displayName(location));
  return isArchiveName(location) || (statFile(location).isFile() && holdsArchive(location));
}

/** New segments that are ready to commit. They are valid only while `takedownsFile` is the current takedown list. */
interface Staged {
  readonly segments: Segment[];
  readonly takedownsFile: string | undefined;
  readonly restored: Set<bigint>;
  readonly withheld: number;
}

class Addition {
  readonly #remote: RemoteOptions;
  readonly #archives: PlannedArchive[] = [];
  readonly #indexes: string[] = [];
  readonly #optional = new Set<string>();
  #damagedRanges = 0;

  constructor(
    private readonly collection: Collection,
    private readonly workshop: Workshop,
    private readonly options: AddOptions,
  ) {
    this.#remote = pickOptions<RemoteOptions>(options, REMOTE_OPTIONS);
  }

  get #toRead(): PlannedArchive[] {
    return this.#archives.filter(({ state }) => state !== 'unchanged' || this.options.restore);
  }

  async #plan(inputs: readonly string[]): Promise<void> {
    const { folder } = this.collection;
    const archives: string[] = [];
    for (const input of inputs) {
      if (await isArchiveInput(input, this.#remote)) archives.push(input);
      else this.#indexes.push(input);
    }
    const known = await this.collection.transact(async ({ state }) => readArchiveList(folder, state.manifest.archives));
    const planner = new ArchivePlanner(folder, known);
    for (const { source, isOptional } of await resolveInputs(archives, this.options)) {
      this.#archives.push(await planner.plan(source as string, this.#remote));
      if (isOptional) this.#optional.add(source as string);
    }
  }

  /** Sorts all new lines into one file. An index with a malformed line is refused, so that nothing is half added. */
  async #gather(): Promise<string | undefined> {
    const { threads } = this.options;
    const memory = SORT_MEMORY;
    const path = join(this.workshop.path, 'lines.cdxj');
    const toRead = this.#toRead.map(({ source, filename }) => ({
      source,
      filename,
      isOptional: this.#optional.has(source),
    }));
    if (toRead.length > 0) {
      const indexing = pickOptions<IndexArchivesOptions>(this.options, INDEX_ARCHIVES_OPTIONS);
      this.#damagedRanges = (await writeIndex(toRead, path, { ...indexing, threads, memory })).damagedRanges;
    }
    if (this.#indexes.length === 0) return toRead.length > 0 ? path : undefined;
    const indexes = this.#indexes.map((index) => (index === '-' ? process.stdin : index));
    const onDamage = (damage: Damage): void => {
      if (!/metadata or a comment/.test(damage.cause)) throw damageError(damage);
    };
    const { onWarning, onProgress } = this.options;
    const merging = { ...this.#remote, format: 'cdxj' as const, threads, memory, onDamage, onWarning, onProgress };
    await mergeIndexes(toRead.length > 0 ? [path, ...indexes] : indexes, path, merging);
    return path;
  }

  async #stage(gathered: string | undefined): Promise<Staged> {
    const { collection, workshop } = this;
    const { threads } = this.options;
    const { takedownsFile, takedowns } = await collection.transact(async ({ state: { manifest } }) => ({
      takedownsFile: manifest.takedowns,
      takedowns: collection.takedownsOf(manifest),
    }));
    const staged = { segments: [] as Segment[], takedownsFile, restored: new Set<bigint>(), withheld: 0 };
    const changed = new Set(this.#archives.filter(({ state }) => state === 'changed').map(({ filename }) => filename));
    if (changed.size > 0) {
      const outdated = filterScan((await collection.snapshot()).scan(EVERYTHING, false), isOfArchives(changed));
      staged.segments.push(...(await stageSegment('removed', outdated, workshop, { threads })));
    }
    if (gathered === undefined) return staged;
    const isAllowed = (line: IndexLine): boolean => {
      const hashes = takedowns.hashesOf(line.capture);
      if (hashes.length === 0) return true;
      if (this.options.restore) for (const hash of hashes) staged.restored.add(hash);
      else staged.withheld++;
      return this.options.restore === true;
    };
    const index = await Index.open([gathered], {}, nodeRuntime);
    try {
      const lines = takedowns.size === 0 ? index.lines() : filterScan(index.lines(), isAllowed);
      const content = { bytes: statSync(gathered).size, isSorted: true };
      staged.segments.push(...(await stageSegment('added', lines, workshop, content)));
    } finally {
      await index.close();
    }
    return staged;
  }

  #homes(): string[] {
    const beside = (index: string): string => (isLocalFolder(index) ? index : resolveLocation(index, './'));
    const named = this.options.archives ?? this.#indexes.filter((index) => index !== '-').map(beside);
    return [
      ...this.#archives.map(({ home }) => home),
      ...named.map((home) => storedLocation(this.collection.folder, home)),
    ];
  }

  /** Adds the archives and their folders to a manifest. Returns the same object if it has them all already. */
  async #withArchives(transaction: Transaction, manifest: Manifest): Promise<Manifest> {
    const known = readArchiveList(this.collection.folder, manifest.archives);
    const byName = new Map<string, KnownArchive>(known.map((archive) => [archive.filename, archive]));
    for (const { filename, location, size, modified, state } of this.#archives) {
      if (state === 'new' && (byName.get(filename)?.location ?? location) !== location) {
        throw new SurtkitError('changed', 'another archive of this name was added meanwhile; try again', {
          file: location,
        });
      }
      byName.set(filename, { filename, location, size, modified });
    }
    const all = [...byName.values()];
    const homes = [...new Set([...manifest.homes, ...this.#homes()])];
    if (JSON.stringify(all) !== JSON.stringify(known)) {
      return { ...manifest, homes, archives: await transaction.stage('archives', archiveListOf(all)) };
    }
    return homes.length === manifest.homes.length ? manifest : { ...manifest, homes };
  }

  /** Returns false if captures were taken down since the segments were staged. */
  #commit({ segments, takedownsFile, restored }: Staged): Promise<boolean> {
    const { collection } = this;
    return collection.transact(async (transaction) => {
      const before = transaction.state.manifest;
      if (before.takedowns !== takedownsFile) return false;
      let manifest = await this.#withArchives(transaction, segments.length > 0 ? await transaction.flushLog() : before);
      if (manifest === before && segments.length === 0) return true;
      if (restored.size > 0) {
        const left = collection.takedownsOf(before).without(restored);
        manifest = { ...manifest, takedowns: await transaction.stage('takedowns', left.toBytes()) };
      }
      for (const { file } of segments) this.workshop.deliver(file, collection.folder);
      await transaction.publish({ ...manifest, segments: [...manifest.segments, ...segments] });
      return true;
    });
  }

  async run(inputs: readonly string[]): Promise<AddSummary> {
    await this.#plan(inputs);
    const gathered = await this.#gather();
    let staged = await this.#stage(gathered);
    while (!(await this.#commit(staged))) staged = await this.#stage(gathered);
    return {
      captures: staged.segments.find(({ kind }) => kind === 'added')?.lines ?? 0,
      archives: this.#toRead.length,
      skipped: this.#archives.length - this.#toRead.length,
      withheld: staged.withheld,
      damagedRanges: this.#damagedRanges,
    };
  }
}

/** Throws unless a base is CDXJ, like the segments. A removal hides a line only if their text is identical. */
async function checkBase(location: string, options: RemoteOptions): Promise<void> {
  const index = await Index.open([location], options, nodeRuntime);
  try {
    const first = (await nextFilled(index.lines()))?.[0];
    const isFit = first && !first.origin.package && /^\S+ \S+ \{/.test(first.text) && index.files.length > 0;
    if (isFit && !isLocalFolder(location)) return;
    const reason = 'a base must be one sorted CDXJ file, or a ZipNum of CDXJ; make one with `surtkit merge`';
    throw new SurtkitError('unsupported', reason, { file: displayName(location) });
  } finally {
    await index.close();
  }
}

async function addBases(collection: Collection, inputs: readonly string[], options: AddOptions): Promise<AddSummary> {
  for (const input of inputs) await checkBase(input, pickOptions<RemoteOptions>(options, REMOTE_OPTIONS));
  const stored = (location: string): string => storedLocation(collection.folder, location);
  const places = options.archives?.map(asFolder) ?? inputs.map((input) => resolveLocation(input, './'));
  await collection.transact(async (transaction) => {
    const { manifest } = transaction.state;
    const files = [...new Set(inputs.map(stored))].filter(
      (file) => !manifest.segments.some((old) => old.file === file),
    );
    if (files.length > 0 && collection.takedownsOf(manifest).size > 0 && !options.restore) {
      const reason =
        'a base is not read, so it could bring back captures that were removed; add it as an index instead';
      throw new SurtkitError('bad-option', reason, { option: 'restore' });
    }
    const bases = files.map((file): Segment => ({ file, kind: 'base', lines: 0, bytes: 0 }));
    const homes = [...new Set([...manifest.homes, ...places.map(stored)])];
    await transaction.publish({ ...manifest, homes, segments: [...bases, ...manifest.segments] });
  });
  return { captures: 0, archives: 0, skipped: 0, withheld: 0, damagedRanges: 0 };
}

/**
 * Adds archives and indexes to a collection, all or none, and creates the collection if needed. An archive that was
 * added before is skipped, unless it has changed; then its new lines replace the old ones.
 *
 * @example
 * ```ts
 * const { captures } = await addToCollection('web/', ['crawl/']);
 * ```
 */
export async function addToCollection(
  folder: string,
  inputs: string | readonly string[],
  options: AddOptions = {},
): Promise<AddSummary> {
  const locations = [inputs].flat();
  checkArgument('the folder', folder, TEXT);
  checkArgument('the inputs', locations, TEXTS);
  checkOptions(options, ADD_OPTIONS);
  // A missing input fails before a collection is made for it.
  for (const location of locations) if (location !== '-' && !isUrl(location)) statFile(location);
  const collection = await Collection.open(folder, { ...options, create: true });
  try {
    if (options.base) return await addBases(collection, locations, options);
    return await Workshop.use(collection.folder, (workshop) =>
      new Addition(collection, workshop, options).run(locations),
    );
  } finally {
    await collection.close();
  }
}
