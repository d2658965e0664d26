// One request to a listed URL, and its response.
import type { Dispatcher } from 'undici';
import { encodeUtf8 } from '../../../core/byte-string.js';
import { asPieces, concatBytes } from '../../../core/bytes.js';
import { SurtkitError } from '../../../core/errors.js';
import { formatBytes } from '../../../core/units.js';
import { Attempt } from '../../../http/attempt.js';
import type { StoredBody } from '../../../http/chunked.js';
import { USER_AGENT } from '../../../http/client.js';
import { HeaderBlock } from '../../../http/header-block.js';
import { TransientFailure } from '../../../http/retry.js';
import type { HttpReply, Transport } from '../../../http/transport.js';
import { sendThrough } from '../../../node/remote/transport.js';
import type { Connections } from './connections.js';

/** These are all the headers that a listed URL gets. */
const REQUEST_HEADERS = { accept: '*/*', 'accept-encoding': 'identity', 'user-agent': USER_AGENT };
/** A body up to this size is read even if it is not wanted, since that keeps the connection open. */
const MAX_DRAINED = 64 << 10;
/** These codes say that a host has no address, or that nothing listens there. */
const ABSENT_HOST = new Set(['ENOTFOUND', 'EAI_AGAIN', 'EAI_FAIL', 'ECONNREFUSED', 'EHOSTUNREACH']);
const MALFORMED = /^HPE_|^UND_ERR_RES_CONTENT_LENGTH_MISMATCH$/;

export interface Exchange {
  readonly url: URL;
  readonly date: Date;
  readonly status: number;
  /** The status line and headers as they came, except that a Transfer-Encoding is renamed, since it has been undone. */
  readonly headers: HeaderBlock;
  /** It is missing if it was not wanted, or passed a limit. It is still in any content coding. */
  readonly body?: Uint8Array;
  /** The limit that the body passed. */
  readonly excess?: string;
}

export interface ExchangeLimits {
  readonly timeout: number;
  readonly maxTime: number;
  readonly maxSize: number;
}

/** The host could not be found or connected to. */
export class AbsentHost extends TransientFailure {}

export function requestTextOf({ pathname, search, host }: URL): string {
  const fields = Object.entries({ host, connection: 'keep-alive', ...REQUEST_HEADERS });
  return `GET ${pathname}${search} HTTP/1.1\r\n${fields.map(([name, value]) => `${name}: ${value}\r\n`).join('')}\r\n`;
}

export const storedBodyOf = ({ url, headers }: Exchange, body: Uint8Array): StoredBody => ({
  name: url.href,
  headers,
  isTruncated: false,
  read: () => asPieces(body),
});

function headTextOf(status: number, reason: string, namesAndValues: readonly Buffer[]): string {
  let text = `HTTP/1.1 ${status} ${encodeUtf8(reason)}\r\n`;
  for (let i = 0; i < namesAndValues.length; i += 2) {
    const name = namesAndValues[i].toString('latin1').replace(/^transfer-encoding$/i, 'X-Crawler-$&');
    text += `${name}: ${namesAndValues[i + 1].toString('latin1')}\r\n`;
  }
  return `${text}\r\n`;
}

/** undici's result has the headers only in lower case and merged, so they are taken as its parser gives them. */
function tapHead(dispatcher: Dispatcher, onHead: (text: string) => void): Dispatcher {
  return dispatcher.compose((dispatch) => (options, handler) => {
    const onHeaders = handler.onHeaders!.bind(handler);
    handler.onHeaders = (status, fields, resume, reason) => {
      onHead(headTextOf(status, reason, fields));
      return onHeaders(status, fields, resume, reason);
    };
    return dispatch(options, handler);
  });
}

async function readBody(reply: HttpReply, limits: ExchangeLimits): Promise<Pick<Exchange, 'body' | 'excess'>> {
  const { maxSize, maxTime } = limits;
  const tooLarge = { excess: `the response is above the limit of ${formatBytes(maxSize)}` };
  if (Number(reply.header('content-length')) > maxSize) return tooLarge;
  const deadline = Date.now() + maxTime;
  const pieces: Uint8Array[] = [];
  let size = 0;
  for await (const piece of reply.body) {
    size += piece.length;
    if (size > maxSize) return tooLarge;
    if (Date.now() > deadline) return { excess: `the response takes more than the limit of ${maxTime / 1000} s` };
    pieces.push(piece);
  }
  return { body: concatBytes(pieces) };
}

/** Makes single requests, and can break off all that are under way. */
export class Exchanger {
  readonly #attempts = new Set<Attempt>();

  constructor(
    private readonly connections: Connections,
    private readonly limits: ExchangeLimits,
  ) {}

  #transport(onHead: (text: string) => void): Transport {
    return async (hop) => {
      const { dispatcher, isProxied } = await this.connections.routeTo(hop.url);
      return sendThrough(tapHead(dispatcher, onHead), isProxied, hop).catch((error: NodeJS.ErrnoException) => {
        if (MALFORMED.test(error.code ?? '')) {
          throw new SurtkitError('unreadable', `the server's answer is not valid HTTP (${error.code})`);
        }
        const isAbsent = !(error instanceof SurtkitError) && ABSENT_HOST.has(error.code ?? '');
        throw isAbsent ? new AbsentHost(`no such host, or no connection (${error.code})`) : error;
      });
    };
  }

  /** Follows no redirect and never tries again. A failure of the network is thrown as a `TransientFailure`. */
  async exchange(url: URL, wantsBody?: (status: number) => boolean): Promise<Exchange> {
    const { limits } = this;
    const date = new Date();
    let head = '';
    const keepHead = (text: string): void => {
      head = text;
    };
    const attempt = new Attempt(this.#transport(keepHead), limits.timeout, undefined);
    this.#attempts.add(attempt);
    try {
      const reply = await attempt.send({ url, method: 'GET', headers: REQUEST_HEADERS, isPrivate: true });
      const exchange = { url, date, status: reply.status, headers: new HeaderBlock(head) };
      if (wantsBody?.(reply.status)) return { ...exchange, ...(await readBody(reply, limits)) };
      // The status stands even if a body that nobody wants is cut short.
      if (Number(reply.header('content-length')) <= MAX_DRAINED) await readBody(reply, limits).catch(() => undefined);
      return exchange;
    } finally {
      attempt.end();
      this.#attempts.delete(attempt);
    }
  }

  breakOff(): void {
    for (const attempt of this.#attempts) attempt.end();
  }
}
