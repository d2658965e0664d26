import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { requireInteger, SurtkitError } from '../core/errors.js';
import type { ListingFeed } from './catalog/listing.js';
import { openHandler, type Handler, type HandlerOptions } from './handler.js';

/** Options of {@link serve}. */
export interface ServeOptions extends HandlerOptions {
  /** Default: 8080. With 0, a free one is chosen. */
  readonly port?: number;
  /** Default: 127.0.0.1. On a loopback address, only requests for local host names and `hosts` are accepted. */
  readonly host?: string;
  /** Called with a log line for each request that has ended. */
  readonly onRequest?: (line: string) => void;
}

/** A server that is listening. */
export interface Server {
  readonly url: string;
  /** Stops taking requests, and gives those under way a few seconds to end. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

const LOCAL_NAMES = ['localhost', '127.0.0.1', '[::1]'];
/** How many milliseconds the requests that are under way get to end, once the server is closed. */
const GRACE = 5000;
const MAX_REQUEST_HEAD = 128 << 10;
/** A client that reads nothing for this long is disconnected, so that it cannot keep a replaced index open. */
const STALL_TIMEOUT = 300_000;

function logger(onRequest: (line: string) => void): (request: IncomingMessage, response: ServerResponse) => void {
  let second = 0;
  let time = '';
  return ({ method, url, socket: { remoteAddress } }, response) => {
    const start = Date.now();
    // The time is formatted only once in each second.
    if (second !== Math.floor(start / 1000)) {
      second = Math.floor(start / 1000);
      time = new Date(second * 1000).toISOString().replace('.000', '');
    }
    response.on('close', () => {
      const status = response.writableEnded ? response.statusCode : 'broken';
      onRequest(`${time} ${remoteAddress} ${method} ${JSON.stringify(url)} ${status} ${Date.now() - start}ms`);
    });
  };
}

const isLoopback = (name: string): boolean => LOCAL_NAMES.includes(name) || /^127(?:\.\d+){1,3}$/.test(name);

/** The host names that requests may carry, or `undefined` for any. Limiting them on loopback stops DNS rebinding. */
function allowedHosts(name: string, { hosts = [], baseUrl }: ServeOptions): string[] | undefined {
  if (!isLoopback(name) && hosts.length === 0) return undefined;
  const allowed = [...LOCAL_NAMES, name, ...hosts];
  if (baseUrl) allowed.push(URL.parse(baseUrl)?.hostname ?? '');
  return allowed.map((host) => host.toLowerCase());
}

/** Opens the collections. They are private only if all host names are local, since a public name implies a proxy. */
async function openCollectionsAt(name: string, options: ServeOptions, ownsProcess: boolean): Promise<Handler> {
  const hosts = allowedHosts(name, options);
  const isPrivate = hosts?.every(isLoopback) ?? false;
  const { openCollections } = await import('./collections/router.js');
  return openCollections({ ...options, hosts }, ownsProcess, isPrivate);
}

export async function listen(
  indexes: string | URL | readonly (string | URL)[],
  options: ServeOptions,
  ownsProcess: boolean,
  sharedFeed?: ListingFeed,
): Promise<Server> {
  const { port = 8080, host = '127.0.0.1', onRequest } = options;
  requireInteger('the port', port, 0, 65535);
  const name = host.includes(':') ? `[${host}]` : host;
  const handler =
    options.collections === undefined
      ? await openHandler(indexes, { ...options, hosts: allowedHosts(name, options) }, ownsProcess, sharedFeed)
      : await openCollectionsAt(name, options, ownsProcess);
  const server = createServer({ maxHeaderSize: MAX_REQUEST_HEAD }).setTimeout(STALL_TIMEOUT);
  if (onRequest) server.on('request', logger(onRequest));
  server.on('request', handler.listener);
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    await handler.close();
    const { code } = error as NodeJS.ErrnoException;
    const isTaken = code === 'EADDRINUSE';
    const cause = isTaken ? 'the port is in use; choose another' : code;
    const option = isTaken || code === 'EACCES' ? 'port' : 'host';
    throw new SurtkitError('bad-option', `cannot listen on ${name}:${port}: ${cause}`, { option });
  }
  async function close(): Promise<void> {
    const timers = [
      setTimeout(() => server.closeAllConnections(), GRACE),
      setInterval(() => server.closeIdleConnections(), 20),
    ];
    await new Promise((resolve) => server.close(resolve));
    timers.forEach(clearTimeout);
    await handler.close();
  }
  return { url: `http://${name}:${(server.address() as AddressInfo).port}/`, close, [Symbol.asyncDispose]: close };
}
