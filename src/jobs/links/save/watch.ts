// Follows a queue file. The file is never changed and no place in it is stored: after a restart it is read from its top,
// and the collection itself tells what has been saved.
import { readFileSync, statSync } from 'node:fs';
import { Readable } from 'node:stream';
import { explainSystemError, SurtkitError } from '../../../core/errors.js';
import { sleep } from '../../../http/retry.js';
import { versionOf } from '../../../node/file.js';
import { statFile } from '../../../node/locations.js';
import { readDatedList } from '../dated-list.js';
import { Fetcher } from '../fetching/fetcher.js';
import type { WatchLinksOptions } from '../options.js';
import { saveWith } from './save.js';

const POLL_INTERVAL = 250;
/** A last line without a line end may still be being written, until the file has rested for this many milliseconds. */
const SETTLING_TIME = 3000;
/** A URL that may be back later is tried again after each of these waits. */
const RETRY_WAITS = [60_000, 600_000, 3_600_000, 86_400_000];

/** The URLs of a queue file that have not been taken yet. */
class Queue {
  /** How often each URL was in the file when it was last read, since one that is added again is meant again. */
  #counts = new Map<string, number>();
  #version: string | undefined;
  #lastWarning: string | undefined;

  constructor(
    private readonly file: string,
    private readonly options: WatchLinksOptions,
  ) {}

  readonly #warn = (message: string): void => {
    const named = message.replace(/^standard input/, this.file);
    if (named !== this.#lastWarning) this.options.onWarning?.(named);
    this.#lastWarning = named;
  };

  async #urlsIn(bytes: Buffer): Promise<string[]> {
    const list = await readDatedList(Readable.from([bytes]), { column: this.options.column, onWarning: this.#warn });
    const urls: string[] = [];
    for await (const rows of list.batches) for (const { url } of rows) urls.push(url);
    return urls;
  }

  #settledBytes(version: string): Buffer {
    try {
      const isSettled = Math.abs(Date.now() - statSync(this.file).mtimeMs) >= SETTLING_TIME;
      const bytes = readFileSync(this.file);
      const length = isSettled ? bytes.length : bytes.lastIndexOf('\n') + 1;
      if (length === bytes.length) this.#version = version;
      return bytes.subarray(0, length);
    } catch (error) {
      throw explainSystemError(error, 'unreadable', this.file);
    }
  }

  async takeNew(): Promise<string[]> {
    const version = versionOf(this.file);
    // An editor may have moved the file away for a moment.
    if (version === this.#version || version === '') return [];
    const counts = new Map<string, number>();
    const fresh: string[] = [];
    try {
      for (const url of await this.#urlsIn(this.#settledBytes(version))) {
        counts.set(url, (counts.get(url) ?? 0) + 1);
        if (counts.get(url)! > (this.#counts.get(url) ?? 0)) fresh.push(url);
      }
    } catch (error) {
      if (!(error instanceof SurtkitError)) throw error;
      this.#warn(`${error.message}; waiting for the queue to be mended`);
      return [];
    }
    this.#counts = counts;
    return fresh;
  }
}

export async function watch(file: string, folder: string, options: WatchLinksOptions): Promise<void> {
  const { signal, onSaved } = options;
  if (!statFile(file).isFile()) throw new SurtkitError('unreadable', 'a queue must be a regular file', { file });
  const queue = new Queue(file, options);
  const retries = new Map<string, { readonly failures: number; readonly dueAt: number }>();
  function noteOutcome(url: string, outcome: string): void {
    const failures = retries.get(url)?.failures ?? 0;
    const mayReturn = (outcome === 'error' || outcome === 'gone') && failures < RETRY_WAITS.length;
    if (mayReturn) retries.set(url, { failures: failures + 1, dueAt: Date.now() + RETRY_WAITS[failures] });
    else retries.delete(url);
  }
  const fetcher = new Fetcher(options);
  try {
    // The first round runs even without URLs, to finish what a killed run has left.
    for (let isFirst = true; ; isFirst = false) {
      const due = [...retries].filter(([, { dueAt }]) => dueAt <= Date.now()).map(([url]) => url);
      const links = Array.from(new Set([...(await queue.takeNew()), ...due]), (url) => ({ url }));
      if (isFirst || links.length > 0) {
        const summary = await saveWith(fetcher, Readable.from(links), folder, options, noteOutcome);
        onSaved?.(summary);
      }
      await sleep(POLL_INTERVAL, signal);
    }
  } catch (error) {
    if (!signal?.aborted || error !== signal.reason) throw error;
  } finally {
    await fetcher.close();
  }
}
