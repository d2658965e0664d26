// Counts that may take longer than a visitor would wait. Each starts when it is first asked for, and is remembered.
import { setTimeout as sleep } from 'node:timers/promises';
import { RecentCache } from '../../../core/recent-cache.js';

/** A request waits for a count until that has run for this many milliseconds. */
const PATIENCE = 500;
/** A count that took less than this many milliseconds is made again after every change. */
const QUICK = 50;
/** A slower one first rests for this many times as long as it took, so that a changing index is not counted all day. */
const REST_FACTOR = 10;
const HEARTBEAT = 500;
/** Another process that has been silent about its count for this long has given it up, or has died. */
const MAX_SILENCE = 5000;
const RETRY_DELAY = 10_000;
const MAX_PASSING_RUNS = 8;
const MAX_UNASKED_TIME = 600_000;

/** A count throws this where it would have to download much of a remote index, and was not told to. */
export class DownloadRefused extends Error {}

export interface CountJob<Value> {
  /** Names what is counted and for whom. A result is shown only under its own key. */
  readonly key: string;
  /** Changes when the index does. A result for another version is still shown, as outdated. */
  readonly version: string;
  /** Whether it goes on however many others there are, and although no one asks for it any more. */
  readonly isLasting: boolean;
  readonly mayDownload: boolean;
  /** Resolves to plain data, which crosses between processes, or to `undefined` if the count has lost its point. */
  readonly count: (signal: AbortSignal) => Promise<Value | undefined>;
}

/** What is known of a count at one moment. */
export interface Counted<Value> {
  /** The latest result, if there is one yet. */
  readonly value: Value | undefined;
  /** When the count that gave it began, in milliseconds since 1970. */
  readonly asOf: number;
  readonly isOutdated: boolean;
  /** With `refused`, nothing is counted until a visitor asks for the download. */
  readonly activity: 'idle' | 'counting' | 'refused';
}

interface CountResult {
  readonly value: unknown;
  readonly version: string;
  readonly startedAt: number;
  readonly restsUntil: number;
}

/** Tells other processes that a count is under way, or with `result` that it has ended. */
export interface CountNews {
  readonly key: string;
  readonly isLasting: boolean;
  readonly result?: CountResult;
}

interface CountRun {
  readonly controller: AbortController;
  readonly startedAt: number;
  readonly isLasting: boolean;
  askedAt: number;
  ended?: Promise<void>;
}

export class BackgroundCounts {
  readonly #runs = new Map<string, CountRun>();
  /** These are kept apart, so that many searches cannot push out the count of a whole index. */
  readonly #lastingResults = new RecentCache<CountResult>({ maxSize: 2000 });
  readonly #passingResults = new RecentCache<CountResult>({ maxSize: 500 });
  readonly #runsElsewhere = new RecentCache<true>({ maxSize: 2000, lifetime: MAX_SILENCE });
  readonly #refusedVersions = new RecentCache<string>({ maxSize: 500 });
  readonly #failures = new RecentCache<Error>({ maxSize: 500, lifetime: RETRY_DELAY });

  /** `tell` passes news to the other processes that serve the same index. */
  constructor(private readonly tell?: (news: CountNews) => void) {}

  #results(isLasting: boolean): RecentCache<CountResult> {
    return isLasting ? this.#lastingResults : this.#passingResults;
  }

  hear({ key, isLasting, result }: CountNews): void {
    if (result) {
      this.#results(isLasting).set(key, result);
      this.#runsElsewhere.delete(key);
    } else {
      this.#runsElsewhere.set(key, true);
    }
  }

  #isCounting(key: string): boolean {
    return this.#runs.has(key) || this.#runsElsewhere.has(key);
  }

  #isRefused({ key, version, mayDownload }: CountJob<unknown>): boolean {
    return !mayDownload && this.#refusedVersions.get(key) === version;
  }

  #isDue(job: CountJob<unknown>): boolean {
    if (this.#isCounting(job.key) || this.#failures.has(job.key) || this.#isRefused(job)) return false;
    const result = this.#results(job.isLasting).get(job.key);
    return !result || (result.version !== job.version && Date.now() >= result.restsUntil);
  }

  /** Ends the slow counts that were asked for longest ago, if there are too many. */
  #makeRoom(): void {
    const slow = [...this.#runs.values()].filter((run) => !run.isLasting && Date.now() - run.startedAt > PATIENCE);
    slow.sort((a, b) => b.askedAt - a.askedAt);
    for (const { controller } of slow.slice(MAX_PASSING_RUNS)) controller.abort();
  }

  #keep({ key, version, isLasting }: CountJob<unknown>, { startedAt }: CountRun, value: unknown): CountResult {
    const duration = Date.now() - startedAt;
    const result = {
      value,
      version,
      startedAt,
      restsUntil: duration < QUICK ? 0 : Date.now() + REST_FACTOR * duration,
    };
    this.#results(isLasting).set(key, result);
    this.#refusedVersions.delete(key);
    return result;
  }

  async #run(job: CountJob<unknown>, run: CountRun): Promise<void> {
    const { key, isLasting } = job;
    const { controller } = run;
    let isAnnounced = false;
    const heartbeat = setInterval(() => {
      if (!isLasting && Date.now() - run.askedAt > MAX_UNASKED_TIME) controller.abort();
      this.#makeRoom();
      this.tell?.({ key, isLasting });
      isAnnounced = true;
    }, HEARTBEAT);
    try {
      const value = await job.count(controller.signal);
      if (value === undefined) return;
      const result = this.#keep(job, run, value);
      if (isAnnounced || job.mayDownload) this.tell?.({ key, isLasting, result });
    } catch (error) {
      if (error instanceof DownloadRefused) this.#refusedVersions.set(key, job.version);
      else if (!controller.signal.aborted) this.#failures.set(key, error as Error);
    } finally {
      clearInterval(heartbeat);
      this.#runs.delete(key);
    }
  }

  #start(job: CountJob<unknown>): void {
    const now = Date.now();
    const run: CountRun = { controller: new AbortController(), startedAt: now, askedAt: now, isLasting: job.isLasting };
    this.#runs.set(job.key, run);
    run.ended = this.#run(job, run);
  }

  /** Starts a count if one is due, and waits a moment for it. It throws what made the latest count fail. */
  async ask<Value>(job: CountJob<Value>): Promise<Counted<Value>> {
    if (this.#isDue(job)) this.#start(job);
    const run = this.#runs.get(job.key);
    if (run) {
      run.askedAt = Date.now();
      const wait = run.startedAt + PATIENCE - run.askedAt;
      if (wait > 0) await Promise.race([run.ended, sleep(wait, undefined, { ref: false })]);
    }
    const failure = this.#failures.get(job.key);
    if (failure) throw failure;
    const result = this.#results(job.isLasting).get(job.key);
    const isOutdated = result?.version !== job.version;
    let activity: Counted<Value>['activity'] = 'idle';
    if (this.#isCounting(job.key)) activity = 'counting';
    else if (isOutdated && this.#refusedVersions.get(job.key) === job.version) activity = 'refused';
    return { value: result?.value as Value | undefined, asOf: result?.startedAt ?? 0, isOutdated, activity };
  }
}
