// Indexes a served folder's archives into a collection in the user's cache. Unlike `collection add`, an update skips
// archives that cannot be read, and names each archive by its path in the folder.
import { mkdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { archiveListOf, readArchiveList, type KnownArchive } from '../../collection/archive-list.js';
import { Collection } from '../../collection/collection.js';
import { writeSegment } from '../../collection/compaction.js';
import { Workshop } from '../../collection/workshop.js';
import { explainSystemError, SurtkitError, type Damage } from '../../core/errors.js';
import type { ReportOptions } from '../../core/reporting.js';
import { isOfArchives, stageSegment } from '../../jobs/collection/staging.js';
import { jobOf, startReading } from '../../jobs/index/index-archives.js';
import { countPart } from '../../jobs/index/parts.js';
import { PAGE_NAME } from '../../jobs/index/survey.js';
import type { Segment } from '../../lookup/collection/manifest.js';
import { EVERYTHING, filterScan } from '../../lookup/scan.js';
import { Lock } from '../../node/output/lock.js';
import { Pool } from '../../node/threads/pool.js';

/** Archives of about this many bytes are committed together, so that an interrupted update resumes. */
const BATCH_SIZE = 1 << 30;

/** An archive as it is in the served folder. */
export interface ServedArchive extends KnownArchive {
  readonly inode: number;
}

/** An archive whose lines are in the collection. */
interface CachedArchive extends ServedArchive {
  readonly damage: Damage[];
  /** Whether reading it failed midway, so that it must be read again. */
  isPartial?: boolean;
}

/** The result of indexing one archive. An HTML file that is not a saved page is neither cached nor a failure. */
export interface CacheOutcome {
  readonly isCached: boolean;
  readonly damagedRanges: number;
  readonly failure?: string;
}

export interface CacheOptions extends ReportOptions {
  readonly signal: AbortSignal;
  readonly onOutcome: (location: string, outcome: CacheOutcome) => void;
}

const isUpToDate = (cached: CachedArchive | undefined, { size, modified, inode }: ServedArchive): boolean =>
  cached?.size === size && cached.modified === modified && cached.inode === inode && !cached.isPartial;

/** Splits `others` into batches of about `BATCH_SIZE` bytes. All of `first` is added to the first batch. */
function batchesOf(first: readonly ServedArchive[], others: readonly ServedArchive[]): ServedArchive[][] {
  const batches = [[...first]];
  let size = 0;
  for (const archive of others) {
    if (size >= BATCH_SIZE) {
      batches.push([]);
      size = 0;
    }
    batches.at(-1)!.push(archive);
    size += archive.size;
  }
  return batches;
}

class CacheUpdate {
  readonly #failures = new Map<string, string>();
  #bytesRead = 0;
  #totalBytes = 0;

  private constructor(
    readonly collection: Collection,
    /** The archives in the collection, by location. */
    private readonly cached: Map<string, CachedArchive>,
    private readonly options: CacheOptions,
  ) {}

  static async open(folder: string, options: CacheOptions): Promise<CacheUpdate> {
    const collection = await Collection.open(folder, { ...options, create: true });
    try {
      const { state } = await collection.snapshot();
      const cached = readArchiveList(folder, state.manifest.archives) as CachedArchive[];
      return new CacheUpdate(collection, new Map(cached.map((archive) => [archive.location, archive])), options);
    } catch (error) {
      await collection.close();
      throw error;
    }
  }

  /** Yields the lines of some archives, and notes each as cached or as failed. */
  async *#read(
    archives: readonly ServedArchive[],
    counted: { lines: number; bytes: number },
  ): AsyncGenerator<Uint8Array> {
    const { options, cached } = this;
    const byLocation = new Map(archives.map((archive) => [archive.location, archive]));
    const inputs = archives.map(({ location, filename }) => ({
      source: location,
      filename,
      isOptional: PAGE_NAME.test(location),
    }));
    const onProgress = ({ bytes }: { bytes: number }): void =>
      options.onProgress?.({ bytes: this.#bytesRead + bytes, totalBytes: this.#totalBytes });
    const pool = new Pool();
    try {
      const [parts, tally] = startReading(inputs, pool, jobOf({ postAppend: true }, undefined), {
        ...options,
        onProgress,
      });
      for await (const part of parts) {
        const location = part.input.source as string;
        if (this.#failures.has(location)) continue;
        try {
          countPart(tally, part);
        } catch (error) {
          if (!(error instanceof SurtkitError)) throw error;
          this.#failures.set(location, error.reason);
          if (cached.has(location)) cached.get(location)!.isPartial = true;
        }
        if ('error' in part) continue;
        if (!cached.has(location)) cached.set(location, { ...byLocation.get(location)!, damage: [] });
        for (const range of part.summary.damage) cached.get(location)!.damage.push(range);
        counted.lines += part.summary.captures;
        counted.bytes += part.lines.length;
        yield part.lines;
      }
      tally.finish();
      this.#bytesRead += tally.summary.bytes;
    } finally {
      await pool.close();
    }
  }

  async #stageAdded(archives: readonly ServedArchive[], workshop: Workshop): Promise<Segment[]> {
    if (archives.length === 0) return [];
    const counted = { lines: 0, bytes: 0 };
    const file = await writeSegment({ chunks: this.#read(archives, counted) }, 0, workshop);
    return counted.lines > 0 ? [{ file, kind: 'added', ...counted }] : [];
  }

  async #stageRemoved(archives: readonly CachedArchive[], workshop: Workshop): Promise<Segment[]> {
    if (archives.length === 0) return [];
    for (const { location } of archives) this.cached.delete(location);
    const lines = (await this.collection.snapshot()).scan(EVERYTHING, false, this.options.signal);
    const isOutdated = isOfArchives(new Set(archives.map(({ filename }) => filename)));
    return stageSegment('removed', filterScan(lines, isOutdated), workshop);
  }

  /** Drops outdated archives and indexes others in one commit, so that no query misses an archive being reindexed. */
  async #replace(outdated: readonly CachedArchive[], archives: readonly ServedArchive[]): Promise<void> {
    const { collection } = this;
    await Workshop.use(collection.folder, async (workshop) => {
      const segments = [
        ...(await this.#stageRemoved(outdated, workshop)),
        ...(await this.#stageAdded(archives, workshop)),
      ];
      await collection.transact(async (transaction) => {
        const { manifest } = transaction.state;
        const list = await transaction.stage('archives', archiveListOf([...this.cached.values()]));
        for (const { file } of segments) workshop.deliver(file, collection.folder);
        await transaction.publish({ ...manifest, archives: list, segments: [...manifest.segments, ...segments] });
      });
    });
  }

  #tell({ location }: ServedArchive): void {
    const cached = this.cached.get(location);
    const failure = this.#failures.get(location);
    this.options.onOutcome(location, {
      isCached: cached !== undefined,
      damagedRanges: cached?.damage.length ?? 0,
      failure,
    });
  }

  async run(present: ReadonlySet<string>, due: readonly ServedArchive[]): Promise<void> {
    const { cached } = this;
    const changed: ServedArchive[] = [];
    const fresh: ServedArchive[] = [];
    for (const archive of due) {
      const known = cached.get(archive.location);
      if (known && isUpToDate(known, archive)) {
        for (const damage of known.damage) this.options.onDamage?.(damage);
        this.#tell(archive);
        continue;
      }
      (known ? changed : fresh).push(archive);
      this.#totalBytes += archive.size;
    }
    const gone = [...cached.values()].filter(({ location }) => !present.has(location));
    const outdated = [...gone, ...changed.map(({ location }) => cached.get(location)!)];
    if (outdated.length + fresh.length === 0) return;
    for (const [i, batch] of batchesOf(changed, fresh).entries()) {
      await this.#replace(i === 0 ? outdated : [], batch);
      for (const archive of batch) this.#tell(archive);
    }
  }
}

/** A cache that cannot be read is made anew, since all that it holds comes from the archives. */
async function openAnyway(folder: string, options: CacheOptions): Promise<CacheUpdate> {
  try {
    return await CacheUpdate.open(folder, options);
  } catch (error) {
    if (!(error instanceof SurtkitError) || error.code === 'unwritable') throw error;
    rmSync(folder, { recursive: true, force: true });
    return CacheUpdate.open(folder, options);
  }
}

/**
 * Indexes those of the `due` archives that are new or changed, and drops cached archives whose location is not in
 * `present`. A lock makes several servers of one folder take turns.
 */
export async function updateCache(
  folder: string,
  present: ReadonlySet<string>,
  due: readonly ServedArchive[],
  options: CacheOptions,
): Promise<void> {
  try {
    mkdirSync(dirname(folder), { recursive: true });
  } catch (error) {
    throw explainSystemError(error, 'unwritable', folder);
  }
  const lock = await Lock.acquire(`${folder}-update`, options);
  try {
    const update = await openAnyway(folder, options);
    await update.run(present, due).finally(() => update.collection.close());
  } finally {
    await lock.release();
  }
}
