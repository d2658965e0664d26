import { existsSync, mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { IndexLine } from '../cdx/line.js';
import { encodeUtf8, type ByteString } from '../core/byte-string.js';
import { explainSystemError, SurtkitError } from '../core/errors.js';
import { LiveTable, type Snapshot } from '../lookup/collection/live-table.js';
import { MANIFEST } from '../lookup/collection/location.js';
import { LOG_START } from '../lookup/collection/log.js';
import { newManifest, type Manifest } from '../lookup/collection/manifest.js';
import { StateReader } from '../lookup/collection/state.js';
import { pickIndexFiles } from '../lookup/index-files.js';
import { batchesOf } from '../lookup/scan.js';
import { Lock, type LockOptions } from '../node/output/lock.js';
import { publishFolder } from '../node/output/publication.js';
import { nodeRuntime } from '../node/runtime.js';
import { chooseRun, mergeRun, type Run } from './compaction.js';
import { statusOf, type CollectionStatus } from './status.js';
import { Takedowns } from './takedowns.js';
import { Transaction } from './transaction.js';
import { Workshop } from './workshop.js';

/** With more segments than this, writers wait for compaction to catch up. */
const MAX_SEGMENTS = 64;
/** Writes that wait share a commit, up to this many lines. */
const MAX_GROUP = 200_000;

/** Which captures to delete: those of a key and time, and with this file name and offset where they are given. */
export interface Deletion {
  readonly urlkey: string;
  readonly timestamp: string;
  readonly filename?: string;
  readonly offset?: number;
}

/** Changes that take effect together or not at all. Deletions come first. */
export interface Batch {
  /** CDXJ lines, without line ends. */
  readonly add?: readonly ByteString[];
  readonly delete?: readonly Deletion[];
  readonly alias?: readonly (readonly [fromKey: string, toKey: string])[];
  readonly unalias?: readonly string[];
}

export interface BatchOutcome {
  readonly added: number;
  readonly deleted: number;
  /** Lines that were left out, since their captures have been taken down. */
  readonly withheld: number;
}

export interface OpenCollectionOptions extends LockOptions {
  readonly create?: boolean;
  /** For compaction. */
  readonly threads?: number;
}

interface Waiting {
  readonly batch: Batch;
  readonly resolve: (outcome: BatchOutcome) => void;
  readonly reject: (error: unknown) => void;
}

export const isCollection = (folder: string): boolean => existsSync(join(folder, MANIFEST));

/** A collection that is open for writing. Any number of processes can have it open. */
export class Collection {
  readonly #reader: StateReader;
  readonly #waiting: Waiting[] = [];
  #writing: Promise<void> | undefined;
  /** This process's transactions take turns in this chain. */
  #turn: Promise<unknown> = Promise.resolve();
  #compacting: Promise<void> | undefined;
  #table: Promise<LiveTable> | undefined;
  #takedowns: { readonly file: string | undefined; readonly list: Takedowns } | undefined;

  private constructor(
    readonly folder: string,
    private readonly options: OpenCollectionOptions,
  ) {
    this.#reader = new StateReader(join(folder, MANIFEST), nodeRuntime, {});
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
        if (transaction.hasGrown) this.#compactLater();
        return result;
      }),
    );
  }

  async #linesOf(deletions: readonly Deletion[]): Promise<ByteString[]> {
    const snapshot = await this.snapshot();
    const found = new Set<ByteString>();
    for (const { urlkey, timestamp, filename, offset } of deletions) {
      const start = `${encodeUtf8(urlkey)} ${timestamp}`;
      for await (const lines of batchesOf(snapshot.scan({ start, end: `${start}!` }, false))) {
        for (const { text, capture } of lines) {
          const isMeant =
            (filename ?? capture.filename) === capture.filename && (offset ?? capture.offset) === capture.offset;
          if (isMeant) found.add(text);
        }
      }
    }
    return [...found];
  }

  /** Appends a batch's changes to a list, as the log has them. */
  async #addChanges(batch: Batch, takedowns: Takedowns, changes: ByteString[]): Promise<BatchOutcome> {
    const { add = [], alias = [], unalias = [] } = batch;
    const deleted = batch.delete?.length ? await this.#linesOf(batch.delete) : [];
    const isAllowed = (text: ByteString): boolean => {
      const line = IndexLine.parse(text, { name: 'the batch' });
      return !line || takedowns.hashesOf(line.capture).length === 0;
    };
    const added = takedowns.size === 0 ? add : add.filter(isAllowed);
    for (const line of deleted) changes.push(`-${line}`);
    for (const line of added) changes.push(`+${line}`);
    for (const from of unalias) changes.push(`@${encodeUtf8(from)}`);
    for (const [from, to] of alias) changes.push(`@${encodeUtf8(from)} ${encodeUtf8(to)}`);
    return { added: added.length, deleted: deleted.length, withheld: add.length - added.length };
  }

  /** The next writes that can share a commit. One that deletes must see those before it, so it starts a group. */
  #takeGroup(): Waiting[] {
    let lines = 0;
    const end = this.#waiting.findIndex(({ batch }, i) => {
      lines += batch.add?.length ?? 0;
      return i > 0 && (Boolean(batch.delete?.length) || lines > MAX_GROUP);
    });
    return this.#waiting.splice(0, end === -1 ? Infinity : end);
  }

  async #commitGroup(): Promise<void> {
    let group: Waiting[] | undefined;
    try {
      const { outcomes, segments } = await this.transact(async (transaction) => {
        const { manifest } = transaction.state;
        // The group is taken only now, so that it holds all that came during the wait for the lock.
        group = this.#takeGroup();
        const changes: ByteString[] = [];
        const outcomes: BatchOutcome[] = [];
        for (const { batch } of group)
          outcomes.push(await this.#addChanges(batch, this.takedownsOf(manifest), changes));
        await transaction.record(changes);
        return { outcomes, segments: manifest.segments.length };
      });
      for (const [i, { resolve }] of group!.entries()) resolve(outcomes[i]);
      if (segments > MAX_SEGMENTS) await this.#compacting;
    } catch (error) {
      for (const { reject } of group ?? this.#takeGroup()) reject(error);
    }
  }

  async #writeWaiting(): Promise<void> {
    while (this.#waiting.length > 0) await this.#commitGroup();
    this.#writing = undefined;
  }

  /** Resolves once the batch is on disk, and is seen by every later query. */
  write(batch: Batch): Promise<BatchOutcome> {
    return new Promise((resolve, reject) => {
      const keys = [...(batch.alias ?? []).flat(), ...(batch.unalias ?? [])];
      if (keys.some((key) => /^$|[\0- ]/.test(key)) || batch.add?.some((line) => line.includes('\n'))) {
        throw new SurtkitError('bad-option', 'a line holds a line break, or a key a blank');
      }
      this.#waiting.push({ batch, resolve, reject });
      this.#writing ??= this.#writeWaiting();
    });
  }

  /** Only a compaction takes segments out of a manifest, and only one runs at a time. So its run is still there. */
  async #replace(snapshot: Snapshot, run: Run): Promise<void> {
    const old = snapshot.state.manifest.segments.slice(run.start, run.end);
    await Workshop.use(this.folder, async (workshop) => {
      const merged = await mergeRun(this.folder, snapshot, run, workshop, this.options.threads);
      await this.transact(async (transaction) => {
        const { manifest } = transaction.state;
        const start = manifest.segments.findIndex(({ file }) => file === old[0].file);
        const isIntact = start === run.start && old.every(({ file }, i) => manifest.segments[start + i]?.file === file);
        // The collection has gained a base meanwhile, or a compaction that was held up has lost its lock.
        if (!isIntact) return;
        for (const { file } of merged) workshop.deliver(file, this.folder);
        await transaction.publish({ ...manifest, segments: manifest.segments.toSpliced(start, old.length, ...merged) });
      });
    });
  }

  async #compact(isWhole: boolean, lock: Lock | undefined): Promise<void> {
    if (!lock) return;
    try {
      if (isWhole) await this.transact(async (transaction) => transaction.publish(await transaction.flushLog()));
      // Under a stream of writes, merging everything again and again would never end.
      for (let mergesAll = isWhole; ; mergesAll = false) {
        const snapshot = await this.snapshot();
        const run = chooseRun(snapshot.state.manifest.segments, mergesAll);
        if (!run) return;
        await this.#replace(snapshot, run);
      }
    } finally {
      await lock.release();
    }
  }

  get #compactionLock(): string {
    return join(this.folder, 'compaction');
  }

  /** A failure costs nothing that was written, so it is only told. If another process is compacting, that one goes on. */
  #compactLater(): void {
    const compact = async (): Promise<void> => {
      if (!chooseRun((await this.manifest()).segments, false)) return;
      await this.#compact(false, await Lock.tryAcquire(this.#compactionLock));
    };
    this.#compacting ??= compact()
      .catch((error: Error) => this.options.onWarning?.(`compaction failed, and will be tried again: ${error.message}`))
      .finally(() => {
        this.#compacting = undefined;
      });
  }

  /** Merges all segments and the log into one, which erases the lines that were removed. */
  async compact(): Promise<void> {
    await this.#compacting;
    await this.#compact(true, await Lock.acquire(this.#compactionLock, this.options));
  }

  status(): Promise<CollectionStatus> {
    return this.#inTurn(() => statusOf(this.folder, this.#reader));
  }

  /** Waits for the writes and the compaction that are under way. */
  async close(): Promise<void> {
    await this.#writing;
    await this.#compacting;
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
