import { requireInteger, SurtkitError } from '../../../core/errors.js';
import { RecentCache } from '../../../core/recent-cache.js';
import { backoff, isTransientStatus, MAX_RETRY_AFTER, retryAfterOf, TransientFailure } from '../../../http/retry.js';
import { completeUrl } from '../../../lookup/ranges.js';
import { escaper } from '../../../url/percent.js';
import type { FetchingOptions, LinkState } from '../options.js';
import { Connections } from './connections.js';
import { AbsentHost, Exchanger, type Exchange } from './exchange.js';
import { HostTurns } from './host-turns.js';

export const DEFAULT_MAX_SIZE = 100_000_000;
/** This many URLs of a list are queued, so that a list sorted by host still keeps several hosts busy. */
export const LOOK_AHEAD = 4096;
const MAX_REDIRECTS = 10;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
/** A host that was absent at every try is not asked again for this many milliseconds. */
const ABSENCE_LIFETIME = 60_000;

/** Browsers send the bytes of a Location back as they came, whatever their encoding. */
const escapeHighBytes = escaper(/[\x80-\xff]/);

/** How asking for a URL, and following its redirects, ended. */
export interface Visit {
  readonly state: LinkState;
  /** That of the last response, if the last request got one. */
  readonly status?: number;
  /** The last URL that was asked for. */
  readonly finalUrl?: string;
  /** Why the state is not `ok` or `moved`. */
  readonly reason?: string;
  /** Whether we refused to connect, since the address is private. */
  readonly isPrivate?: boolean;
}

/** What a caller wants of the responses on the way. */
export interface Reading {
  readonly wantsBody: (status: number) => boolean;
  /** It is called in the host's turn, so a slow one holds up fetching, and no responses pile up. */
  readonly onExchange: (exchange: Exchange) => Promise<void>;
}

/** A URL that can be requested, without its fragment and credentials. */
export function toRequestUrl(text: string, base?: URL): URL | undefined {
  const url = URL.parse(base ? text : completeUrl(text), base?.href);
  if (!url || !/^https?:$/.test(url.protocol)) return undefined;
  url.hash = '';
  url.username = '';
  url.password = '';
  return url;
}

export const isMissing = (status: number | undefined): boolean => status === 404 || status === 410;

function visitEndingIn({ status, url }: Exchange, isRedirected: boolean): Visit {
  const end = { status, finalUrl: url.href };
  if (status >= 200 && status < 300) return { ...end, state: isRedirected ? 'moved' : 'ok' };
  const state = isMissing(status) ? 'missing' : 'error';
  return { ...end, state, reason: `the server answered ${status}` };
}

function visitFailingWith(failure: TransientFailure | SurtkitError, url: URL): Visit {
  const isPrivate = failure instanceof SurtkitError && failure.code === 'blocked';
  return {
    state: failure instanceof AbsentHost ? 'gone' : 'error',
    finalUrl: url.href,
    reason: failure.message,
    isPrivate,
  };
}

/** A bad option, such as a malformed proxy, is no fault of a URL. */
const isFailureOfUrl = (error: unknown): error is TransientFailure | SurtkitError =>
  error instanceof TransientFailure || (error instanceof SurtkitError && error.code !== 'bad-option');

/** The result of one try, where `undefined` asks for another. */
type Outcome = Exchange | TransientFailure | SurtkitError | undefined;

/** Fetches listed URLs politely, and only from public addresses. */
export class Fetcher {
  /** Whether any server has answered at all. */
  hasHeardAnswer = false;
  /** It is aborted with the caller's signal, or once the fetcher is closed. */
  readonly signal: AbortSignal;
  readonly #closing = new AbortController();
  readonly #connections: Connections;
  readonly #exchanger: Exchanger;
  readonly #turns: HostTurns;
  readonly #absences = new RecentCache<AbsentHost>({ maxSize: 10_000, lifetime: ABSENCE_LIFETIME });
  readonly #pause: number;
  readonly #retries: number;

  constructor(options: FetchingOptions) {
    const { concurrency = 8, pause = 1000, retries = 2, timeout = 30_000, maxTime = 120_000 } = options;
    const { maxSize = DEFAULT_MAX_SIZE, allowPrivate = false, signal } = options;
    requireInteger('concurrency', concurrency, 1, 256);
    requireInteger('the pause in milliseconds', pause, 0, MAX_RETRY_AFTER);
    requireInteger('retries', retries, 0);
    requireInteger('timeout', timeout, 1);
    requireInteger('the time limit', maxTime, 1);
    requireInteger('the size limit', maxSize, 1, 2 ** 30);
    this.#pause = pause;
    this.#retries = retries;
    this.signal = signal ? AbortSignal.any([signal, this.#closing.signal]) : this.#closing.signal;
    this.#connections = new Connections(allowPrivate);
    this.#exchanger = new Exchanger(this.#connections, { timeout, maxTime, maxSize });
    this.#turns = new HostTurns(concurrency, this.signal);
    this.signal.addEventListener('abort', () => this.#exchanger.breakOff());
  }

  async #exchangeOrFailure(url: URL, reading: Reading | undefined): Promise<NonNullable<Outcome>> {
    try {
      return await this.#exchanger.exchange(url, reading?.wantsBody);
    } catch (error) {
      this.signal.throwIfAborted();
      if (isFailureOfUrl(error)) return error;
      throw error;
    }
  }

  async #tryOnce(url: URL, tries: number, reading: Reading | undefined): Promise<Outcome> {
    const absence = this.#absences.get(url.origin);
    if (absence) return absence;
    const outcome = await this.#exchangeOrFailure(url, reading);
    if (outcome instanceof SurtkitError) return outcome;
    const isAnswer = !(outcome instanceof TransientFailure);
    const isTransient = !isAnswer || isTransientStatus(outcome.status);
    const asked = isAnswer && isTransient ? retryAfterOf({ header: (name) => outcome.headers.get(name) }) : 0;
    const triesAgain = isTransient && tries <= this.#retries && asked <= MAX_RETRY_AFTER;
    this.hasHeardAnswer ||= isAnswer;
    this.#turns.rest(url.host, Math.max(this.#pause, asked, triesAgain ? backoff(tries) : 0));
    if (triesAgain) return undefined;
    if (outcome instanceof AbsentHost) this.#absences.set(url.origin, outcome);
    if (isAnswer && !isTransient) await reading?.onExchange(outcome);
    return outcome;
  }

  async #ask(url: URL, reading: Reading | undefined): Promise<NonNullable<Outcome>> {
    for (let tries = 1; ; tries++) {
      const outcome = await this.#turns.take(url.host, () => this.#tryOnce(url, tries, reading));
      if (outcome) return outcome;
    }
  }

  async visit(text: string, reading?: Reading): Promise<Visit> {
    let url = toRequestUrl(text);
    for (let redirects = 0; url; redirects++) {
      const outcome = await this.#ask(url, reading);
      if (outcome instanceof Error) return visitFailingWith(outcome, url);
      const location = REDIRECTS.has(outcome.status) ? outcome.headers.raw('location') : undefined;
      const visit = visitEndingIn(outcome, redirects > 0);
      if (location === undefined) return visit;
      if (redirects === MAX_REDIRECTS) return { ...visit, reason: `more than ${MAX_REDIRECTS} redirects` };
      url = toRequestUrl(escapeHighBytes(location), url);
      if (!url) return { ...visit, reason: 'the server redirects to what is no http(s) URL' };
    }
    return { state: 'error', reason: 'not an http(s) URL' };
  }

  /** Breaks off whatever is under way. */
  async close(): Promise<void> {
    this.#closing.abort(new Error('the job has ended'));
    await this.#connections.close();
  }
}
