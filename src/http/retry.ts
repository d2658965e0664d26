import type { HttpReply } from './transport.js';

const FIRST_BACKOFF = 250;
const MAX_BACKOFF = 30_000;
/** If Retry-After asks for more milliseconds than this, the request fails at once. */
export const MAX_RETRY_AFTER = 300_000;

/** A failure that may not recur on a retry. Its message holds no credentials. */
export class TransientFailure extends Error {
  constructor(
    reason: string,
    readonly status?: number,
    /** How many milliseconds the server asked us to wait. */
    readonly retryAfter = 0,
  ) {
    super(reason);
  }
}

export const isTransientStatus = (status: number): boolean =>
  status === 408 || status === 429 || (status >= 500 && status !== 501);

/** An HTTP date is in GMT, though its oldest form does not say so. */
const parseHttpDate = (text = ''): number =>
  /^[a-z]{3}/i.test(text) ? Date.parse(text.replace(/(?: GMT)?$/, ' GMT')) : NaN;

/**
 * Returns the wait in milliseconds that Retry-After asks for. A date is compared with the reply's Date header, if any.
 */
export function retryAfterOf(reply: Pick<HttpReply, 'header'>): number {
  const text = reply.header('retry-after')?.trim() ?? '';
  if (/^\d+(?:\.\d+)?$/.test(text)) return 1000 * Number(text);
  const now = parseHttpDate(reply.header('date')) || Date.now();
  const wait = parseHttpDate(text) - now;
  return wait > 0 ? wait : 0;
}

/** Returns the milliseconds to wait after consecutive failures. Jitter keeps clients from retrying all at once. */
export function backoff(failures: number): number {
  const longest = Math.min(MAX_BACKOFF, FIRST_BACKOFF * 2 ** (failures - 1));
  return longest / 2 + (Math.random() * longest) / 2;
}

/** Settles as `work` does, or rejects as soon as the signal is aborted, whether or not `work` heeds it. */
export function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason as Error);
    signal?.addEventListener('abort', abort);
    if (signal?.aborted) abort();
    work.finally(() => signal?.removeEventListener('abort', abort)).then(resolve, reject);
  });
}

export async function sleep(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const waiting = new Promise((resume) => {
    timer = setTimeout(resume, milliseconds);
  });
  // Node prints a warning if many requests listen to one signal, so each has a copy.
  await unlessAborted(waiting, signal && AbortSignal.any([signal])).finally(() => clearTimeout(timer));
}
