import { lookup, type LookupAddress } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import { Agent, type Dispatcher } from 'undici';
import { SurtkitError } from '../../../core/errors.js';
import { proxyFor } from '../../../node/remote/proxy.js';
import { dispatcherFor, NO_TIMEOUTS } from '../../../node/remote/transport.js';
import { IS_PRIVATE } from '../options.js';
import { isLocalName, isPublicAddress } from './addresses.js';

/** An agent keeps something for every origin that it has met, so it is replaced after this many. */
const ORIGINS_PER_AGENT = 256;
/** Browsers take this much, and some sites' security policies alone pass Node's default. */
const MAX_HEAD_SIZE = 256 << 10;

const refusal = (host: string): SurtkitError =>
  new SurtkitError('blocked', `${host} ${IS_PRIVATE}`, { option: 'allowPrivate' });

const arePublic = (addresses: readonly LookupAddress[]): boolean =>
  addresses.every(({ address }) => isPublicAddress(address));

/** The socket connects to the very addresses that were checked, so a second DNS answer cannot lead elsewhere. */
const lookUpPublic: LookupFunction = (host, options, callback) => {
  lookup(host, { ...options, all: true }, (error, addresses) => {
    if (error) callback(error, '');
    else if (!arePublic(addresses)) callback(refusal(host), '');
    else if (options.all) callback(null, addresses);
    else callback(null, addresses[0].address, addresses[0].family);
  });
};

/** A name that cannot be resolved here passes, since behind a proxy that is often true of all public names. */
function resolvesToPrivate(host: string): Promise<boolean> {
  return new Promise((resolve) => {
    lookup(host, { all: true }, (error, addresses) => resolve(!error && !arePublic(addresses)));
  });
}

/** The connections to listed URLs. */
export class Connections {
  readonly #origins = new Set<string>();
  #agent: Agent | undefined;

  constructor(private readonly allowsPrivate: boolean) {}

  #agentFor(origin: string): Agent {
    if (this.#origins.add(origin).size > ORIGINS_PER_AGENT) {
      this.#agent?.close().catch(() => undefined);
      this.#agent = undefined;
      this.#origins.clear();
    }
    this.#agent ??= new Agent({
      ...NO_TIMEOUTS,
      maxHeaderSize: MAX_HEAD_SIZE,
      connect: this.allowsPrivate ? {} : { lookup: lookUpPublic },
    });
    return this.#agent;
  }

  async #requirePublic(url: URL, isProxied: boolean): Promise<void> {
    const host = url.hostname.replace(/^\[(.*)\]$/, '$1');
    if (isIP(host) && !isPublicAddress(host)) throw refusal(host);
    if (!isIP(host) && isProxied && (isLocalName(host) || (await resolvesToPrivate(host)))) throw refusal(host);
  }

  /** What to send a request for a URL through. It throws if the URL is known to be private. */
  async routeTo(url: URL): Promise<{ dispatcher: Dispatcher; isProxied: boolean }> {
    const proxy = proxyFor(url, process.env);
    const isProxied = proxy !== undefined;
    if (!this.allowsPrivate) await this.#requirePublic(url, isProxied);
    return { dispatcher: isProxied ? await dispatcherFor(proxy) : this.#agentFor(url.origin), isProxied };
  }

  async close(): Promise<void> {
    await this.#agent?.destroy();
  }
}
