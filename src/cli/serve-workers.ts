// The processes of `surtkit serve`. The primary watches the files and prints messages; the workers answer requests.
import cluster, { type Worker } from 'node:cluster';
import type { Damage } from '../core/errors.js';
import type { Listing, ListingFeed } from '../server/catalog/listing.js';
import { collectMetrics } from '../server/metrics/worker-metrics.js';
import { relayCounts } from '../server/pages/counting/worker-counts.js';
import { Reporter } from './reporter.js';
import { EXIT, noteStatus, stopRequested } from './status.js';
import { say } from './terminal.js';

/** What a serving process reports to: the primary if it is a worker, and otherwise the terminal. */
export interface Supervisor {
  /** The port to listen on, in the place of the one that the user gave. */
  readonly port?: number;
  readonly onDamage: (damage: Damage) => void;
  readonly onWarning: (message: string) => void;
  /** Says where the server listens, and resolves when it is to stop. */
  serveUntilStopped(url: string): Promise<void>;
}

type WorkerMessage =
  | { readonly kind: 'ready' }
  | { readonly kind: 'listening'; readonly url: string }
  | { readonly kind: 'warning'; readonly text: string }
  | { readonly kind: 'damage'; readonly damage: Damage };

type PrimaryMessage =
  { readonly kind: 'listing'; readonly listing: Listing; readonly port?: number } | { readonly kind: 'stop' };

/** For this many milliseconds, a warning that one worker gave is not repeated for the others. */
const ECHO_TIME = 60_000;
const MAX_REMEMBERED = 10_000;

/** A failure to send means that the other process has died, which is handled where it exits. */
const ignoreFailure = (): void => undefined;

/** Runs a worker: it asks for the listing, is then sent each new one, and serves until it is told to stop. */
export async function joinPrimary(serve: (feed: ListingFeed, supervisor: Supervisor) => Promise<void>): Promise<void> {
  const worker = cluster.worker!;
  const send = (message: WorkerMessage): void => {
    worker.send(message, ignoreFailure);
  };
  const stopping = new Promise<void>((resolve) => {
    // A terminal or a service manager signals every process at once.
    void stopRequested().then(resolve);
    worker.on('message', ({ kind }: PrimaryMessage) => {
      if (kind === 'stop') resolve();
    });
  });
  const supervisor: Supervisor = {
    onDamage: (damage) => send({ kind: 'damage', damage }),
    onWarning: (text) => send({ kind: 'warning', text }),
    serveUntilStopped(url) {
      send({ kind: 'listening', url });
      return stopping;
    },
  };
  await new Promise<void>((resolve) => {
    let feed: (ListingFeed & { listing: Listing }) | undefined;
    worker.on('message', (message: PrimaryMessage) => {
      if (message.kind !== 'listing') return;
      if (feed) {
        feed.listing = message.listing;
        feed.onChange?.();
        return;
      }
      feed = { listing: message.listing, close: async () => undefined };
      resolve(serve(feed, { ...supervisor, port: message.port }));
    });
    send({ kind: 'ready' });
  }).finally(() => worker.disconnect());
}

/** Starts workers and replaces those that die. A message that several of them report is printed once. */
class WorkerGroup {
  /** The workers that have sent `ready`, and so can receive messages. */
  readonly #ready = new Set<Worker>();
  readonly #listening = new Set<Worker>();
  readonly #reporter = new Reporter();
  readonly #toldDamage = new Set<string>();
  readonly #toldWarnings = new Map<string, { worker: Worker; time: number }>();
  #running = 0;
  #port: number | undefined;
  #isStopping = false;
  #onEnd: (() => void) | undefined;
  /** Resolves when no worker is left. */
  readonly ended = new Promise<void>((resolve) => {
    this.#onEnd = resolve;
  });

  constructor(private readonly feed: ListingFeed) {
    feed.onChange = () => {
      for (const worker of this.#ready) this.#sendListing(worker);
    };
  }

  get isStopping(): boolean {
    return this.#isStopping;
  }

  #send(worker: Worker, message: PrimaryMessage): void {
    worker.send(message, ignoreFailure);
  }

  #sendListing(worker: Worker): void {
    this.#send(worker, { kind: 'listing', listing: this.feed.listing, port: this.#port });
  }

  #welcome(worker: Worker): void {
    this.#ready.add(worker);
    this.#sendListing(worker);
    if (this.#isStopping) this.#send(worker, { kind: 'stop' });
  }

  #warn(worker: Worker, text: string): void {
    const told = this.#toldWarnings.get(text);
    if (told && told.worker !== worker && Date.now() - told.time < ECHO_TIME) return;
    if (this.#toldWarnings.size >= MAX_REMEMBERED) this.#toldWarnings.clear();
    this.#toldWarnings.set(text, { worker, time: Date.now() });
    say(text);
  }

  #reportDamage(damage: Damage): void {
    const text = JSON.stringify(damage);
    if (this.#toldDamage.has(text)) return;
    if (this.#toldDamage.size < MAX_REMEMBERED) this.#toldDamage.add(text);
    this.#reporter.onDamage(damage);
  }

  /** Replaces a worker that has ended. One that failed to start has said why, and a replacement would fail too. */
  #replace(worker: Worker, url: string | undefined): void {
    this.#running--;
    this.#ready.delete(worker);
    this.#listening.delete(worker);
    if (url !== undefined && !this.#isStopping) {
      // The port is released with the last worker. The new one must ask for it by number, or port 0 would pick another.
      if (this.#listening.size === 0) this.#port = Number(new URL(url).port || 80);
      say('a worker has died; starting another');
      void this.start();
    }
    if (this.#running > 0) return;
    if (!this.#isStopping) noteStatus(EXIT.error);
    this.#onEnd?.();
  }

  /** Resolves to the URL at which a new worker listens, or to `undefined` if it ends before. */
  start(): Promise<string | undefined> {
    const worker = cluster.fork();
    this.#running++;
    let url: string | undefined;
    return new Promise((resolve) => {
      worker.on('message', (message: WorkerMessage) => {
        if (message.kind === 'ready') this.#welcome(worker);
        else if (message.kind === 'warning') this.#warn(worker, message.text);
        else if (message.kind === 'damage') this.#reportDamage(message.damage);
        else if (message.kind === 'listening') {
          url = message.url;
          this.#listening.add(worker);
          resolve(url);
        }
      });
      worker.on('error', (error) => {
        if (worker.process.pid === undefined) say(`a worker cannot be started: ${error.message}`);
      });
      // Unlike the worker's own exit event, this one also comes if its process could not be started.
      worker.process.on('close', () => {
        this.#replace(worker, url);
        resolve(undefined);
      });
    });
  }

  stop(): void {
    this.#isStopping = true;
    for (const worker of this.#ready) this.#send(worker, { kind: 'stop' });
  }
}

/** Serves a feed from `count` workers, until a signal stops them or none can be kept running. */
export async function serveInWorkers(feed: ListingFeed, count: number): Promise<void> {
  const group = new WorkerGroup(feed);
  collectMetrics();
  relayCounts();
  void stopRequested().then(() => group.stop());
  // One worker starts before the others, so that a bad index or port is reported only once.
  const url = await group.start();
  if (url !== undefined && !group.isStopping) {
    await Promise.all(Array.from({ length: count - 1 }, () => group.start()));
    say(`serving at ${url}`);
  }
  await group.ended;
}
