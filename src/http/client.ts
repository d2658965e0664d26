import { encodeUtf8 } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';
import type { RemoteOptions } from '../core/remote-options.js';
import { decodeOnce } from '../url/percent.js';
import { Attempt } from './attempt.js';
import { checkedHeaders, type HeaderFields } from './options.js';
import { backoff, isTransientStatus, MAX_RETRY_AFTER, retryAfterOf, sleep, TransientFailure } from './retry.js';
import { fetchTransport, type HttpReply, type Transport } from './transport.js';

/** A test checks that this names the version in package.json. */
export const USER_AGENT = 'surtkit/0.1.0';

const MAX_REDIRECTS = 20;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
/** A browser sends its own User-Agent, and setting another would trigger a CORS preflight request. */
const OWN_HEADERS: HeaderFields = 'isSecureContext' in globalThis ? {} : { 'user-agent': USER_AGENT };

/** The meaning of an error reply in a service's own format, such as S3's XML. */
export interface Refusal {
  /** The service's name for the error. */
  readonly code?: string;
  readonly isTransient?: boolean;
  /** The URL to request instead. */
  readonly movedTo?: string;
}

/** A remote file, with its URL and the means to authenticate requests for it. */
export interface Resource {
  /** The name that messages use. It holds no credentials. */
  readonly name: string;
  /** Any user name and password in this URL are sent as Basic authentication. */
  readonly url: string;
  /** Whether a URL may be sent the user's headers and a signature. Default: if it has the origin of `url`. */
  trusts?(url: URL): boolean;
  /** Returns the headers that sign a request, given the user's own headers. */
  sign?(url: URL, method: string, headers: HeaderFields): Promise<HeaderFields>;
  explain?(reply: HttpReply): Promise<Refusal>;
}

export interface HttpRequest {
  readonly method?: 'GET' | 'HEAD';
  /** Extra headers, with lower-case names. They follow every redirect, so they must hold no secret. */
  readonly headers?: HeaderFields;
  /** Whether a status counts as success, rather than as an error or a reason to retry. Default: 200 to 299. */
  readonly accepts?: (status: number) => boolean;
  /** The byte offset to report in errors. */
  readonly offset?: number;
}

const isSuccess = (status: number): boolean => status >= 200 && status < 300;

function httpUrl(location: string, base?: URL): URL | undefined {
  const url = URL.canParse(location, base) ? new URL(location, base) : undefined;
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

function loginOf({ username, password }: URL): HeaderFields {
  if (username === '' && password === '') return {};
  return { authorization: `Basic ${btoa(decodeOnce(encodeUtf8(`${username}:${password}`)))}` };
}

/** Makes all HTTP requests. It follows redirects, sends credentials only to their own origin, and retries. */
export class HttpClient {
  readonly #options: RemoteOptions;
  readonly #userHeaders: HeaderFields;
  readonly #transport: Transport;

  /** `transport` is used unless the options have a `fetch`. */
  constructor(options: RemoteOptions, transport = fetchTransport((url, init) => fetch(url, init))) {
    this.#options = options;
    this.#userHeaders = checkedHeaders(options);
    this.#transport = options.fetch ? fetchTransport(options.fetch) : transport;
  }

  /**
   * Requests a resource, and returns the result of `read`. The body can be read only until `read` ends. If the
   * body breaks off, or `read` throws a `TransientFailure`, the request is made anew and `read` is called again.
   */
  async request<Result>(
    resource: Resource,
    request: HttpRequest,
    read: (reply: HttpReply) => Promise<Result>,
  ): Promise<Result> {
    const { retries = 4, timeout = 30_000, signal } = this.#options;
    for (let tries = 1; ; tries++) {
      signal?.throwIfAborted();
      const attempt = new Attempt(this.#transport, timeout, signal);
      let failure: TransientFailure;
      try {
        return await read(await this.#answerTo(resource, request, attempt));
      } catch (error) {
        if (error instanceof SurtkitError && error.file === undefined) {
          throw new SurtkitError(error.code, error.reason, { file: resource.name, status: error.status });
        }
        if (!(error instanceof TransientFailure)) throw error;
        failure = error;
      } finally {
        attempt.end();
      }
      const { message, status, retryAfter } = failure;
      const details = { file: resource.name, offset: request.offset, status };
      if (retryAfter > MAX_RETRY_AFTER) {
        const reason = `${message} and asks for a wait of ${Math.ceil(retryAfter / 1000)} s; try again then`;
        throw new SurtkitError('unreadable', reason, details);
      }
      if (tries > retries) {
        throw new SurtkitError('unreadable', tries === 1 ? message : `${message}, ${tries} times in a row`, details);
      }
      await sleep(retryAfter + backoff(tries), signal);
    }
  }

  async #answerTo(resource: Resource, request: HttpRequest, attempt: Attempt): Promise<HttpReply> {
    const { method = 'GET', accepts = isSuccess } = request;
    const named = httpUrl(resource.url);
    if (!named) throw new SurtkitError('bad-option', 'not a valid URL');
    const credentials = { ...loginOf(named), ...this.#userHeaders };
    let url = named;
    for (let redirects = 0; ; redirects++) {
      url.username = '';
      url.password = '';
      const isTrusted = resource.trusts?.(url) ?? url.origin === named.origin;
      const secrets = isTrusted ? { ...credentials, ...(await resource.sign?.(url, method, credentials)) } : {};
      // `fetch` itself drops Authorization on a cross-origin redirect, so only other secret headers need protection.
      const isPrivate = Object.keys(secrets).some((name) => name !== 'authorization');
      const headers = { ...OWN_HEADERS, ...secrets, ...request.headers };
      const reply = await attempt.send({ url, method, headers, isPrivate });
      if (accepts(reply.status) && !REDIRECTS.has(reply.status)) return reply;

      url = await redirectOf(reply, resource, url, redirects);
    }
  }
}

/** Returns the URL to which a reply redirects. It throws if the reply is an error, or after too many redirects. */
async function redirectOf(reply: HttpReply, resource: Resource, url: URL, redirects: number): Promise<URL> {
  const refusal = (await resource.explain?.(reply)) ?? {};
  const location = refusal.movedTo ?? (REDIRECTS.has(reply.status) ? reply.header('location') : undefined);
  if (location === undefined) throw failureOf(reply, refusal);
  const next = httpUrl(location, url);
  if (next && redirects < MAX_REDIRECTS) return next;
  const reason = next ? `more than ${MAX_REDIRECTS} redirects` : 'the server redirects to what is no HTTP URL';
  throw new SurtkitError('unreadable', reason, { status: reply.status });
}

function failureOf(reply: HttpReply, { code, isTransient }: Refusal): Error {
  const { status } = reply;
  const reason = `the server answered ${status}${code === undefined ? '' : ` (${code})`}`;
  if (isTransient || isTransientStatus(status)) return new TransientFailure(reason, status, retryAfterOf(reply));
  return new SurtkitError(status === 404 || status === 410 ? 'not-found' : 'unreadable', reason, { status });
}
