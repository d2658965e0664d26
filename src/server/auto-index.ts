import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { SurtkitError, type Damage } from '../errors.js';
import { commonFolder } from '../indexer/inputs.js';
import { PAGE_NAME } from '../indexer/survey.js';
import { updateIndexes } from '../indexer/update-indexes.js';
import { pickIndexFiles } from '../lookup/discover.js';
import { ARCHIVE_NAME } from '../output/destination.js';
import type { ReportOptions } from '../sort/index-reader.js';
import { isUrl } from '../source/location.js';
import { listFolder, statFile } from '../source/node/open.js';

const MIN_INTERVAL = 5000;

const isPackage = (path: string): boolean => /\.wacz$/i.test(path);
const isBareArchive = (path: string): boolean => (ARCHIVE_NAME.test(path) || PAGE_NAME.test(path)) && !isPackage(path);

/** Whether a location is archives that bring no index. */
export async function lacksIndex(location: string): Promise<boolean> {
  if (isUrl(location)) return false;
  const files = (await listFolder(location, {})) ?? [location];
  return files.some(isBareArchive) && pickIndexFiles(files).every(isPackage);
}

/** Indexes of archives that came without any, kept in the user's cache so that the archives' folder stays untouched. */
export class AutoIndex {
  readonly folder: string;
  /** What the file names in the indexes are relative to. */
  readonly root: string;
  readonly #told = new Set<string>();
  #timer: NodeJS.Timeout | undefined;
  readonly #stopping = new AbortController();

  constructor(
    private readonly inputs: readonly string[],
    private readonly options: ReportOptions,
  ) {
    const name = createHash('sha256')
      .update(inputs.map((input) => resolve(input)).join('\n'))
      .digest('hex')
      .slice(0, 16);
    this.folder = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'surtkit', name);
    this.root = commonFolder(inputs.map((input) => (statFile(input).isDirectory() ? join(input, 'file') : input)));
  }

  #isNews(text: string): boolean {
    return this.#told.size < this.#told.add(text).size;
  }

  readonly #warn = (message: string): void => void (this.#isNews(message) && this.options.onWarning?.(message));

  async update(onProgress?: ReportOptions['onProgress']): Promise<void> {
    const onDamage = (damage: Damage): void =>
      void (this.#isNews(JSON.stringify(damage)) && this.options.onDamage?.(damage));
    const options = {
      dirRoot: this.root,
      postAppend: true,
      onDamage,
      onWarning: this.#warn,
      onProgress,
      signal: this.#stopping.signal,
    };
    const { indexes, failures } = await updateIndexes(this.inputs, this.folder, options);
    for (const { message } of failures) this.#warn(message);
    const current = new Set(indexes);
    for (const file of (await listFolder(this.folder, {}))!) if (!current.has(file)) rmSync(file);
    if (indexes.length === 0)
      throw new SurtkitError('not-found', 'none of the files is an archive or a saved page', { file: this.inputs[0] });
  }

  /** Keeps indexing what is added, with at most a tenth of the time spent on it. */
  watch(pause = MIN_INTERVAL): void {
    this.#timer = setTimeout(() => {
      const start = Date.now();
      void this.update()
        .catch((error: Error) => this.#stopping.signal.aborted || this.#warn(error.message))
        .then(() => this.#stopping.signal.aborted || this.watch(Math.max(MIN_INTERVAL, 10 * (Date.now() - start))));
    }, pause).unref();
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#stopping.abort();
  }
}
