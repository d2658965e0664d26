import type { Dispatcher } from 'undici';
import { SurtkitError } from '../../core/errors.js';
import { isTransientStatus, TransientFailure } from '../../http/retry.js';
import type { Hop, HttpReply, Transport } from '../../http/transport.js';

/** undici's timeouts are off, since `HttpClient` detects stalled requests itself. */
export const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

/** The pools of connections: one for each proxy, and one under `undefined` for direct requests. */
const dispatchers = new Map<string | undefined, Promise<Dispatcher>>();

async function directAgent(): Promise<Dispatcher> {
  const { Agent } = await import('undici');
  return new Agent(NO_TIMEOUTS);
}

async function proxyAgent(uri: string): Promise<Dispatcher> {
  const { errors, Pool, ProxyAgent } = await import('undici');
  const clientFactory = (origin: URL, options: object): Dispatcher => {
    const pool = new Pool(origin, options);
    const openTunnel = pool.connect.bind(pool);
    // If a proxy hangs up, undici reconnects at once and endlessly. Changing the error's code makes the request fail.
    pool.connect = (tunnel: Dispatcher.ConnectOptions) =>
      openTunnel(tunnel).catch((error: Error) => {
        throw error instanceof errors.SocketError
          ? Object.assign(new Error(error.message), { code: 'ECONNRESET' })
          : error;
      });
    return pool;
  };
  // Most proxies allow tunnels only to port 443, so plain HTTP is forwarded instead.
  return new ProxyAgent({ ...NO_TIMEOUTS, uri, clientFactory, proxyTunnel: false });
}

export function dispatcherFor(proxy: string | undefined): Promise<Dispatcher> {
  let dispatcher = dispatchers.get(proxy);
  if (!dispatcher) {
    dispatcher = proxy === undefined ? directAgent() : proxyAgent(proxy);
    dispatchers.set(proxy, dispatcher);
  }
  return dispatcher;
}

/** Rewords an error to name the proxy as its cause. undici gives the proxy's status only in the error's message. */
function proxyFailure(error: NodeJS.ErrnoException): Error {
  const answer = /^Proxy .*\((\d{3})\)/.exec(error.message);
  if (!answer) return new TransientFailure(`the connection through the proxy failed (${error.code ?? error.name})`);
  const status = Number(answer[1]);
  const reason = `the proxy answered ${status}`;
  return isTransientStatus(status)
    ? new TransientFailure(reason, status)
    : new SurtkitError('unreadable', reason, { status });
}

/** Unlike `fetch`, this leaves a body as it was sent, whatever its Content-Encoding. */
export async function sendThrough(dispatcher: Dispatcher, isProxied: boolean, hop: Hop): Promise<HttpReply> {
  const { url, method, headers, signal } = hop;
  const response = await dispatcher
    .request({
      origin: url.origin,
      path: url.pathname + url.search,
      method: method as Dispatcher.HttpMethod,
      headers: { accept: '*/*', 'accept-encoding': 'identity', ...headers },
      signal,
    })
    .catch((error: Error) => {
      throw isProxied ? proxyFailure(error) : error;
    });
  // Discarding an unread body emits an error, which would crash the process without a listener.
  response.body.on('error', () => undefined);
  const header = (name: string): string | undefined => {
    const value = response.headers[name];
    return Array.isArray(value) ? [...new Set(value)].join(', ') : value;
  };
  const headerNames = (): string[] => Object.keys(response.headers);
  return { url, status: response.statusCode, header, headerNames, body: response.body, coding: 'kept' };
}

export const nodeTransport: Transport = async (hop) => {
  const { proxyFor } = await import('./proxy.js');
  const proxy = proxyFor(hop.url, process.env);
  return sendThrough(await dispatcherFor(proxy), proxy !== undefined, hop);
};
