import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, relative, sep } from 'node:path';
import type { Damage } from '../../core/errors.js';
import type { ReportOptions } from '../../core/reporting.js';
import { plural } from '../../core/units.js';
import { OPEN_ENDING, PAGE_NAME, type FoundFile } from '../../jobs/index/survey.js';
import type { ArchiveOutcome, FolderUpdateOptions } from '../../jobs/index/update-indexes.js';
import { versionOf } from './inspection.js';
import type { Problem } from './listing.js';

const MIN_PAUSE = 1000;

export interface AutoIndexState {
  readonly indexes: string[];
  readonly problems: Problem[];
  readonly pending: string[];
}

/** Indexes of archives that came without any, kept in the user's cache so that the archives' folder stays untouched. */
export class AutoIndex {
  readonly #folder: string;
  readonly #outcomes = new Map<string, ArchiveOutcome & { readonly version: string }>();
  readonly #toldDamage = new Set<string>();
  readonly #stopping = new AbortController();
  #running: Promise<void> | undefined;
  /** Why the last update failed as a whole. */
  #failure: string | undefined;
  #pausedUntil = 0;

  constructor(
    locations: readonly string[],
    /** What the file names in the indexes are relative to. */
    private readonly root: string,
    private readonly options: ReportOptions,
  ) {
    const name = createHash('sha256').update(locations.join('\n')).digest('hex').slice(0, 16);
    this.#folder = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'surtkit', name);
  }

  #isDue({ path, stats }: FoundFile): boolean {
    const outcome = this.#outcomes.get(path);
    return outcome?.version !== versionOf(stats) || (outcome.index !== undefined && !existsSync(outcome.index));
  }

  readonly #reportOnce = (damage: Damage): void => {
    const text = JSON.stringify(damage);
    if (!this.#toldDamage.has(text)) this.options.onDamage?.(damage);
    this.#toldDamage.add(text);
  };

  async #update(due: readonly FoundFile[], onProgress: ReportOptions['onProgress']): Promise<void> {
    const start = Date.now();
    const versions = new Map(due.map(({ path, stats }) => [path, versionOf(stats)]));
    const inputs = due.map(({ path }) => ({
      source: path,
      filename: relative(this.root, path).replaceAll(sep, '/'),
      isOptional: PAGE_NAME.test(path),
    }));
    const fresh = due.filter(({ path }) => !this.#outcomes.has(path)).length;
    if (fresh > 0 && this.#failure === undefined)
      this.options.onWarning?.(`indexing ${plural(fresh, 'file')} that no index names into ${this.#folder}`);
    const options: FolderUpdateOptions = {
      dirRoot: this.root,
      postAppend: true,
      prunes: true,
      signal: this.#stopping.signal,
      onDamage: this.#reportOnce,
      onWarning: fresh > 0 ? this.options.onWarning : undefined,
      onProgress,
      onOutcome: ({ source }, outcome) =>
        this.#outcomes.set(source as string, { ...outcome, version: versions.get(source as string)! }),
    };
    try {
      const { updateFolder } = await import('../../jobs/index/update-indexes.js');
      await updateFolder(inputs, this.#folder, options);
      this.#failure = undefined;
    } catch (error) {
      this.#failure = (error as Error).message;
    }
    // An archive that keeps growing is indexed again and again, so a pause keeps that to a tenth of the time.
    const pause = fresh > 0 && this.#failure === undefined ? 0 : 10 * (Date.now() - start);
    this.#pausedUntil = Date.now() + Math.max(MIN_PAUSE, pause);
  }

  /** Starts to index those of `archives` that are new or changed, and forgets all others. It resolves once idle. */
  async follow(archives: readonly FoundFile[], onProgress?: ReportOptions['onProgress']): Promise<void> {
    if (this.#running) return this.#running;
    const paths = new Set(archives.map(({ path }) => path));
    const gone = [...this.#outcomes.keys()].filter((path) => !paths.has(path));
    for (const path of gone) this.#outcomes.delete(path);
    const isPaused = Date.now() < this.#pausedUntil;
    const isUrgent = ({ path }: FoundFile): boolean => this.#failure === undefined && !this.#outcomes.has(path);
    const due = archives.filter((archive) => this.#isDue(archive) && (!isPaused || isUrgent(archive)));
    if (due.length === 0 && gone.length === 0) return;
    this.#running = this.#update(due, onProgress);
    await this.#running;
    this.#running = undefined;
  }

  stateOf(archives: readonly FoundFile[]): AutoIndexState {
    const state: AutoIndexState = { indexes: [], problems: [], pending: [] };
    for (const archive of archives) {
      const file = archive.path;
      const { index, failure, damage = [] } = this.#outcomes.get(file) ?? {};
      if (index !== undefined) state.indexes.push(index);
      if (!this.#isDue(archive)) {
        if (failure) state.problems.push({ file, reason: failure.reason });
        // The last record of an open archive is often still being written.
        else if (damage.length > 0 && !OPEN_ENDING.test(file))
          state.problems.push({ file, reason: `${plural(damage.length, 'damaged range')}; the rest is served` });
      } else if (this.#failure === undefined) state.pending.push(file);
      else state.problems.push({ file, reason: `it could not be indexed: ${this.#failure}`, isStale: true });
    }
    return state;
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#running;
  }
}
