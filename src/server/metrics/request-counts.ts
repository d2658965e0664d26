import type { IncomingMessage, ServerResponse } from 'node:http';

/** The upper bounds of the buckets of durations, in seconds. */
export const DURATION_BOUNDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, Infinity];

/** The requests for one route that ended with one status. It is plain data, since it crosses between processes. */
export interface RequestSeries {
  readonly route: string;
  /** An HTTP status, or `broken` if the connection ended before the answer did. */
  readonly status: number | 'broken';
  /** How many requests fell into each bucket of {@link DURATION_BOUNDS}, and into no earlier one. */
  readonly buckets: number[];
  seconds: number;
}

const KNOWN_PATH =
  /^\/(?:(?:cdx\/search\/cdx|cdx\/outback|cdx|wayback\/available|health|metrics)?(?=\?|$)|(?:web|timegate|timemap)(?=\/))/;

/** Labels come from a fixed list, so that no client can add a series. */
const routeOf = (target: string): string => KNOWN_PATH.exec(target)?.[0] ?? 'other';

/** Counts requests and their durations, by route and status. */
export class RequestCounts {
  readonly #byRoute = new Map<string, Map<RequestSeries['status'], RequestSeries>>();

  get series(): RequestSeries[] {
    return [...this.#byRoute.values()].flatMap((byStatus) => [...byStatus.values()]);
  }

  #seriesOf(route: string, status: RequestSeries['status']): RequestSeries {
    let byStatus = this.#byRoute.get(route);
    if (!byStatus) {
      byStatus = new Map();
      this.#byRoute.set(route, byStatus);
    }
    let series = byStatus.get(status);
    if (!series) {
      series = { route, status, buckets: DURATION_BOUNDS.map(() => 0), seconds: 0 };
      byStatus.set(status, series);
    }
    return series;
  }

  #count(route: string, status: RequestSeries['status'], start: number): void {
    const seconds = (performance.now() - start) / 1000;
    const series = this.#seriesOf(route, status);
    series.buckets[DURATION_BOUNDS.findIndex((bound) => seconds <= bound)]++;
    series.seconds += seconds;
  }

  /** Counts a request of `node:http` once its answer has ended. */
  watch(request: IncomingMessage, response: ServerResponse, route = routeOf(request.url ?? '')): void {
    const start = performance.now();
    response.on('close', () => this.#count(route, response.writableEnded ? response.statusCode : 'broken', start));
  }

  /** Counts a request of the Fetch API once its answer has begun, since its end cannot be seen. */
  async watchFetch(request: Request, answer: (request: Request) => Promise<Response>): Promise<Response> {
    const start = performance.now();
    const response = await answer(request);
    this.#count(routeOf(new URL(request.url).pathname), response.status, start);
    return response;
  }

  /** Adds what another process has counted. */
  add(others: readonly RequestSeries[]): void {
    for (const { route, status, buckets, seconds } of others) {
      const series = this.#seriesOf(route, status);
      for (const [i, count] of buckets.entries()) series.buckets[i] += count;
      series.seconds += seconds;
    }
  }
}
