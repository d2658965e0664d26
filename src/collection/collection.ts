import { existsSync, mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { explainSystemError, SurtkitError } from '../core/errors.js';
import { LiveTable, type Snapshot } from '../lookup/collection/live-table.js';
import { MANIFEST } from '../lookup/collection/location.js';
import { LOG_START } from '../lookup/collection/log.js';
import { newManifest, type Manifest } from '../lookup/collection/manifest.js';
import { StateReader } from '../lookup/collection/state.js';
import { pickIndexFiles } from '../lookup/index-files.js';
import type { LockOptions } from '../node/output/lock.js';
import { publishFolder } from '../node/output/publication.js';
import { nodeRuntime } from '../node/runtime.js';
import { BatchWriter, type Batch, type BatchOutcome } from './batch-writer.js';
import { Compactor } from './compactor.js';
import { statusOf, type CollectionStatus } from './status.js';
import { Takedowns } from './takedowns.js';
import { Transaction } from './transaction.js';

export interface OpenCollectionOptions extends LockOptions {
  readonly create?: boolean;
  /** How many threads compaction uses. */
  readonly threads?: number;
}

export const isCollection = (folder: string): boolean => existsSync(join(folder, MANIFEST));

/** A collection that is open for writing. Any number of processes can have it open. */
export class Collection {
  readonly #reader: StateReader;
  readonly #compactor: Compactor;
  readonly #writer: BatchWriter;
  /** A promise chain that runs this process's transactions one at a time. */
  #turn: Promise<unknown> = Promise.resolve();
  #table: Promise<LiveTable> | undefined;
  #takedowns: { readonly file: string | undefined; readonly list: Takedowns } | undefined;

  private constructor(
    readonly folder: string,
    private readonly options: OpenCollectionOptions,
  ) {
    this.#reader = new StateReader(join(folder, MANIFEST), nodeRuntime, {});
    this.#compactor = new Compactor(this, options);
    this.#writer = new BatchWriter(this, this.#compactor);
  }

  static async open(folder: string, options: OpenCollectionOptions = {}): Promise<Collection> {
    if (!isCollection(folder) && options.create) await create(folder, options);
    if (!isCollection(folder)) throw new SurtkitError('not-found', 'no collection is there', { file: folder });
    return new Collection(realpathSync(folder), options);
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => undefined);
    return result;
  }

  manifest(): Promise<Manifest> {
    return this.#inTurn(async () => (await this.#reader.read()).manifest);
  }

  async snapshot(): Promise<Snapshot> {
    this.#table ??= LiveTable.open(this.#reader.location, nodeRuntime, {});
    this.#table.catch(() => {
      this.#table = undefined;
    });
    return (await this.#table).pinned();
  }

  takedownsOf({ takedowns: file }: Manifest): Takedowns {
    if (!this.#takedowns || this.#takedowns.file !== file) {
      this.#takedowns = { file, list: Takedowns.read(this.folder, file) };
    }
    return this.#takedowns.list;
  }

  /** Runs `work` while no other writer can change the collection. */
  transact<Result>(work: (transaction: Transaction) => Promise<Result>): Promise<Result> {
    return this.#inTurn(() =>
      publishFolder(this.folder, this.options, async (publication) => {
        const transaction = new Transaction(this.folder, publication, await this.#reader.read());
        const result = await work(transaction);
        if (transaction.hasGrown) this.#compactor.startIfDue();
        return result;
      }),
    );
  }

  /** Resolves once the batch is on disk, and is seen by every later query. */
  write(batch: Batch): Promise<BatchOutcome> {
    return this.#writer.write(batch);
  }

  /** Merges all segments and the log into one, which erases the lines that were removed. */
  compact(): Promise<void> {
    return this.#compactor.compactAll();
  }

  status(): Promise<CollectionStatus> {
    return this.#inTurn(() => statusOf(this.folder, this.#reader));
  }

  /** Waits for the writes and the compaction that are under way. */
  async close(): Promise<void> {
    await this.#writer.running;
    await this.#compactor.running;
    await this.#inTurn(() => this.#reader.close());
    await (await this.#table?.catch(() => undefined))?.close();
  }
}

async function create(folder: string, options: LockOptions): Promise<void> {
  try {
    mkdirSync(folder, { recursive: true });
  } catch (error) {
    throw explainSystemError(error, 'unwritable', folder);
  }
  await publishFolder(folder, options, async (publication) => {
    if (isCollection(folder)) return;
    const [index] = pickIndexFiles(readdirSync(folder)).filter((name) => !name.endsWith('.wacz'));
    if (index !== undefined) {
      const reason = `holds ${index}, which a collection would hide; name a new folder, and add that index to it`;
      throw new SurtkitError('unwritable', reason, { file: folder });
    }
    const transaction = new Transaction(folder, publication, { manifest: newManifest(''), changes: [], logEnd: 0 });
    await transaction.publish(newManifest(await transaction.stage('log', Buffer.from(LOG_START))));
  });
}
