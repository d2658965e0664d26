import { IndexLine } from '../cdx/line.js';
import { encodeUtf8, type ByteString } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';
import { batchesOf } from '../lookup/scan.js';
import type { Collection } from './collection.js';
import type { Compactor } from './compactor.js';
import type { Takedowns } from './takedowns.js';

/** With more segments than this, writers wait for compaction to catch up. */
const MAX_SEGMENTS = 64;
/** Queued writes are committed together, up to this many added lines. */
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

interface Waiting {
  readonly batch: Batch;
  readonly resolve: (outcome: BatchOutcome) => void;
  readonly reject: (error: unknown) => void;
}

/** Commits small writes in groups: those that arrive during one commit share the next. */
export class BatchWriter {
  /** The loop that commits queued writes. It resolves once the queue is empty. */
  running: Promise<void> | undefined;
  readonly #waiting: Waiting[] = [];

  constructor(
    private readonly collection: Collection,
    private readonly compactor: Compactor,
  ) {}

  async #linesOf(deletions: readonly Deletion[]): Promise<ByteString[]> {
    const snapshot = await this.collection.snapshot();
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

  /** Appends a batch to `changes` in the log's format: `+` adds a line, `-` deletes one, and `@` changes an alias. */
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

  /** Takes the next writes that can share a commit. A deletion must see earlier writes, so it starts a new group. */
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
      const { outcomes, segments } = await this.collection.transact(async (transaction) => {
        const { manifest } = transaction.state;
        // The group is taken only now, so that it holds all that came during the wait for the lock.
        group = this.#takeGroup();
        const changes: ByteString[] = [];
        const outcomes: BatchOutcome[] = [];
        for (const { batch } of group)
          outcomes.push(await this.#addChanges(batch, this.collection.takedownsOf(manifest), changes));
        await transaction.record(changes);
        return { outcomes, segments: manifest.segments.length };
      });
      for (const [i, { resolve }] of group!.entries()) resolve(outcomes[i]);
      if (segments > MAX_SEGMENTS) await this.compactor.running;
    } catch (error) {
      for (const { reject } of group ?? this.#takeGroup()) reject(error);
    }
  }

  async #writeWaiting(): Promise<void> {
    while (this.#waiting.length > 0) await this.#commitGroup();
    this.running = undefined;
  }

  write(batch: Batch): Promise<BatchOutcome> {
    return new Promise((resolve, reject) => {
      const keys = [...(batch.alias ?? []).flat(), ...(batch.unalias ?? [])];
      if (keys.some((key) => /^$|[\0- ]/.test(key)) || batch.add?.some((line) => line.includes('\n'))) {
        throw new SurtkitError('bad-option', 'a line holds a line break, or a key a blank');
      }
      this.#waiting.push({ batch, resolve, reject });
      this.running ??= this.#writeWaiting();
    });
  }
}
