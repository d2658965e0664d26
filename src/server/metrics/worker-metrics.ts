// Any worker may be asked for the metrics of all. It asks the primary, which asks every worker and adds up their counts.
import cluster, { type Worker } from 'node:cluster';
import { RequestCounts, type RequestSeries } from './request-counts.js';

/** What has been measured in one process, or in several together. */
export interface Measurements {
  readonly series: readonly RequestSeries[];
  readonly processes: number;
  readonly residentBytes: number;
}

type MetricsMessage =
  | { readonly kind: 'metrics-wanted' | 'measure' }
  | { readonly kind: 'measured' | 'metrics'; readonly measurements: Measurements };

/** If a worker does not reply within this many milliseconds, its previous report is used. */
const PATIENCE = 2000;

/** Ignores a failure to send. It means that the other process has died, which is handled where it exits. */
function send(worker: Worker, message: MetricsMessage): void {
  worker.send(message, () => undefined);
}

export const measure = ({ series }: RequestCounts): Measurements => ({
  series,
  processes: 1,
  residentBytes: process.memoryUsage.rss(),
});

/** In a worker: reports its counts when the primary asks. Returns the function that gets those of all workers. */
export function shareMeasurements(counts: RequestCounts): () => Promise<Measurements> {
  const worker = cluster.worker!;
  const waiting: ((measurements: Measurements) => void)[] = [];
  worker.on('message', (message: MetricsMessage) => {
    if (message.kind === 'measure') send(worker, { kind: 'measured', measurements: measure(counts) });
    else if (message.kind === 'metrics') for (const resolve of waiting.splice(0)) resolve(message.measurements);
  });
  send(worker, { kind: 'measured', measurements: measure(counts) });
  return () =>
    new Promise((resolve) => {
      waiting.push(resolve);
      if (waiting.length === 1) send(worker, { kind: 'metrics-wanted' });
    });
}

class MetricsCollector {
  readonly #latest = new Map<Worker, Measurements>();
  /** The last counts of dead workers are kept, since Prometheus takes a falling counter to mean a restart. */
  readonly #ofDead = new RequestCounts();
  readonly #askers = new Set<Worker>();
  readonly #awaited = new Set<Worker>();
  #timer: NodeJS.Timeout | undefined;

  listen(): void {
    cluster.on('message', (worker, message: MetricsMessage) => {
      if (message.kind === 'metrics-wanted') this.#ask(worker);
      if (message.kind !== 'measured' || worker.isDead()) return;
      this.#latest.set(worker, message.measurements);
      this.#stopAwaiting(worker);
    });
    cluster.on('exit', (worker) => {
      this.#ofDead.add(this.#latest.get(worker)?.series ?? []);
      this.#latest.delete(worker);
      this.#stopAwaiting(worker);
    });
  }

  #ask(asker: Worker): void {
    this.#askers.add(asker);
    if (this.#timer) return;
    this.#timer = setTimeout(() => this.#answer(), PATIENCE).unref();
    for (const worker of this.#latest.keys()) {
      this.#awaited.add(worker);
      send(worker, { kind: 'measure' });
    }
  }

  #stopAwaiting(worker: Worker): void {
    if (this.#awaited.delete(worker) && this.#awaited.size === 0) this.#answer();
  }

  #answer(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#awaited.clear();
    const total = new RequestCounts();
    total.add(this.#ofDead.series);
    let residentBytes = process.memoryUsage.rss();
    for (const measurements of this.#latest.values()) {
      total.add(measurements.series);
      residentBytes += measurements.residentBytes;
    }
    const measurements = { series: total.series, processes: this.#latest.size, residentBytes };
    for (const asker of this.#askers) send(asker, { kind: 'metrics', measurements });
    this.#askers.clear();
  }
}

/** In the primary: answers the workers' requests for the sum of their counts. */
export function collectMetrics(): void {
  new MetricsCollector().listen();
}
