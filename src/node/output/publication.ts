import { closeSync, fsyncSync, openSync, realpathSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { explainSystemError, SurtkitError } from '../../core/errors.js';
import { checkOutput, isFile, type Destination, type DestinationOptions } from './destination.js';
import { gzipChunks } from './gzip.js';
import { Lock, type LockOptions } from './lock.js';
import { writeToDevice, writeToStream, type Chunks } from './stream.js';
import { TemporaryFile } from './temporary-file.js';

export interface PublishOptions extends LockOptions, DestinationOptions {}

/** Windows and some network file systems cannot sync a folder. */
const CANNOT_SYNC = ['EPERM', 'EACCES', 'EINVAL', 'ENOTSUP', 'EISDIR'];

export function syncFolder(folder: string): void {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(folder, 'r');
    fsyncSync(descriptor);
  } catch (error) {
    if (!CANNOT_SYNC.includes((error as NodeJS.ErrnoException).code!))
      throw explainSystemError(error, 'unwritable', folder);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/**
 * Writes the files of one output. All are written and flushed under temporary names before the first is renamed, so a
 * failure while writing changes nothing.
 */
export class Publication {
  readonly #locks: Lock[] = [];
  #files: TemporaryFile[] = [];
  /** The renames and syncs of the next commit, in order. */
  #steps: ({ readonly file: TemporaryFile; readonly path: string } | 'sync')[] = [];
  #removals: string[] = [];
  readonly #unsyncedFolders = new Set<string>();

  constructor(
    /** Whether the output is a whole folder, all of whose files this writer manages. */
    readonly isFolder: boolean,
    private readonly options: PublishOptions,
  ) {}

  /** Locks `path` until the publication ends. A folder needs only one lock, which covers all its files. */
  async lock(path: string): Promise<void> {
    if (this.isFolder && this.#locks.length > 0) return;
    if (!this.#locks.some((lock) => lock.path === path)) this.#locks.push(await Lock.acquire(path, this.options));
  }

  /** A temporary file beside `path`, with the owner and mode of `model`. It is dropped unless it is given to `place`. */
  create(path: string, model = path): TemporaryFile {
    const file = new TemporaryFile(path, model);
    this.#files.push(file);
    return file;
  }

  /** Finishes a file, and queues its rename. */
  async place(file: TemporaryFile, path: string): Promise<void> {
    await file.finish();
    this.#steps.push({ file, path });
  }

  /** Writes a file and queues its rename. It is created at the first chunk, so a job killed earlier leaves nothing. */
  async stageFile(path: string, chunks: Chunks, model = path): Promise<void> {
    let file: TemporaryFile | undefined;
    for await (const chunk of chunks) {
      file ??= this.create(path, model);
      await file.write(chunk);
    }
    await this.place(file ?? this.create(path, model), path);
  }

  /** Queues a file that the user named, gzipped if its name ends in `.gz`. A stream or a device is written at once. */
  async stage(destination: Destination, chunks: Chunks): Promise<void> {
    if (typeof destination !== 'string') return writeToStream(destination, chunks);
    const target = checkOutput(destination, this.options);
    const stored = destination.endsWith('.gz') ? gzipChunks(chunks) : chunks;
    return isFile(target) ? this.stageFile(target, stored) : writeToDevice(target, stored);
  }

  /** Queues a sync, so that earlier renames reach the disk before later ones. The folder `alsoIn` is synced too. */
  barrier(alsoIn?: string): void {
    if (alsoIn !== undefined) this.#unsyncedFolders.add(alsoIn);
    this.#steps.push('sync');
  }

  /** Queues a deletion, which happens only once the new files are safely in place. */
  remove(path: string): void {
    this.#removals.push(path);
  }

  /** Throws if a staged file is smaller than the one it would replace. Jobs call this if their input had no capture. */
  refuseEmptying(): void {
    for (const step of this.#steps) {
      if (step === 'sync' || step.file.size >= sizeOf(step.path)) continue;
      const reason = 'the input holds no capture, so this index was not replaced; remove it first if that is meant';
      throw new SurtkitError('unwritable', reason, { file: this.#locks[0]?.path ?? step.path });
    }
  }

  #sync(): void {
    for (const folder of this.#unsyncedFolders) syncFolder(folder);
    this.#unsyncedFolders.clear();
  }

  /** Throws if another writer has taken over. */
  checkLocks(): void {
    for (const lock of this.#locks) lock.check();
  }

  /** Does the queued renames and deletions. It is synchronous, so a signal handler cannot stop it halfway. */
  commit(): void {
    this.options.signal?.throwIfAborted();
    this.checkLocks();
    for (const step of this.#steps.splice(0)) {
      if (step === 'sync') {
        this.#sync();
        continue;
      }
      step.file.renameTo(step.path);
      this.#files = this.#files.filter((file) => file !== step.file);
      this.#unsyncedFolders.add(dirname(step.path));
    }
    if (this.#removals.length > 0) this.#sync();
    for (const path of this.#removals.splice(0)) {
      try {
        rmSync(path, { force: true });
      } catch (error) {
        throw explainSystemError(error, 'unwritable', path);
      }
    }
  }

  /** Drops all that was queued since the last commit. */
  async discard(): Promise<void> {
    this.#steps = [];
    this.#removals = [];
    for (const file of this.#files.splice(0)) await file.discard();
  }

  /** Runs `work` and commits. Locks and leftover temporary files are released even if that fails. */
  async run<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      const result = await work();
      this.commit();
      this.#sync();
      return result;
    } finally {
      await this.discard().finally(() => Promise.all(this.#locks.splice(0).map((lock) => lock.release())));
    }
  }
}

/**
 * The one way to write a file or a stream. `work` opens its inputs, stages the output and closes them again, all under
 * the destination's lock. Only then is the output put in place.
 */
export async function publish<Result>(
  destination: Destination,
  options: PublishOptions,
  work: (publication: Publication) => Promise<Result>,
): Promise<Result> {
  const target = typeof destination === 'string' ? checkOutput(destination, options) : destination;
  const publication = new Publication(false, options);
  return publication.run(async () => {
    if (isFile(target)) await publication.lock(target);
    return work(publication);
  });
}

/** As {@link publish}, for the files of a folder that exists. `work` may commit them one by one. */
export async function publishFolder<Result>(
  folder: string,
  options: PublishOptions,
  work: (publication: Publication) => Promise<Result>,
): Promise<Result> {
  const publication = new Publication(true, options);
  return publication.run(async () => {
    await publication.lock(realpathSync(folder));
    return work(publication);
  });
}

/** Publishes one file, or writes to a stream. */
export function writeTo(destination: Destination, chunks: Chunks, options: PublishOptions = {}): Promise<void> {
  return publish(destination, options, (publication) => publication.stage(destination, chunks));
}
