import type { Stats } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import type { IndexLine } from '../../cdx/line.js';
import { detach } from '../../core/byte-string.js';
import { SurtkitError } from '../../core/errors.js';
import type { Runtime } from '../../core/runtime.js';
import { Index, type OpenOptions } from '../../lookup/index.js';
import { batchesOf } from '../../lookup/scan.js';
import { tryStat } from '../../node/folder.js';
import { nodeRuntime } from '../../node/runtime.js';
import { isUrl } from '../../source/location.js';

export const versionOf = (stats: Stats | undefined): string =>
  stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : '';

/** One pass over a local index, which checks its order wholly and finds the archives that it names. */
export class Inspection {
  /** The version of each file that the index is made of, or was looked for. */
  readonly versions = new Map<string, string>();
  /** One line for each archive that it names. */
  readonly samples = new Map<string, IndexLine>();
  /** Why it cannot be served. */
  refusal: SurtkitError | undefined;
  /** Why a part of it cannot be read. The queries that meet that part fail by themselves. */
  fault: SurtkitError | undefined;
  isDone = false;
  size = 0;
  #hasRemoteShards = false;
  readonly #stopping = new AbortController();

  constructor(
    readonly path: string,
    /** Finding the archives takes longer than the check, and is of no use unless archives are served too. */
    private readonly findsArchives: boolean,
  ) {
    this.versions.set(path, versionOf(tryStat(path)));
  }

  get isOutdated(): boolean {
    return [...this.versions].some(([path, version]) => versionOf(tryStat(path)) !== version);
  }

  #open({ shardsAt }: OpenOptions): Promise<Index> {
    const runtime: Runtime = {
      ...nodeRuntime,
      open: async (location, options) => {
        if (isUrl(location)) {
          this.#hasRemoteShards = true;
          throw new SurtkitError('unreadable', 'remote shards are not checked', { file: this.path });
        }
        const stats = tryStat(location);
        this.versions.set(location, versionOf(stats));
        this.size += stats?.size ?? 0;
        return nodeRuntime.open(location, options);
      },
    };
    this.size = 0;
    return Index.open([this.path], { shardsAt }, runtime);
  }

  #note(error: unknown, isOpen: boolean): void {
    const known = error instanceof SurtkitError ? error : new SurtkitError('unreadable', String(error));
    if (!isOpen || known.code === 'unsorted') this.refusal = known;
    else if (!this.#hasRemoteShards) this.fault = known;
    this.isDone = true;
  }

  /** Makes the quick checks that every lookup makes, and learns the size. */
  async begin(options: OpenOptions): Promise<void> {
    try {
      await (await this.#open(options)).close();
    } catch (error) {
      this.#note(error, false);
    }
  }

  async finish(options: OpenOptions): Promise<void> {
    if (this.isDone || this.#stopping.signal.aborted) return;
    let index: Index | undefined;
    try {
      index = await this.#open(options);
      for await (const lines of batchesOf(index.lines())) {
        if (this.findsArchives) this.#keepSamples(lines);
        // Waiting after every batch lets the server answer requests meanwhile.
        await setImmediate();
        if (this.#stopping.signal.aborted) return;
      }
      this.isDone = true;
    } catch (error) {
      this.#note(error, index !== undefined);
    } finally {
      await index?.close();
    }
  }

  #keepSamples(lines: readonly IndexLine[]): void {
    for (const line of lines) {
      const filename = line.field('filename');
      if (filename !== undefined && !this.samples.has(filename)) this.samples.set(detach(filename), line.detached());
    }
  }

  stop(): void {
    this.#stopping.abort();
  }
}
