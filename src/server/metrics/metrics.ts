// Prometheus's text exposition format, version 0.0.4.
import cluster from 'node:cluster';
import type { Health } from '../catalog/listing.js';
import { DURATION_BOUNDS, RequestCounts, type RequestSeries } from './request-counts.js';
import { measure, shareMeasurements, type Measurements } from './worker-metrics.js';

const DURATION = 'surtkit_request_duration_seconds';

const sumOf = (numbers: readonly number[]): number => numbers.reduce((sum, number) => sum + number, 0);

const family = (name: string, type: string, help: string, samples: readonly string[]): string =>
  [`# HELP ${name} ${help}`, `# TYPE ${name} ${type}`, ...samples.map((sample) => name + sample), ''].join('\n');

const gauge = (name: string, help: string, value: number): string => family(name, 'gauge', help, [` ${value}`]);

/** The histogram of one route, over all its statuses. Each bucket includes those before it. */
function durationSamples(route: string, all: readonly RequestSeries[]): string[] {
  const series = all.filter((one) => one.route === route);
  const samples: string[] = [];
  let count = 0;
  for (const [i, bound] of DURATION_BOUNDS.entries()) {
    count += sumOf(series.map(({ buckets }) => buckets[i]));
    samples.push(`_bucket{route="${route}",le="${bound === Infinity ? '+Inf' : bound}"} ${count}`);
  }
  const seconds = sumOf(series.map((one) => one.seconds));
  return [...samples, `_sum{route="${route}"} ${seconds}`, `_count{route="${route}"} ${count}`];
}

function formatMeasurements({ series, processes, residentBytes }: Measurements): string {
  const requests = series.map(
    ({ route, status, buckets }) => `{route="${route}",status="${status}"} ${sumOf(buckets)}`,
  );
  const routes = [...new Set(series.map(({ route }) => route))];
  const durations = routes.flatMap((route) => durationSamples(route, series));
  return [
    family('surtkit_requests_total', 'counter', 'Requests that have ended.', requests),
    family(DURATION, 'histogram', 'The time from a request to the end of its answer.', durations),
    gauge('surtkit_workers', 'Processes that answer requests.', processes),
    gauge('surtkit_resident_memory_bytes', 'The memory of all processes of the server.', residentBytes),
  ].join('');
}

const formatHealth = ({ stale, problems = [], pending = [] }: Health): string =>
  gauge('surtkit_stale', '1 if answers may be stale.', stale ? 1 : 0) +
  gauge('surtkit_problem_files', 'Files that are left out, outdated or damaged.', problems.length) +
  gauge('surtkit_pending_files', 'Files that are still being checked or indexed.', pending.length);

/** What a server counts, and its answer to `/metrics`. */
export class Metrics {
  static #ofProcess: Metrics | undefined;
  readonly requests = new RequestCounts();
  #measureAll = async (): Promise<Measurements> => measure(this.requests);

  /** The metrics of the `serve` command, which are those of all its workers together. */
  static ofProcess(): Metrics {
    if (Metrics.#ofProcess) return Metrics.#ofProcess;
    const metrics = new Metrics();
    if (cluster.isWorker) metrics.#measureAll = shareMeasurements(metrics.requests);
    Metrics.#ofProcess = metrics;
    return metrics;
  }

  async answer(health: Health): Promise<Response> {
    const text = formatMeasurements(await this.#measureAll()) + formatHealth(health);
    return new Response(text, { headers: { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' } });
  }
}
