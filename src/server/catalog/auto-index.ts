import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, relative, sep } from 'node:path';
import type { Damage } from '../../core/errors.js';
import type { ReportOptions } from '../../core/reporting.js';
import { plural } from '../../core/units.js';
import { OPEN_ENDING, type FoundFile } from '../../jobs/index/survey.js';
import { MANIFEST } from '../../lookup/collection/location.js';
import type { CacheOptions, CacheOutcome, ServedArchive } from './archive-cache.js';
import { versionOf } from './inspection.js';
import type { Problem } from './listing.js';

const MIN_PAUSE = 1000;

export interface AutoIndexState {
  /** The collection's folder, or an empty array if it has nothing to serve. */
  readonly indexes: string[];
  readonly problems: Problem[];
  readonly pending: string[];
}

/** Indexes archives that have no index. The result goes in the user's cache, so that their folder stays untouched. */
export class AutoIndex {
  readonly #folder: string;
  readonly #outcomes = new Map<string, CacheOutcome & { readonly version: string }>();
  readonly #toldDamage = new Set<string>();
  readonly #stopping = new AbortController();
  #running: Promise<void> | undefined;
  /** Why the last update failed as a whole. */
  #failure: string | undefined;
  #pausedUntil = 0;
  /** Whether an update has succeeded. Until then, the cache may list archives deleted since the server last ran. */
  #isCurrent = false;

  constructor(
    /** All served locations, which name the cache. Indexes count too, as they decide which archives it holds. */
    locations: readonly string[],
    /** The folder that file names in index lines are relative to. */
    private readonly root: string,
    private readonly options: ReportOptions,
  ) {
    const name = createHash('sha256').update(locations.join('\n')).digest('hex').slice(0, 16);
    this.#folder = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'surtkit', 'served', name);
  }

  #isDue({ path, stats }: FoundFile): boolean {
    return this.#outcomes.get(path)?.version !== versionOf(stats);
  }

  readonly #reportOnce = (damage: Damage): void => {
    const text = JSON.stringify(damage);
    if (!this.#toldDamage.has(text)) this.options.onDamage?.(damage);
    this.#toldDamage.add(text);
  };

  #describe({ path, stats }: FoundFile): ServedArchive {
    const filename = relative(this.root, path).replaceAll(sep, '/');
    return { filename, location: path, size: stats.size, modified: stats.mtimeMs, inode: stats.ino };
  }

  async #update(
    present: ReadonlySet<string>,
    due: readonly FoundFile[],
    onProgress: ReportOptions['onProgress'],
  ): Promise<void> {
    const start = Date.now();
    const versions = new Map(due.map(({ path, stats }) => [path, versionOf(stats)]));
    const fresh = due.filter(({ path }) => !this.#outcomes.has(path)).length;
    if (fresh > 0 && this.#failure === undefined)
      this.options.onWarning?.(`indexing ${plural(fresh, 'file')} that no index names into ${this.#folder}`);
    const options: CacheOptions = {
      signal: this.#stopping.signal,
      onDamage: this.#reportOnce,
      onWarning: fresh > 0 ? this.options.onWarning : undefined,
      onProgress,
      onOutcome: (path, outcome) => this.#outcomes.set(path, { ...outcome, version: versions.get(path)! }),
    };
    try {
      const { updateCache } = await import('./archive-cache.js');
      await updateCache(
        this.#folder,
        present,
        due.map((file) => this.#describe(file)),
        options,
      );
      for (const path of this.#outcomes.keys()) if (!present.has(path)) this.#outcomes.delete(path);
      this.#failure = undefined;
      this.#isCurrent = true;
    } catch (error) {
      this.#failure = (error as Error).message;
    }
    // An archive that keeps growing is indexed again and again, so a pause keeps that to a tenth of the time.
    const pause = fresh > 0 && this.#failure === undefined ? 0 : 10 * (Date.now() - start);
    this.#pausedUntil = Date.now() + Math.max(MIN_PAUSE, pause);
  }

  /** Starts to index those of `archives` that are new or changed, and to drop all others. It resolves once idle. */
  async follow(archives: readonly FoundFile[], onProgress?: ReportOptions['onProgress']): Promise<void> {
    if (this.#running) return this.#running;
    // A cache may be deleted at any time.
    if (!existsSync(join(this.#folder, MANIFEST))) {
      this.#outcomes.clear();
      this.#isCurrent = false;
    }
    const isPaused = Date.now() < this.#pausedUntil;
    if (isPaused && this.#failure !== undefined) return;
    const present = new Set(archives.map(({ path }) => path));
    const hasLost = [...this.#outcomes.keys()].some((path) => !present.has(path));
    const due = archives.filter((archive) => this.#isDue(archive) && !(isPaused && this.#outcomes.has(archive.path)));
    if (due.length === 0 && !hasLost) return;
    this.#running = this.#update(present, due, onProgress);
    await this.#running;
    this.#running = undefined;
  }

  /** What is wrong with an archive that is up to date. */
  #faultOf(file: string): string | undefined {
    const { failure, damagedRanges } = this.#outcomes.get(file)!;
    // The last record of an open archive is often still being written.
    if (failure !== undefined || damagedRanges === 0 || OPEN_ENDING.test(file)) return failure;
    return `${plural(damagedRanges, 'damaged range')}; the rest is served`;
  }

  /** The archives that are gone from the folder, whose lines are served until an update drops them. */
  #lost(archives: readonly FoundFile[]): string[] {
    const present = new Set(archives.map(({ path }) => path));
    return [...this.#outcomes].filter(([path, { isCached }]) => isCached && !present.has(path)).map(([path]) => path);
  }

  stateOf(archives: readonly FoundFile[]): AutoIndexState {
    const hasLines = this.#isCurrent && archives.some(({ path }) => this.#outcomes.get(path)?.isCached);
    const indexes = hasLines ? [this.#folder] : [];
    const pending = hasLines ? this.#lost(archives) : [];
    const problems: Problem[] = [];
    for (const archive of archives) {
      if (!this.#isCurrent || this.#isDue(archive)) {
        pending.push(archive.path);
        continue;
      }
      const reason = this.#faultOf(archive.path);
      if (reason !== undefined) problems.push({ file: archive.path, reason });
    }
    if (this.#failure === undefined) return { indexes, problems, pending };
    const reason = `its index could not be updated: ${this.#failure}`;
    return {
      indexes,
      problems: [...problems, ...pending.map((file) => ({ file, reason, isStale: true }))],
      pending: [],
    };
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#running;
  }
}
