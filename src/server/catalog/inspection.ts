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

/** One pass over a whole local index, which checks that it is sorted and finds the archives that it names. */
export class Inspection {
  /** The `versionOf` each file that was opened or looked for, by path, to detect when the index changes. */
  readonly versions = new Map<string, string>();
  /** One index line for each archive that the index names, by file name. */
  readonly samples = new Map<string, IndexLine>();
  /** Why the index cannot be served. */
  refusal: SurtkitError | undefined;
  /** Why part of the index is unreadable. The index is still served, and only queries that reach that part fail. */
  fault: SurtkitError | undefined;
  isDone = false;
  size = 0;
  #hasRemoteShards = false;
  readonly #stopping = new AbortController();

  constructor(
    readonly path: string,
    /** Whether to fill `samples`. That is slower than checking the order, and needed only to serve archives. */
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

  /** Opens the index, which makes the same quick checks as a lookup does, and measures its size. */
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
