import { closeSync, fchmodSync, fdatasync, openSync, readdirSync, renameSync, rmSync, statSync, write } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { explainSystemError } from '../errors.js';

const [writeSome, flush] = [promisify(write), promisify(fdatasync)];

/** Flushing starts while writing goes on, so that little is left to wait for at the end. */
const FLUSH_INTERVAL = 64 << 20;
const PREFIX = `.surtkit-${hostname().replace(/\W/g, '_')}-`;

const unfinished = new Set<string>();
const sweptFolders = new Set<string>();
const removeUnfinished = (): void => unfinished.forEach((path) => rmSync(path, { force: true }));

export const temporaryPathIn = (folder: string): string =>
  join(folder, `${PREFIX}${process.pid}-${Math.random().toString(36).slice(2)}.tmp`);

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}

/** Removes what killed processes of this machine left behind. */
function sweep(folder: string): void {
  if (sweptFolders.size === sweptFolders.add(folder).size) return;
  for (const name of readdirSync(folder)) {
    const isOurs = name.startsWith(PREFIX) && name.endsWith('.tmp');
    if (isOurs && !isRunning(parseInt(name.slice(PREFIX.length)))) rmSync(join(folder, name), { force: true });
  }
}

/** A file that appears under its name whole, or not at all. */
export class AtomicFile {
  readonly #temporaryPath: string;
  size = 0;
  #descriptor: number | undefined;
  #flushing: Promise<unknown> = Promise.resolve();

  constructor(readonly path: string) {
    this.#temporaryPath = temporaryPathIn(dirname(path));
    try {
      sweep(dirname(path));
      this.#descriptor = openSync(this.#temporaryPath, 'wx');
      if (unfinished.add(this.#temporaryPath).size === 1) process.on('exit', removeUnfinished);
      const old = statSync(path, { throwIfNoEntry: false });
      if (old) fchmodSync(this.#descriptor, old.mode);
    } catch (error) {
      void this.discard();
      throw explainSystemError(error, 'unwritable', path);
    }
  }

  async write(bytes: Uint8Array): Promise<void> {
    const descriptor = this.#descriptor!;
    try {
      for (let at = 0; at < bytes.length;) at += (await writeSome(descriptor, bytes, at)).bytesWritten;
    } catch (error) {
      throw explainSystemError(error, 'unwritable', this.path);
    }
    if ((this.size % FLUSH_INTERVAL) + bytes.length >= FLUSH_INTERVAL) this.#flush().catch(() => undefined);
    this.size += bytes.length;
  }

  /** A failure stays, since the system reports it only once. */
  #flush(): Promise<unknown> {
    return (this.#flushing = this.#flushing.then(() => flush(this.#descriptor!)));
  }

  async commit(path = this.path): Promise<void> {
    try {
      await this.#flush();
      this.#close();
      renameSync(this.#temporaryPath, path);
    } catch (error) {
      throw explainSystemError(error, 'unwritable', path);
    } finally {
      await this.discard();
    }
  }

  #close(): void {
    const descriptor = this.#descriptor;
    this.#descriptor = undefined;
    if (descriptor !== undefined) closeSync(descriptor);
  }

  /** Does nothing after a commit. */
  async discard(): Promise<void> {
    await this.#flushing.catch(() => undefined);
    this.#close();
    if (!unfinished.delete(this.#temporaryPath)) return;
    if (unfinished.size === 0) process.off('exit', removeUnfinished);
    rmSync(this.#temporaryPath, { force: true });
  }
}

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** The temporary file is made only when the first bytes are there, so that a kill during a long sort leaves nothing. */
export async function writeAtomically(path: string, chunks: Chunks, signal?: AbortSignal): Promise<void> {
  let file: AtomicFile | undefined;
  try {
    for await (const chunk of chunks) await (file ??= new AtomicFile(path)).write(chunk);
    signal?.throwIfAborted();
    await (file ??= new AtomicFile(path)).commit();
  } finally {
    await file?.discard();
  }
}
