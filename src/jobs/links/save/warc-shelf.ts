// The WARCs in a collection's `warcs` folder. One is written as `NAME.open`, and renamed once it is finished. An empty
// `NAME.pending` stands beside it until `onWarc` has succeeded for it. Each run first finishes what a killed one left.
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { open, type FileHandle } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { newWarcinfo } from '../../../archive/writer.js';
import { Collection } from '../../../collection/collection.js';
import { explainSystemError, SurtkitError } from '../../../core/errors.js';
import { toTimestamp } from '../../../core/timestamp.js';
import { USER_AGENT } from '../../../http/client.js';
import { Lock } from '../../../node/output/lock.js';
import { syncFolder } from '../../../node/output/publication.js';
import { addToCollection } from '../../collection/add.js';
import type { SaveLinksOptions } from '../options.js';
import { toMember } from './records.js';
import { wholeLengthOf } from './whole-length.js';

const OWN_FILE = /^(links-\d{14}-[0-9a-f]{8}\.warc\.gz)(?:\.open|\.pending)?$/;
/** A WARC is finished at this size or age, so that its captures can be looked up while a long list is saved. */
const MAX_SIZE = 1e9;
const MAX_AGE = 600_000;
/** The lock of a killed writer goes stale within this many milliseconds. */
const LOCK_WAIT = 7000;

interface OpenWarc {
  readonly path: string;
  readonly handle: FileHandle;
  readonly lock: Lock;
  /** It finishes the WARC at its age, even if nothing more is written. */
  readonly timer: NodeJS.Timeout;
  size: number;
}

export class WarcShelf {
  failedWarcs = 0;
  readonly #folder: string;
  #open: OpenWarc | undefined;
  /** Appending and finishing take turns in this chain. After a failure, nothing more is written. */
  #turn = Promise.resolve();

  constructor(
    private readonly collection: string,
    private readonly options: SaveLinksOptions,
  ) {
    this.#folder = resolve(collection, 'warcs');
  }

  async #handOver(path: string): Promise<void> {
    const { onWarc, onWarning } = this.options;
    if (!onWarc || !existsSync(`${path}.pending`)) return;
    try {
      await onWarc(path);
      rmSync(`${path}.pending`, { force: true });
    } catch (error) {
      this.failedWarcs++;
      onWarning?.(`${path}: ${(error as Error).message}; the next run tries again`);
    }
  }

  async #publish(paths: readonly string[]): Promise<void> {
    if (paths.length > 0) await addToCollection(this.collection, paths, { onWarning: this.options.onWarning });
    for (const path of paths) await this.#handOver(path);
  }

  #rename(path: string): void {
    if (this.options.onWarc) writeFileSync(`${path}.pending`, '');
    renameSync(`${path}.open`, path);
    syncFolder(this.#folder);
  }

  /** Cuts the torn end off a WARC whose writer is dead, and gives it its name. */
  async #salvage(path: string): Promise<void> {
    const unfinished = `${path}.open`;
    const waiting = AbortSignal.timeout(LOCK_WAIT);
    const lock = await Lock.acquire(path, { signal: waiting }).catch((error: unknown) => {
      if (!waiting.aborted) throw error;
    });
    try {
      if (!lock || !statSync(unfinished, { throwIfNoEntry: false })) return;
      const length = await wholeLengthOf(unfinished);
      truncateSync(unfinished, length);
      if (length > 0) this.#rename(path);
      else rmSync(unfinished);
    } finally {
      await lock?.release();
    }
  }

  /** Makes the collection if there is none, and finishes the work of earlier runs. */
  async prepare(): Promise<void> {
    await (await Collection.open(this.collection, { create: true })).close();
    try {
      mkdirSync(this.#folder, { recursive: true });
      const names = new Set(readdirSync(this.#folder).flatMap((name) => OWN_FILE.exec(name)?.[1] ?? []));
      const paths = [...names].sort().map((name) => join(this.#folder, name));
      for (const path of paths) if (existsSync(`${path}.open`)) await this.#salvage(path);
      await this.#publish(paths.filter((path) => existsSync(path)));
    } catch (error) {
      throw explainSystemError(error, 'unwritable', this.#folder);
    }
  }

  async #start(): Promise<OpenWarc> {
    const path = join(this.#folder, `links-${toTimestamp(new Date())}-${randomBytes(4).toString('hex')}.warc.gz`);
    const lock = await Lock.acquire(path, {});
    const handle = await open(`${path}.open`, 'ax');
    syncFolder(this.#folder);
    const timer = setTimeout(() => this.#finishInTurn(), MAX_AGE).unref();
    return { path, lock, handle, timer, size: 0 };
  }

  async #append(members: readonly Buffer[]): Promise<void> {
    this.#open ??= await this.#start();
    const warc = this.#open;
    const about = { software: USER_AGENT, format: 'WARC File Format 1.1' };
    const warcinfo = warc.size === 0 ? [await toMember(newWarcinfo(basename(warc.path), about))] : [];
    const bytes = Buffer.concat([...warcinfo, ...members]);
    warc.lock.check();
    await warc.handle.appendFile(bytes);
    await warc.handle.datasync();
    warc.size += bytes.length;
    if (warc.size >= MAX_SIZE) await this.#finish();
  }

  async #finish(): Promise<void> {
    const warc = this.#open;
    this.#open = undefined;
    if (!warc) return;
    clearTimeout(warc.timer);
    try {
      warc.lock.check();
      // A write that found the disk full may have left a part of a record.
      await warc.handle.truncate(warc.size);
      if (warc.size > 0) this.#rename(warc.path);
      else rmSync(`${warc.path}.open`);
    } finally {
      await warc.handle.close();
      await warc.lock.release();
    }
    if (warc.size > 0) await this.#publish([warc.path]);
  }

  #explained(work: Promise<void>): Promise<void> {
    return work.catch((error: unknown) => {
      throw explainSystemError(error, 'unwritable', this.#folder);
    });
  }

  /** A failure is thrown by the next `append` or by `close`. */
  #finishInTurn(): void {
    this.#turn = this.#turn.then(() => this.#explained(this.#finish()));
    this.#turn.catch(() => undefined);
  }

  /** Resolves once the records are on disk. */
  append(members: readonly Buffer[]): Promise<void> {
    this.#turn = this.#turn.then(() => this.#explained(this.#append(members)));
    return this.#turn;
  }

  /** Finishes the open WARC, and adds it to the collection. */
  async close(): Promise<void> {
    const last = this.#turn;
    this.#turn = Promise.reject(new SurtkitError('interrupted', 'saving has ended'));
    this.#turn.catch(() => undefined);
    await last.finally(() => this.#explained(this.#finish()));
  }
}
