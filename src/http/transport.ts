import { SurtkitError } from '../core/errors.js';
import type { RemoteOptions } from '../core/remote-options.js';
import type { HeaderFields } from './options.js';

/** A single HTTP request; each redirect is another hop. Header names are in lower case. */
export interface Hop {
  readonly url: URL;
  readonly method: string;
  readonly headers: HeaderFields;
  /** Whether `headers` holds secrets that must not follow a redirect to another origin. */
  readonly isPrivate: boolean;
  /** Aborted once the reply is no longer wanted. */
  readonly signal: AbortSignal;
}

/** A server's answer, whose body is still to be read. */
export interface HttpReply {
  /** Where the answer came from, after redirects. It may hold credentials in its query. */
  readonly url: URL;
  readonly status: number;
  /** Returns the value of a header, whose name must be in lower case. */
  header(name: string): string | undefined;
  /** The names of all its headers, in lower case. */
  headerNames(): Iterable<string>;
  readonly body: AsyncIterable<Uint8Array>;
  /** What became of the body's Content-Encoding. `fetch` decodes it, and across origins may hide that it did. */
  readonly coding: 'kept' | 'undone' | 'unknown';
}

/** Sends one request. If `hop.isPrivate`, it follows no redirect, so that credentials reach no other origin. */
export type Transport = (hop: Hop) => Promise<HttpReply>;

export const isEncoded = (reply: Pick<HttpReply, 'header'>): boolean =>
  !/^(?:identity)?$/i.test(reply.header('content-encoding') ?? '');

/**
 * Iterates over a response body. Safari's streams are not iterable, and those of a `fetch` from npm may lack
 * `getReader`.
 */
async function* piecesOf(body: ReadableStream<Uint8Array> | null): AsyncGenerator<Uint8Array> {
  if (!body) return;
  if (!body.getReader) return yield* body;
  const reader = body.getReader();
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) yield piece.value;
}

export function fetchTransport(send: NonNullable<RemoteOptions['fetch']>): Transport {
  return async ({ url, method, headers, isPrivate, signal }) => {
    // A browser hides the target of a manual redirect, so `fetch` follows redirects itself unless there are secrets.
    const response = await send(url.href, { method, headers, signal, redirect: isPrivate ? 'manual' : 'follow' });
    if (response.type === 'opaqueredirect') {
      const reason = 'the server redirects, and a browser would take the headers along; name the final URL';
      throw new SurtkitError('unsupported', reason);
    }
    const header = (name: string): string | undefined => response.headers.get(name) ?? undefined;
    let coding: HttpReply['coding'] = response.type === 'cors' ? 'unknown' : 'kept';
    if (isEncoded({ header })) coding = 'undone';
    const finalUrl = response.redirected ? new URL(response.url) : url;
    const headerNames = (): Iterable<string> => response.headers.keys();
    return { url: finalUrl, status: response.status, header, headerNames, body: piecesOf(response.body), coding };
  };
}
