import { SurtkitError, type ErrorCode } from '../errors.js';
import { encodeUtf8 } from '../url/byte-string.js';
import { decodeOnce } from '../url/percent.js';
import { displayName } from './location.js';
import type { ByteSource } from './source.js';

/** How patient to be with servers. */
export interface RemoteOptions {
  /** Milliseconds without a byte before a request is tried again. Default: 30,000. */
  readonly timeout?: number;
  /** How often in a row a request may fail without progress and be tried again. Default: 4. */
  readonly retries?: number;
  readonly signal?: AbortSignal;
}

export type Send = (init: RequestInit & { headers: Record<string, string> }) => Promise<Response>;

const FIRST_BACKOFF = 100;
const isTransient = (status: number): boolean => status === 408 || status === 429 || (status >= 500 && status !== 501);

/** `fetch` refuses a URL with user info, so that goes into a header. */
export function sendTo(location: string): Send {
  if (!URL.canParse(location)) throw new SurtkitError('bad-option', 'not a valid URL', { file: displayName(location) });
  const url = new URL(location);
  const login = url.username && {
    authorization: `Basic ${btoa(decodeOnce(encodeUtf8(`${url.username}:${url.password}`)))}`,
  };
  url.username = url.password = '';
  return (init) => fetch(url, { ...init, headers: { ...init.headers, ...login } });
}

/** An object on a server, read by ranges. A broken transfer goes on where it stopped. */
export class HttpSource implements ByteSource {
  readonly remote = true;
  /** Known after the first read. */
  size = Infinity;
  /** Tells this content from any that replaces it. Known after the first read. */
  version: string | undefined;
  readonly #send: Send;
  readonly #options: RemoteOptions;

  constructor(
    readonly name: string,
    send: Send,
    options: RemoteOptions,
  ) {
    this.#send = send;
    this.#options = options;
  }

  #error(code: ErrorCode, reason: string, offset?: number): SurtkitError {
    return new SurtkitError(code, reason, { file: this.name, offset });
  }

  async read(offset: number, length: number): Promise<Uint8Array> {
    const { retries = 4, signal } = this.#options;
    const bytes = new Uint8Array(Math.max(0, Math.min(length, this.size - offset)));
    let filled = 0;
    const take = (piece: Uint8Array): void => {
      bytes.set(piece.subarray(0, bytes.length - filled), filled);
      filled = Math.min(bytes.length, filled + piece.length);
    };
    for (let failures = 0; filled < Math.min(bytes.length, this.size - offset);) {
      const before = filled;
      const failure = await this.#transfer(offset + filled, offset + bytes.length, take);
      signal?.throwIfAborted();
      if (filled > before || offset + filled >= this.size) failures = 0;
      else if (failures++ >= retries)
        throw this.#error('unreadable', `${failure}, ${failures} times in a row`, offset + filled);
      else await new Promise((resume) => setTimeout(resume, FIRST_BACKOFF * 2 ** failures));
    }
    return bytes.subarray(0, filled);
  }

  /** Makes one request. Returns why it fell short, in case it did. */
  async #transfer(start: number, end: number, take: (piece: Uint8Array) => void): Promise<string> {
    const { timeout = 30_000, signal } = this.#options;
    const request = new AbortController();
    const abort = (): void => request.abort();
    let timer = setTimeout(abort, timeout);
    signal?.addEventListener('abort', abort);
    try {
      const response = await this.#send({ headers: { range: `bytes=${start}-${end - 1}` }, signal: request.signal });
      if (isTransient(response.status)) return `the server answered ${response.status}`;
      await this.#accept(response, start, end, request.signal);
      const reader = response.ok ? response.body?.getReader() : undefined;
      for (let piece = await reader?.read(); piece?.value; piece = await reader!.read()) {
        take(piece.value);
        clearTimeout(timer);
        timer = setTimeout(abort, timeout);
      }
      return 'the server sent no data';
    } catch (error) {
      if (error instanceof SurtkitError) throw error;
      // The error's own text may quote the URL with its credentials.
      const code = (error as { cause?: { code?: string } }).cause?.code;
      return request.signal.aborted
        ? `no answer within ${timeout / 1000} s`
        : `the connection failed${code ? ` (${code})` : ''}`;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
      abort();
    }
  }

  async #accept({ status, headers }: Response, start: number, end: number, signal: AbortSignal): Promise<void> {
    if (status !== 200 && status !== 206 && status !== 416) {
      throw this.#error(status === 404 ? 'not-found' : 'unreadable', `the server answered ${status}`);
    }
    const [, first, total] = /^bytes (\d+|\*)[-\d]*\/(\d+)/.exec(headers.get('content-range') ?? '') ?? [];
    const isWhole = status === 200 && start === 0 && Number(headers.get('content-length') ?? NaN) <= end;
    if ((status === 200 && !isWhole) || (status === 206 && first !== undefined && Number(first) !== start)) {
      throw this.#error('unsupported', 'the server ignores Range requests; download the file first');
    }
    let size = total === undefined ? this.size : Number(total);
    if (isWhole) size = Number(headers.get('content-length'));
    if (status === 416 && total === undefined) size = start;
    // Across origins a browser hides Content-Range unless the server exposes it.
    if (size === Infinity)
      size = Number((await this.#send({ method: 'HEAD', headers: {}, signal })).headers.get('content-length') ?? NaN);
    if (Number.isNaN(size)) throw this.#error('unsupported', 'the server does not say how large the file is');

    const version = `${size} ${headers.get('etag') ?? headers.get('last-modified') ?? ''}`;
    if ((this.version ??= version) !== version)
      throw this.#error('changed', 'the object changed while it was in use', start);
    this.size = size;
  }
}
