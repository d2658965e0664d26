import { join } from 'node:path';
import type { Snapshot } from '../lookup/collection/live-table.js';
import { Lock } from '../node/output/lock.js';
import type { Collection, OpenCollectionOptions } from './collection.js';
import { chooseRun, mergeRun, type Run } from './compaction.js';
import { Workshop } from './workshop.js';

/** Compacts a collection while writers go on. Only one compaction runs at a time, across all processes. */
export class Compactor {
  /** The automatic compaction that is in progress, if any. */
  running: Promise<void> | undefined;

  constructor(
    private readonly collection: Collection,
    private readonly options: OpenCollectionOptions,
  ) {}

  /**
   * Merges a run of segments, and swaps the result into the manifest. No other compaction runs meanwhile, and nothing
   * else removes segments, so the run is normally still there.
   */
  async #replace(snapshot: Snapshot, run: Run): Promise<void> {
    const old = snapshot.state.manifest.segments.slice(run.start, run.end);
    await Workshop.use(this.collection.folder, async (workshop) => {
      const merged = await mergeRun(this.collection.folder, snapshot, run, workshop, this.options.threads);
      await this.collection.transact(async (transaction) => {
        const { manifest } = transaction.state;
        const start = manifest.segments.findIndex(({ file }) => file === old[0].file);
        const isIntact = start === run.start && old.every(({ file }, i) => manifest.segments[start + i]?.file === file);
        // The run has moved if a base was added meanwhile, or if this process stalled and another took its lock.
        if (!isIntact) return;
        for (const { file } of merged) workshop.deliver(file, this.collection.folder);
        await transaction.publish({ ...manifest, segments: manifest.segments.toSpliced(start, old.length, ...merged) });
      });
    });
  }

  async #compact(isWhole: boolean, lock: Lock | undefined): Promise<void> {
    if (!lock) return;
    try {
      if (isWhole)
        await this.collection.transact(async (transaction) => transaction.publish(await transaction.flushLog()));
      // Only the first round merges everything, since with constant writes such rounds would never end.
      for (let mergesAll = isWhole; ; mergesAll = false) {
        const snapshot = await this.collection.snapshot();
        const run = chooseRun(snapshot.state.manifest.segments, mergesAll);
        if (!run) return;
        await this.#replace(snapshot, run);
      }
    } finally {
      await lock.release();
    }
  }

  get #compactionLock(): string {
    return join(this.collection.folder, 'compaction');
  }

  /** Starts a background compaction if one is due and none is running. A failure loses no data, so it only warns. */
  startIfDue(): void {
    const compact = async (): Promise<void> => {
      if (!chooseRun((await this.collection.manifest()).segments, false)) return;
      await this.#compact(false, await Lock.tryAcquire(this.#compactionLock));
    };
    this.running ??= compact()
      .catch((error: Error) => this.options.onWarning?.(`compaction failed, and will be tried again: ${error.message}`))
      .finally(() => {
        this.running = undefined;
      });
  }

  async compactAll(): Promise<void> {
    await this.running;
    await this.#compact(true, await Lock.acquire(this.#compactionLock, this.options));
  }
}
