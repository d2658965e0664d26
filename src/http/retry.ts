import type { HttpReply } from './transport.js';

const FIRST_BACKOFF = 250;
const MAX_BACKOFF = 30_000;
/** A server that asks for a longer wait than this is given up on at once. */
export const MAX_RETRY_AFTER = 300_000;

/** A failure that another try may not meet. Its message holds no credentials. */
export class TransientFailure extends Error {
  constructor(
    reason: string,
    readonly status?: number,
    /** The milliseconds that the server asked to be left alone. */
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

/** The milliseconds that Retry-After asks for. A date is held against the server's own clock, where the reply gives it. */
export function retryAfterOf(reply: Pick<HttpReply, 'header'>): number {
  const text = reply.header('retry-after')?.trim() ?? '';
  if (/^\d+(?:\.\d+)?$/.test(text)) return 1000 * Number(text);
  const now = parseHttpDate(reply.header('date')) || Date.now();
  const wait = parseHttpDate(text) - now;
  return wait > 0 ? wait : 0;
}

/** The milliseconds to wait after so many failures in a row. Jitter keeps clients that failed together apart. */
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
