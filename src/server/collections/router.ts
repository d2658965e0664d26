// Serves each collection of a folder under its own name, through an ordinary handler, and takes OutbackCDX's writes.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { resolve } from 'node:path';
import { SurtkitError } from '../../core/errors.js';
import { loadLate } from '../../core/late-import.js';
import { toLocation } from '../../node/locations.js';
import type { Health } from '../catalog/listing.js';
import {
  describeFailure,
  MOUNTED_API,
  openHandler,
  type Handler,
  type HandlerOptions,
  type InnerHandler,
} from '../handler.js';
import { Metrics } from '../metrics/metrics.js';
import { refuseOthers } from '../outback/parameters.js';
import { outbackApi } from '../outback/query-api.js';
import { checkUserHeader } from '../user-header.js';
import {
  fromFetch,
  fromIncoming,
  hostNameOf,
  jsonReply,
  reply,
  send,
  type PlainRequest,
  type Reply,
} from './exchange.js';
import { fixedFeed } from './fixed-feed.js';
import { post } from './posting.js';
import { CollectionRoot, isCollectionName } from './root.js';
import { writeGuard } from './write-guard.js';

/** Matches a collection's name, the path after it, and the query. */
const TARGET = /^\/([^/?]*)([^?]*)(.*)$/s;

const noCollection = (): Reply => reply(404, 'there is no such collection\n');
const isReading = (method: string | undefined): boolean => method === 'GET' || method === 'HEAD';

/** The handler of a request's collection, and the request's target without the collection's name. */
interface Forwarding {
  readonly handler: Promise<Handler>;
  readonly target: string;
}

class CollectionRouter {
  readonly #root: CollectionRoot;
  readonly #refuseWrite: (request: PlainRequest) => Reply | undefined;
  readonly #metrics: Metrics;
  readonly #base: string;

  constructor(
    folder: string,
    private readonly options: HandlerOptions,
    private readonly ownsProcess: boolean,
    isPrivate: boolean,
  ) {
    this.#refuseWrite = writeGuard(options, isPrivate);
    this.#metrics = ownsProcess ? Metrics.ofProcess() : new Metrics();
    this.#base = options.baseUrl?.replace(/\/$/, '') ?? '';
    this.#root = new CollectionRoot(folder, {
      openHandler: (collection, name) => this.#mount([collection], name),
      onWarning: options.onWarning,
      onFailure: this.#onFailure,
    });
  }

  /** Fails for a bad folder or option now, and not at the first request. */
  async check(): Promise<void> {
    this.#root.names();
    await (await this.#mount([], '')).close();
  }

  #mount(folders: readonly string[], name: string): Promise<InnerHandler> {
    const { options } = this;
    return openHandler([], options, this.ownsProcess, fixedFeed(folders), {
      name,
      api: (context) => outbackApi(context, options.maxResults),
      metrics: this.#metrics,
    });
  }

  readonly #onFailure = (error: unknown): void => {
    this.options.onWarning?.(error instanceof SurtkitError ? error.message : String((error as Error).stack));
  };

  #failure(error: unknown): Reply {
    const { status, message } = describeFailure(error);
    const hasClientLeft = (error as NodeJS.ErrnoException).code === 'ECONNRESET';
    if (status === 500 && !hasClientLeft) this.#onFailure(error);
    return reply(status, `${message}\n`);
  }

  #answersFor(host: string): boolean {
    return this.options.hosts?.includes(host) ?? true;
  }

  #forwarding(method: string | undefined, host: string, target: string): Forwarding | undefined {
    const match = TARGET.exec(target);
    if (!match || !isReading(method) || !this.#answersFor(host)) return undefined;
    const [, name, path, query] = match;
    if (path === '/stats' || (path === '' && query.length <= 1)) return undefined;
    const handler = this.#root.handler(name);
    return handler && { handler, target: (path || MOUNTED_API) + query };
  }

  async #healthOf(name: string, host: string): Promise<Health> {
    try {
      const handler = await this.#root.handler(name);
      const answer = await handler?.fetch(new Request(`http://${host || 'localhost'}/health`));
      return answer ? ((await answer.json()) as Health) : { status: 'ok' };
    } catch (error) {
      return { status: 'degraded', stale: true, problems: [{ file: '', reason: describeFailure(error).message }] };
    }
  }

  /** The health of all collections together. */
  async #health(host: string): Promise<Health> {
    const problems = [];
    let stale: true | undefined;
    for (const name of this.#root.names()) {
      const health = await this.#healthOf(name, host);
      stale ??= health.stale;
      problems.push(...(health.problems ?? []).map(({ file, reason }) => ({ file: `${name}/${file}`, reason })));
    }
    return problems.length > 0 ? { status: 'degraded', stale, problems } : { status: 'ok' };
  }

  /** Keeps a shared cache from giving one user's counts to another. */
  #forUser(answer: Reply): Reply {
    const vary = checkUserHeader(this.options.userHeader);
    if (vary !== undefined) Object.assign(answer.headers, { vary, 'cache-control': 'private' });
    return answer;
  }

  async #list(request: PlainRequest): Promise<Reply> {
    const { listPage } = await loadLate(import('./list-page.js'));
    return listPage(this.#root.names(), this.#base, async (name, read) => {
      try {
        const handler = await this.#root.handler(name);
        return await handler?.visit(request, read);
      } catch (error) {
        this.#onFailure(error);
        return undefined;
      }
    });
  }

  async #stats(request: PlainRequest, name: string): Promise<Reply> {
    const { recordCount } = await loadLate(import('./record-count.js'));
    const estimateStored = async (): Promise<number> => (await this.#root.status(name)).estimatedCaptures;
    const handler = await this.#root.handler(name);
    return handler ? handler.visit(request, (visit) => recordCount(visit, estimateStored)) : noCollection();
  }

  async #readRoot(request: PlainRequest, path: string): Promise<Reply> {
    if (path === '/') return this.#forUser(await this.#list(request));
    if (path === '/api/collections') return jsonReply(this.#root.names());
    if (path !== '/health' && path !== '/metrics') return noCollection();
    const health = await this.#health(request.host);
    if (path === '/health') return jsonReply(health, health.stale ? 503 : 200);
    const metrics = await this.#metrics.answer(health);
    return reply(200, await metrics.text(), Object.fromEntries(metrics.headers));
  }

  async #read(request: PlainRequest, name: string, path: string, parameters: URLSearchParams): Promise<Reply> {
    if (!this.#root.has(name)) return this.#readRoot(request, `/${name}${path}`);
    if (path !== '/stats') return reply(302, '', { location: `${this.#base}/${name}/` });
    refuseOthers(parameters, []);
    return this.#forUser(await this.#stats(request, name));
  }

  #write(request: PlainRequest, name: string, path: string, parameters: URLSearchParams): Reply | Promise<Reply> {
    const refusal = this.#refuseWrite(request);
    if (refusal) return refusal;
    if (!isCollectionName(name))
      return reply(400, 'a name has up to 100 letters, digits, _ and -, and is not api, health or metrics\n');
    const isDeletion = path === '/delete';
    if (isDeletion && !this.#root.has(name)) return noCollection();
    return post(request, parameters, isDeletion, () => this.#root.writer(name));
  }

  /** Answers a request that is not for the handler of a collection. */
  async #answer(request: PlainRequest): Promise<Reply> {
    const { method, host, target } = request;
    if (!this.#answersFor(host)) return reply(403, 'this server does not answer for that host name\n');
    const [, name = '', path = '', query = ''] = TARGET.exec(target) ?? [];
    const parameters = new URLSearchParams(query);
    const takesWrites = name !== '' && (path === '' || path === '/delete');
    const allow = takesWrites ? 'GET, HEAD, POST' : 'GET, HEAD';
    try {
      if (method === 'POST' && takesWrites) return await this.#write(request, name, path, parameters);
      if (!isReading(method)) return reply(405, `only ${allow} are answered here\n`, { allow });
      const answer = await this.#read(request, name, path, parameters);
      const isApi = answer.headers['content-type'] === 'application/json';
      if (isApi && this.options.cors !== undefined) answer.headers['access-control-allow-origin'] = this.options.cors;
      return answer;
    } catch (error) {
      return this.#failure(error);
    }
  }

  async #listen(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const forwarding = this.#forwarding(request.method, hostNameOf(request.headers.host), request.url ?? '');
    if (forwarding) {
      const handler = await forwarding.handler;
      request.url = forwarding.target;
      return handler.listener(request, response);
    }
    this.#metrics.requests.watch(request, response, request.method === 'POST' ? 'write' : undefined);
    send(response, await this.#answer(fromIncoming(request)));
  }

  readonly listener = (request: IncomingMessage, response: ServerResponse): void => {
    this.#listen(request, response).catch((error: unknown) => send(response, this.#failure(error)));
  };

  readonly fetch = async (request: Request): Promise<Response> => {
    const toResponse = ({ status, text, headers }: Reply): Response => new Response(text, { status, headers });
    const plain = fromFetch(request);
    try {
      const forwarding = this.#forwarding(plain.method, plain.host, plain.target);
      if (!forwarding)
        return await this.#metrics.requests.watchFetch(request, async () => toResponse(await this.#answer(plain)));
      const handler = await forwarding.handler;
      return await handler.fetch(new Request(new URL(request.url).origin + forwarding.target, request));
    } catch (error) {
      return toResponse(this.#failure(error));
    }
  };

  readonly close = (): Promise<void> => this.#root.close();
}

/** `isPrivate` says that only this machine can reach the handler. For `ownsProcess`, see {@link openHandler}. */
export async function openCollections(
  options: HandlerOptions,
  ownsProcess: boolean,
  isPrivate: boolean,
): Promise<Handler> {
  const router = new CollectionRouter(resolve(toLocation(options.collections!)), options, ownsProcess, isPrivate);
  await router.check();
  const { fetch, listener, close } = router;
  return { fetch, listener, close, [Symbol.asyncDispose]: close };
}
