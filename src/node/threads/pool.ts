import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { requireInteger, SurtkitError } from '../../core/errors.js';
import { mapInOrder } from '../../core/in-order.js';
import type { SurtOptions } from '../../url/keys.js';
import { buffersIn, reviveError, type Reply, type Request, type Task } from './task.js';

interface Job {
  readonly task: Task<never, object>;
  readonly input: object;
  readonly isLight: boolean;
  readonly resolve: (output: never) => void;
  readonly reject: (error: unknown) => void;
}

interface Lane {
  readonly worker: Worker;
  /** The jobs that were sent to the worker and are not yet answered, oldest first. */
  readonly jobs: Job[];
  isReady: boolean;
}

/** Each worker is sent its next job in advance, since this thread may be busy when the worker finishes one. */
const JOBS_PER_WORKER = 2;
/** Light jobs start workers only after this many milliseconds, since a new worker must compile all code again. */
const LIGHT_WORK = 500;
const MAX_THREADS = 256;

/** How many cores to use. */
export interface ThreadOptions {
  /** Default: all. The result is the same for any number. Custom dialect steps or a custom `fetch` force one thread. */
  readonly threads?: number;
}

interface PoolOptions extends ThreadOptions, SurtOptions {
  readonly signal?: AbortSignal;
  readonly fetch?: unknown;
}

/** Runs tasks on this thread, and starts worker threads only once tasks queue up. */
export class Pool {
  readonly threads: number;
  readonly #closing = new AbortController();
  readonly #signal: AbortSignal;
  readonly #queue: Job[] = [];
  readonly #lanes: Lane[] = [];
  readonly #startTime = Date.now();
  #waiters = 0;
  /** Once a worker has failed, no other is started, and this thread does what is left. */
  #hasLostWorker = false;
  #ownJob: Promise<void> | undefined;

  constructor(threads = Math.min(availableParallelism(), MAX_THREADS), signal?: AbortSignal) {
    requireInteger('threads', threads, 1, MAX_THREADS);
    this.threads = threads;
    this.#signal = signal ? AbortSignal.any([signal, this.#closing.signal]) : this.#closing.signal;
    this.#signal.addEventListener('abort', () => this.#rejectAll(this.#signal.reason));
  }

  /** Makes a pool for a job. Options that hold functions cannot be sent to a worker, so they force one thread. */
  static for({ threads, signal, dialect, fetch }: PoolOptions): Pool {
    const hasOwnSteps = typeof dialect === 'object' && dialect.steps.some((step) => typeof step === 'function');
    return new Pool(hasOwnSteps || fetch ? 1 : threads, signal);
  }

  /** How many jobs must be under way to keep every thread busy. */
  get capacity(): number {
    return (this.threads - 1) * (JOBS_PER_WORKER + 1) + 2;
  }

  /** Queues a task. Its failure does not count as an unhandled rejection while the caller waits for an earlier one. */
  run<Input extends object, Output extends object>(
    task: Task<Input, Output>,
    input: Input,
    isLight = false,
  ): Promise<Output> {
    const output = new Promise<Output>((resolve, reject) => {
      this.#signal.throwIfAborted();
      this.#queue.push({ task, input, isLight, resolve, reject });
      this.#dispatch();
    });
    output.catch(() => undefined);
    return output;
  }

  /**
   * Awaits `result`, and runs queued jobs on this thread meanwhile. At other times this thread only feeds the workers,
   * so a result that is awaited without this method may never come.
   */
  async wait<Result>(result: Promise<Result>): Promise<Result> {
    this.#waiters++;
    this.#dispatch();
    return result.finally(() => this.#waiters--);
  }

  /** Starts enough items to keep every thread busy, and yields their results in order. */
  map<Item, Result>(items: AsyncIterable<Item>, start: (item: Item) => Promise<Result>): AsyncGenerator<Result> {
    return mapInOrder(items, this.capacity, start, (result) => this.wait(result));
  }

  #dispatch(): void {
    if (this.#signal.aborted) return;
    this.#supplyWorkers();
    if (this.#waiters > 0 && this.#queue.length > 0) this.#ownJob ??= this.#runHere();
    if (this.#needsWorker()) this.#startWorker();
  }

  /** Gives every ready worker a first job before any gets a second. */
  #supplyWorkers(): void {
    for (let load = 0; load < JOBS_PER_WORKER; load++) {
      for (const lane of this.#lanes) {
        // The last job in the queue is not sent to a busy worker, since this thread could run it sooner.
        const isSpare = this.#queue.length > (load === 0 ? 0 : 1);
        if (lane.isReady && lane.jobs.length === load && isSpare) this.#send(lane, this.#queue.shift()!);
      }
    }
  }

  /** Whether more jobs wait than this thread and the workers that are starting will take. */
  #needsWorker(): boolean {
    const starting = this.#lanes.filter((lane) => !lane.isReady).length;
    const waiting =
      Date.now() - this.#startTime > LIGHT_WORK ? this.#queue : this.#queue.filter(({ isLight }) => !isLight);
    const hasRoom = this.#lanes.length < this.threads - 1 && !this.#hasLostWorker;
    return hasRoom && waiting.length > starting + 1;
  }

  async #runHere(): Promise<void> {
    // Workers' replies are handled first, so that each worker has a job while this thread is busy.
    await new Promise(setImmediate);
    const job = this.#waiters > 0 ? this.#queue.shift() : undefined;
    try {
      job?.resolve((await job.task.run(job.input as never, this.#signal)) as never);
    } catch (error) {
      job?.reject(error);
    }
    this.#ownJob = undefined;
    this.#dispatch();
  }

  #send(lane: Lane, job: Job): void {
    try {
      lane.worker.postMessage({ task: job.task.name, input: job.input } satisfies Request, buffersIn(job.input));
    } catch (error) {
      job.reject(error);
      return;
    }
    lane.jobs.push(job);
    lane.worker.ref();
  }

  #startWorker(): void {
    let worker: Worker;
    try {
      // The parent's flags, such as --input-type, may not apply to a file.
      worker = new Worker(createRequire(import.meta.url).resolve('#worker'), { execArgv: [] });
    } catch {
      // The system has no thread to spare, or a user's bundle lacks the worker's file.
      this.#hasLostWorker = true;
      return;
    }
    const lane: Lane = { worker, jobs: [], isReady: false };
    this.#lanes.push(lane);
    worker.on('message', (reply: Reply) => this.#receive(lane, reply));
    worker.on('messageerror', (error: Error) => this.#lose(lane, error.message));
    worker.on('error', (error: Error) => this.#lose(lane, error.message));
    worker.on('exit', (status) => this.#lose(lane, `it ended with status ${status}`));
  }

  #receive(lane: Lane, reply: Reply): void {
    // A late reply must not unref a worker while `close` waits for it, or the process would exit early.
    if (this.#signal.aborted) return;
    if (reply === 'ready') lane.isReady = true;
    else if ('error' in reply) lane.jobs.shift()?.reject(reviveError(reply.error));
    else lane.jobs.shift()?.resolve(reply.output as never);
    // An iteration that its user abandons must not keep the process alive.
    if (lane.jobs.length === 0) lane.worker.unref();
    this.#dispatch();
  }

  /** Drops a dead worker. If it had jobs, the pool fails: their input was transferred, so they cannot be retried. */
  #lose(lane: Lane, cause: string): void {
    if (!this.#lanes.includes(lane)) return;
    this.#lanes.splice(this.#lanes.indexOf(lane), 1);
    this.#hasLostWorker = true;
    void lane.worker.terminate();
    if (lane.jobs.length > 0) {
      const error = new SurtkitError('interrupted', `a worker thread died (${cause})`);
      for (const job of lane.jobs.splice(0)) job.reject(error);
      this.#closing.abort(error);
    }
    this.#dispatch();
  }

  #rejectAll(reason: unknown): void {
    for (const jobs of [this.#queue, ...this.#lanes.map((lane) => lane.jobs)]) {
      for (const job of jobs.splice(0)) job.reject(reason);
    }
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error('the pool is closed'));
    for (const { worker } of this.#lanes) worker.ref();
    await Promise.all([this.#ownJob, ...this.#lanes.map((lane) => lane.worker.terminate())]);
  }
}
