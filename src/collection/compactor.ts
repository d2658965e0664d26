import { join } from 'node:path';
import type { Snapshot } from '../lookup/collection/live-table.js';
import { Lock } from '../node/output/lock.js';
import type { Collection, OpenCollectionOptions } from './collection.js';
import { chooseRun, mergeRun, type Run } from './compaction.js';
import { Workshop } from './workshop.js';

/** Runs the compactions of a collection, one at a time in all processes, while writers go on. */
export class Compactor {
  /** The compaction that has started by itself, while it lasts. */
  running: Promise<void> | undefined;

  constructor(
    private readonly collection: Collection,
    private readonly options: OpenCollectionOptions,
  ) {}

  /** Only a compaction takes segments out of a manifest, and only one runs at a time. So its run is still there. */
  async #replace(snapshot: Snapshot, run: Run): Promise<void> {
    const old = snapshot.state.manifest.segments.slice(run.start, run.end);
    await Workshop.use(this.collection.folder, async (workshop) => {
      const merged = await mergeRun(this.collection.folder, snapshot, run, workshop, this.options.threads);
      await this.collection.transact(async (transaction) => {
        const { manifest } = transaction.state;
        const start = manifest.segments.findIndex(({ file }) => file === old[0].file);
        const isIntact = start === run.start && old.every(({ file }, i) => manifest.segments[start + i]?.file === file);
        // The collection has gained a base meanwhile, or a compaction that was held up has lost its lock.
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
      // Under a stream of writes, merging everything again and again would never end.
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

  /** A failure costs nothing that was written, so it is only told. If another process is compacting, that one goes on. */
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
