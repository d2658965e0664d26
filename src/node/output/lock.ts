import { closeSync, fstatSync, openSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import { explainSystemError, SurtkitError } from '../../core/errors.js';

/** `onWarning` is called if the wait for a lock is long, and `signal` cancels the wait. */
export interface LockOptions {
  readonly onWarning?: (message: string) => void;
  readonly signal?: AbortSignal;
}

/** A lock that has not been renewed for this many milliseconds is stale, and another writer may take it. */
const STALE_AFTER = 5000;
const RENEWAL_INTERVAL = 1000;
const POLL_INTERVAL = 40;
const QUIET_WAIT = 1000;

/** A lock is a hidden folder. Its name has a fixed length, and ignores letter case as some file systems do. */
function lockPathOf(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return join(path, '.surtkit-folder.lock');
  return join(dirname(path), `.surtkit-${crc32(basename(path).toLowerCase()).toString(16)}.lock`);
}

/** Returns the function that unlocks, or `undefined` if another writer has the lock. */
async function tryLocking(lockPath: string): Promise<(() => Promise<void>) | undefined> {
  const { default: lockfile } = await import('proper-lockfile');
  try {
    return await lockfile.lock(lockPath, {
      lockfilePath: lockPath,
      realpath: false,
      stale: STALE_AFTER,
      update: RENEWAL_INTERVAL,
      // A lost lock is detected by `Lock.check`, just before any file is replaced.
      onCompromised: () => undefined,
    });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ELOCKED') return undefined;
    throw error;
  }
}

/** An exclusive lock, across processes, on replacing a file or the files of a folder. */
export class Lock {
  /** Keeps the lock's folder open, so that its inode is not reused and can identify this lock. */
  readonly #descriptor: number;

  private constructor(
    readonly path: string,
    private readonly lockPath: string,
    private readonly unlock: () => Promise<void>,
  ) {
    this.#descriptor = openSync(lockPath, 'r');
  }

  /** Waits for as long as another writer is alive and has the lock. */
  static async acquire(path: string, { onWarning, signal }: LockOptions): Promise<Lock> {
    const warning = setTimeout(() => onWarning?.(`${path}: waiting for another writer to finish`), QUIET_WAIT);
    try {
      const lockPath = lockPathOf(path);
      for (let pause = 1; ; pause = Math.min(POLL_INTERVAL, 1.5 * pause)) {
        signal?.throwIfAborted();
        const unlock = await tryLocking(lockPath);
        if (unlock) return new Lock(path, lockPath, unlock);
        await sleep(pause * (0.5 + Math.random()));
      }
    } catch (error) {
      throw explainSystemError(error, 'unwritable', path);
    } finally {
      clearTimeout(warning);
    }
  }

  /** Takes the lock without waiting. Returns `undefined` if another writer has it. */
  static async tryAcquire(path: string): Promise<Lock | undefined> {
    const lockPath = lockPathOf(path);
    const unlock = await tryLocking(lockPath);
    return unlock && new Lock(path, lockPath, unlock);
  }

  get #isHeld(): boolean {
    return statSync(this.lockPath, { throwIfNoEntry: false })?.ino === fstatSync(this.#descriptor).ino;
  }

  /** Throws if another writer has taken the lock over, as it may while this process is suspended. */
  check(): void {
    if (this.#isHeld) return;
    const reason = 'another writer took over while this one was held up, so nothing was replaced; try again';
    throw new SurtkitError('unwritable', reason, { file: this.path });
  }

  async release(): Promise<void> {
    const isHeld = this.#isHeld;
    closeSync(this.#descriptor);
    // A lock that cannot be removed goes stale by itself, and must not turn finished work into a failure.
    if (isHeld) await this.unlock().catch(() => undefined);
  }
}
