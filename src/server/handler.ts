import type { IncomingMessage, ServerResponse } from 'node:http';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { Hono, type Context } from 'hono';
import { replayUrls } from '../collection/best-capture.js';
import { requireInteger, SurtkitError } from '../errors.js';
import type { OpenOptions } from '../lookup/open.js';
import type { RetrieveOptions } from '../retrieve/retriever.js';
import { toLocation } from '../source/node/open.js';
import type { Exchange } from './exchange.js';
import { LiveIndex } from './live-index.js';
import { memento, timeGate, timeMap } from './memento.js';
import { pywbApi } from './pywb-api.js';
import { searchPage } from './search-page.js';
import { availability, waybackApi } from './wayback-api.js';

/** Options of {@link createHandler}. */
export interface HandlerOptions extends OpenOptions, Pick<RetrieveOptions, 'archives'> {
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
  /** Told of failures that are not the client's fault. */
  readonly onWarning?: (message: string) => void;
}

/** The CDX, availability and Memento APIs and the search page, to mount in a server of your own. */
export interface Handler {
  /** For Hono and other servers that speak `Request` and `Response`. */
  readonly fetch: (request: Request) => Response | Promise<Response>;
  /** For `node:http` and Express. */
  readonly listener: (request: IncomingMessage, response: ServerResponse) => void;
  close(): Promise<void>;
}

type Route = (exchange: Exchange, rest: string) => Promise<Response>;

const APIS: Record<string, Route> = {
  '/cdx': pywbApi,
  '/cdx/search/cdx': waybackApi,
  '/wayback/available': availability,
};
const OTHER_ROUTES: Record<string, Route> = {
  '/': searchPage,
  '/timegate/*': timeGate,
  '/timemap/link/*': timeMap,
  '/web/*': memento,
};

/** A client is told the cause, but not the server's paths. */
function failure(error: unknown, isJson: boolean): Response {
  const known = error instanceof SurtkitError ? error : undefined;
  const status =
    known?.code === 'bad-option' ? 400 : known?.code === 'not-found' && known.file === undefined ? 404 : 500;
  const message =
    known?.code === 'not-found' && status === 500
      ? 'a file of the archive is missing'
      : (known?.reason ?? 'internal error');
  const headers = {
    'content-type': `${isJson ? 'application/json' : 'text/plain'}; charset=utf-8`,
    'x-content-type-options': 'nosniff',
  };
  return new Response(isJson ? `{"message": ${JSON.stringify(message)}}` : `${message}\n`, { status, headers });
}

/** `ownsProcess` lets the adapter put its faster `Request` and `Response` in the place of the global ones. */
export async function openHandler(
  indexes: string | URL | readonly (string | URL)[],
  options: HandlerOptions,
  ownsProcess: boolean,
): Promise<Handler> {
  const { maxResults = 100_000, cors, hosts, onWarning } = options;
  requireInteger('the cap on results', maxResults, 1, 1_000_000);
  const replayUrl = options.replayUrl === undefined ? undefined : replayUrls(options.replayUrl);
  const baseUrl = options.baseUrl?.replace(/\/$/, '');
  const live = await LiveIndex.open([indexes].flat().map(toLocation), options);
  const onFailure = (error: unknown): void => {
    if (error instanceof SurtkitError && error.code === 'changed') live.suspect();
    onWarning?.(error instanceof SurtkitError ? error.message : String((error as Error).stack));
  };
  const originOf = (url: string): string => url.slice(0, url.indexOf('/', 8));
  const isForeign = (url: string): boolean =>
    hosts !== undefined &&
    !hosts.includes(
      originOf(url)
        .replace(/^\w+:\/\/|:\d+$/g, '')
        .toLowerCase(),
    );
  const refuseHost = (): Response => new Response('this server does not answer for that host name\n', { status: 403 });

  const handle =
    (path: string, route: Route) =>
    async (context: Context): Promise<Response> => {
      const request = context.req.raw;
      const { url, signal } = request;
      if (isForeign(url)) return refuseHost();
      const origin = originOf(url);
      const lease = live.lease();
      const parameters = new URLSearchParams(url.slice(url.indexOf('?') >>> 0));
      const { outgoing } = (context.env ?? {}) as Partial<HttpBindings>;
      const hangUp = outgoing && (() => void outgoing.destroy());
      const exchange: Exchange = {
        request,
        parameters,
        lease,
        signal,
        base: baseUrl ?? origin,
        maxResults,
        replayUrl,
        hangUp,
        onFailure,
      };
      let response: Response;
      try {
        response = await route(exchange, url.slice(origin.length + path.length - 1));
      } catch (error) {
        response = failure(error, route === pywbApi || route === availability);
        if (response.status === 500 && !signal.aborted) onFailure(error);
      } finally {
        lease.release();
      }
      if (cors !== undefined && path in APIS) {
        response.headers.set('access-control-allow-origin', cors);
        response.headers.set('access-control-expose-headers', 'link');
      }
      return response;
    };

  const app = new Hono();
  for (const [path, route] of Object.entries({ ...APIS, ...OTHER_ROUTES })) app.get(path, handle(path, route));
  app.get('/health', (context) => (isForeign(context.req.url) ? refuseHost() : context.json({ status: 'ok' })));
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: ownsProcess });
  return {
    fetch: app.fetch,
    listener: (request, response) => void listener(request, response),
    close: () => live.close(),
  };
}
