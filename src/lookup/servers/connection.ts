import { collectBytes } from '../../core/bytes.js';
import { SurtkitError } from '../../core/errors.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import { HttpClient, type HttpRequest } from '../../http/client.js';
import { fetchTransport, type HttpReply, type Transport } from '../../http/transport.js';
import { exactUrl } from '../originals.js';

/** No more requests than this are made to one server at once. */
const LANES = 2;
/** An answer is held in memory, so that none of it is used until all of it has come. */
const MAX_ANSWER = 256 << 20;

/** A whole answer of a server. */
export interface ServerAnswer {
  readonly reply: MementoReply;
  readonly body: Uint8Array;
}

/** A reply that holds an archived response, with that response's status. */
export interface MementoReply extends HttpReply {
  readonly archivedStatus?: number;
}

/**
 * Gives mementos the status 200. The client would otherwise follow an archived redirect, and take an archived error for
 * the server's own.
 */
function keepingMementos(transport: Transport): Transport {
  return async (hop): Promise<MementoReply> => {
    const reply = await transport({ ...hop, isPrivate: true });
    if (reply.header('memento-datetime') === undefined) return reply;
    return { ...reply, status: 200, archivedStatus: reply.status };
  };
}

/** Makes the requests to one server, a few at a time. */
export class ServerConnection {
  readonly #listings: HttpClient;
  readonly #mementos: HttpClient;
  readonly #lanes: Promise<unknown>[] = Array.from({ length: LANES }, () => Promise.resolve());

  constructor(
    readonly name: string,
    /** The URL that the user named, with any login. */
    readonly endpoint: URL,
    options: RemoteOptions,
    platform = fetchTransport((url, init) => fetch(url, init)),
  ) {
    const transport = options.fetch ? fetchTransport(options.fetch) : platform;
    this.#listings = new HttpClient(options, transport);
    this.#mementos = new HttpClient({ ...options, fetch: undefined }, keepingMementos(transport));
  }

  /** The address of an archived URL below a path of the server. The endpoint's query has no place in it. */
  addressOf(path: string, archivedUrl: string): URL {
    const folder = new URL(this.endpoint.origin + path).href;
    const address = new URL(folder + exactUrl(archivedUrl));
    if (address.href.startsWith(folder)) return address;
    throw new SurtkitError('bad-option', `${archivedUrl} leads out of the archive's path`, { file: this.name });
  }

  failure(reason: string, status?: number): SurtkitError {
    return new SurtkitError('unreadable', reason, { file: this.name, status });
  }

  #request<Result>(
    client: HttpClient,
    url: URL,
    request: HttpRequest,
    read: (answer: ServerAnswer) => Result,
  ): Promise<Result> {
    // The client sends the user's headers to the origin of any URL that it is given.
    if (url.origin !== this.endpoint.origin) throw this.failure(`the answer goes on at another origin, ${url.origin}`);
    const withLogin = new URL(url);
    withLogin.username = this.endpoint.username;
    withLogin.password = this.endpoint.password;
    const send = (): Promise<Result> =>
      client.request({ name: this.name, url: withLogin.href }, request, async (reply) =>
        read({ reply, body: await collectBytes(reply.body, MAX_ANSWER, this.name) }),
      );
    const result = this.#lanes.shift()!.then(send);
    this.#lanes.push(result.catch(() => undefined));
    return result;
  }

  /** Requests a list of captures. `read` also gets a 404, which some servers give for an empty list. */
  list<Result>(url: URL, read: (reply: HttpReply, text: string) => Result): Promise<Result> {
    // The client would report a 410 as "not found", which callers take for "not archived".
    const accepts = (status: number): boolean => [200, 404, 410].includes(status);
    return this.#request(this.#listings, url, { accepts }, ({ reply, body }) => {
      if (reply.status === 410) throw this.failure('the server answered 410', 410);
      return read(reply, new TextDecoder().decode(body));
    });
  }

  /** Requests a memento. The answer may also be the server's own page, or its refusal to give this one. */
  memento(url: URL): Promise<ServerAnswer> {
    // pywb decodes a payload whose coding the request does not accept, and then its digest no longer fits.
    const headers = { 'accept-encoding': 'gzip, deflate, br, zstd' };
    const accepts = (status: number): boolean => [200, 403, 404, 410, 451].includes(status);
    return this.#request(this.#mementos, url, { headers, accepts }, (answer) => answer);
  }
}
