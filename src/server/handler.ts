import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { getRequestListener } from '@hono/node-server';
import { isAscii } from '../core/byte-string.js';
import { requireInteger, SurtkitError } from '../core/errors.js';
import { loadLate } from '../core/late-import.js';
import type { OpenOptions } from '../lookup/index.js';
import { toLocation } from '../node/locations.js';
import type { RetrieveOptions } from '../retrieve/archive-finder.js';
import { replayUrls } from '../retrieve/replay-urls.js';
import { pywbApi } from './api/pywb-api.js';
import { availability, waybackApi } from './api/wayback-api.js';
import { Catalog } from './catalog/catalog.js';
import { healthAnswer, type ListingFeed } from './catalog/listing.js';
import { LiveIndex } from './catalog/live-index.js';
import type { CollectionsOptions } from './collections/options.js';
import { Metrics } from './metrics/metrics.js';
import { BackgroundCounts } from './pages/counting/background-counts.js';
import { countsOfProcess } from './pages/counting/worker-counts.js';
import { memento, timeGate, timeMap } from './replay/memento.js';
import { TextAnswer, type Answer, type IncomingRequest, type RequestContext, type Visit } from './request-context.js';
import { checkUserHeader, varyBy } from './user-header.js';

/** Options of {@link createHandler}. */
export interface HandlerOptions extends OpenOptions, CollectionsOptions, Pick<RetrieveOptions, 'archives'> {
  /** Send people to a replay tool, as in `https://replay.example/{timestamp}/{url}`. Default: serve mementos here. */
  readonly replayUrl?: string;
  /** The public URL of the handler's root, behind a proxy or under a path. Default: the request's origin. */
  readonly baseUrl?: string;
  /** The most rows in one CDX answer. Default: 100,000. */
  readonly maxResults?: number;
  /** The origin whose scripts may read the CDX and availability APIs, or `*`. Default: none. */
  readonly cors?: string;
  /** Refuse requests for any other host name. Default: take all. */
  readonly hosts?: readonly string[];
  /** The header in which a proxy names the user of the access rules, such as `X-Pywb-ACL-User`. Default: trust none. */
  readonly userHeader?: string;
  /** Called for failures that are not the client's fault, and when an archive is indexed. */
  readonly onWarning?: (message: string) => void;
}

/** The CDX, availability and Memento APIs and the search page, to mount in a server of your own. */
export interface Handler {
  /** For Hono and other servers that speak `Request` and `Response`. */
  readonly fetch: (request: Request) => Promise<Response>;
  /** For `node:http` and Express. */
  readonly listener: (request: IncomingMessage, response: ServerResponse) => void;
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

/** A handler with the extra method that the router of collections needs. */
export interface InnerHandler extends Handler {
  /** Runs a function on the index as the sender of a request may see it. */
  visit<Value>(request: Pick<IncomingRequest, 'header'>, read: (visit: Visit) => Promise<Value>): Promise<Value>;
}

type Route = (context: RequestContext, rest: string) => Promise<Answer>;

/** How a handler is mounted when it serves one of several collections. */
export interface Mount {
  /** The collection's name. It prefixes the handler's links, and is stripped from requests before they arrive. */
  readonly name: string;
  /** The route that answers at {@link MOUNTED_API}. */
  readonly api: Route;
  readonly metrics: Metrics;
}

export const MOUNTED_API = '/cdx/outback';

async function searchPage(context: RequestContext): Promise<Response> {
  const pages = await loadLate(import('./pages/search-page.js'));
  return pages.searchPage(context);
}

const APIS = new Map<string, Route>([
  ['/cdx', pywbApi],
  ['/cdx/search/cdx', waybackApi],
  ['/wayback/available', availability],
]);
/** Routes by path. After `/timegate/`, `/timemap/link/` and `/web/` comes a URL, with its query. */
const ROUTES = new Map<string, Route>([
  ['/', searchPage],
  ['/timegate/', timeGate],
  ['/timemap/link/', timeMap],
  ['/web/', memento],
]);
const REQUEST_URL = /^(\w+:\/\/([^/]*?)(?::\d+)?)(\/(?:web|timegate|timemap\/link)\/|\/[^?]*)/;

/** Matches a CDX query's request target that needs no URL parser, since that would only add equivalent escapes. */
const PLAIN_CDX_QUERY = /^(\/cdx(?:\/search\/cdx|\/outback)?)\?[!-~]*$/;
const CORS_ORIGIN = /^(?:\*|null|[a-z][-+.a-z\d]*:\/\/[^\s/]+)$/;
const PLAIN_HOST = /^([\da-z.-]+|\[[\da-f:]+\])(?::\d{1,5})?$/;

function toResponse(answer: Answer): Response {
  if (!(answer instanceof TextAnswer)) return answer;
  const { text, headers } = answer;
  return new Response(isAscii(text) ? text : Buffer.from(text, 'latin1'), { headers });
}

const refusal = (status: number, message: string, headers?: Record<string, string>): Response =>
  new Response(`${message}\n`, { status, headers });

function requireOpen({ destroyed }: Socket): void {
  if (destroyed) throw new Error('the client has left');
}

/** The status and message for a failed request. The message names the cause, but none of the server's paths. */
export function describeFailure(error: unknown): { status: number; message: string } {
  if (!(error instanceof SurtkitError)) return { status: 500, message: 'internal error' };
  if (error.code === 'bad-option') return { status: 400, message: error.reason };
  if (error.code === 'blocked') return { status: 451, message: error.reason };
  if (error.code !== 'not-found') return { status: 500, message: error.reason };
  if (error.file === undefined) return { status: 404, message: error.reason };
  return { status: 500, message: 'a file of the archive is missing' };
}

/** The answer to a request that failed. */
function failure(error: unknown, isJson: boolean): Response {
  const { status, message } = describeFailure(error);
  const headers = {
    'content-type': `${isJson ? 'application/json' : 'text/plain'}; charset=utf-8`,
    'x-content-type-options': 'nosniff',
  };
  return new Response(isJson ? `{"message": ${JSON.stringify(message)}}` : `${message}\n`, { status, headers });
}

/**
 * `ownsProcess` lets Hono's Node adapter replace the global `Request` and `Response` with its faster ones. `sharedFeed`
 * lists the files to serve, if the caller watches them itself.
 */
export async function openHandler(
  indexes: string | URL | readonly (string | URL)[],
  options: HandlerOptions,
  ownsProcess: boolean,
  sharedFeed?: ListingFeed,
  mount?: Mount,
): Promise<InnerHandler> {
  const { maxResults = 100_000, cors, hosts, onWarning } = options;
  requireInteger('the cap on results', maxResults, 1, 1_000_000);
  if (cors !== undefined && !CORS_ORIGIN.test(cors))
    throw new SurtkitError('bad-option', `the CORS origin must be * or one such as https://app.example, not "${cors}"`);
  const replayUrl = options.replayUrl === undefined ? undefined : replayUrls(options.replayUrl);
  const baseUrl = options.baseUrl?.replace(/\/$/, '');
  const userHeader = checkUserHeader(options.userHeader);
  const feed = sharedFeed ?? (await Catalog.open([indexes].flat().map(toLocation), options));
  const live = await LiveIndex.open(feed, options);
  const metrics = mount?.metrics ?? (ownsProcess ? Metrics.ofProcess() : new Metrics());
  const counts = ownsProcess ? countsOfProcess() : new BackgroundCounts();
  const collection = mount?.name;
  const prefix = mount ? `/${mount.name}` : '';
  const apis = mount ? new Map([...APIS, [MOUNTED_API, mount.api]]) : APIS;
  const routes = new Map<string, Route>([
    ...ROUTES,
    ...apis,
    ['/health', async () => healthAnswer(live.health)],
    ['/metrics', () => metrics.answer(live.health)],
  ]);
  const onFailure = (error: unknown): void => {
    if (error instanceof SurtkitError && error.code === 'changed') live.suspect();
    onWarning?.(error instanceof SurtkitError ? error.message : String((error as Error).stack));
  };

  async function runRoute(
    route: Route,
    request: IncomingRequest,
    origin: string,
    rest: string,
    socket?: Socket,
  ): Promise<Answer> {
    const signal = socket ? { throwIfAborted: () => requireOpen(socket) } : request.signal!;
    const user = userHeader && request.header(userHeader);
    const lease = live.lease(user);
    const parameters = new URLSearchParams(rest);
    const base = (baseUrl ?? origin) + prefix;
    try {
      const context = {
        request,
        parameters,
        lease,
        signal,
        base,
        maxResults,
        replayUrl,
        socket,
        onFailure,
        user,
        live,
        counts,
        collection,
      };
      return varyBy(userHeader, await route(context, rest));
    } catch (error) {
      const response = failure(error, route === pywbApi || route === availability);
      const hasClientLeft = socket?.destroyed ?? request.signal?.aborted;
      if (response.status === 500 && !hasClientLeft) onFailure(error);
      return varyBy(userHeader, response);
    } finally {
      lease.release();
    }
  }

  const visit: InnerHandler['visit'] = async (request, read) => {
    const user = userHeader && request.header(userHeader);
    const lease = live.lease(user);
    try {
      return await read({ lease, user, live, counts, collection });
    } finally {
      lease.release();
    }
  };

  function withCors(answer: Answer): Answer {
    if (cors === undefined) return answer;
    const headers = { 'access-control-allow-origin': cors, 'access-control-expose-headers': 'link' };
    if (answer instanceof TextAnswer) Object.assign(answer.headers, headers);
    else for (const [name, value] of Object.entries(headers)) answer.headers.set(name, value);
    return answer;
  }

  async function answer(request: Request, socket?: Socket): Promise<Response> {
    const { url, method } = request;
    const [start, origin, host, path] = REQUEST_URL.exec(url) ?? [];
    const route = routes.get(path);
    if (hosts && !hosts.includes(host?.toLowerCase()))
      return refusal(403, 'this server does not answer for that host name');
    if (!route) return refusal(404, 'there is no such page');
    if (method !== 'GET' && method !== 'HEAD')
      return refusal(405, 'only GET and HEAD are answered', { allow: 'GET, HEAD' });

    const header = (name: string): string | undefined => request.headers.get(name) ?? undefined;
    // Reading `request.signal` creates it, at a third of the cost of a query. A socket shows a disconnect too.
    const incoming = { method, header, signal: socket ? undefined : request.signal };
    const routed = await runRoute(route, incoming, origin, url.slice(start!.length), socket);
    return toResponse(apis.has(path) ? withCors(routed) : routed);
  }

  const adapterOptions = { hostname: 'localhost', overrideGlobalObjects: ownsProcess };
  const adapter = getRequestListener((request, { incoming }) => answer(request, incoming.socket), adapterOptions);

  let nextTurn: Promise<void> | undefined;

  /**
   * Resolves once every request that has arrived is read. A busy server then makes all their lookups in a row, and all
   * their writes, which keeps the code for each in the processor's caches.
   */
  function allArrived(): Promise<void> {
    nextTurn ??= setImmediate().then(() => {
      nextTurn = undefined;
    });
    return nextTurn;
  }

  /** Writes a CDX answer straight to the connection. Only a streamed answer or a failure goes through the adapter. */
  async function answerPlainQuery(request: IncomingMessage, response: ServerResponse, path: string): Promise<void> {
    const { url, headers, socket } = request;
    await allArrived();
    const incoming = { method: 'GET', header: (name: string) => headers[name]?.toString() };
    const origin = `http://${headers.host}`;
    const routed = withCors(await runRoute(apis.get(path)!, incoming, origin, url!.slice(path.length), socket));
    if (!(routed instanceof TextAnswer)) return getRequestListener(() => routed, adapterOptions)(request, response);
    routed.headers['content-length'] = String(routed.text.length);
    response.writeHead(200, routed.headers).end(routed.text, 'latin1');
  }

  /** The path of a request for one of the CDX APIs, if nothing about it needs the adapter or a refusal. */
  function plainQueryPath({ method, url = '', headers }: IncomingMessage): string | undefined {
    const host = PLAIN_HOST.exec(headers.host ?? '')?.[1];
    const isAccepted = method === 'GET' && host !== undefined && (hosts?.includes(host) ?? true);
    const path = isAccepted ? PLAIN_CDX_QUERY.exec(url)?.[1] : undefined;
    return path !== undefined && apis.has(path) ? path : undefined;
  }

  function listener(request: IncomingMessage, response: ServerResponse): void {
    const path = plainQueryPath(request);
    metrics.requests.watch(request, response, path);
    if (path === undefined) void adapter(request, response);
    else
      answerPlainQuery(request, response, path).catch((error: unknown) => {
        onFailure(error);
        response.destroy();
      });
  }

  return {
    fetch: (request) => metrics.requests.watchFetch(request, answer),
    listener,
    visit,
    close: () => live.close(),
    [Symbol.asyncDispose]: () => live.close(),
  };
}
