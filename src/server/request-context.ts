import type { Socket } from 'node:net';
import type { Capture } from '../cdx/capture.js';
import { encodeUtf8, type ByteString } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';
import type { Stop } from '../core/pace.js';
import type { Eager } from '../lookup/scan.js';
import { escaper } from '../url/percent.js';
import type { Lease, LiveIndex } from './catalog/live-index.js';
import type { BackgroundCounts } from './pages/counting/background-counts.js';

/** What a route may know of a request. Making a `Request` would cost more than most answers do. */
export interface IncomingRequest {
  readonly method: string;
  /** Set only if the socket is not available, as in a fetch handler. */
  readonly signal?: AbortSignal;
  readonly header: (name: string) => string | undefined;
}

/** A whole answer with the status 200, which needs no `Response` to be sent. */
export class TextAnswer {
  constructor(
    readonly text: ByteString,
    readonly headers: Record<string, string>,
  ) {}
}

export type Answer = Response | TextAnswer;

/** The served index as one user may see it, and what has been counted of it. */
export interface Visit {
  readonly lease: Lease;
  /** The user whose access rules the lease is under. */
  readonly user: string | undefined;
  readonly live: LiveIndex;
  readonly counts: BackgroundCounts;
  /** The collection's name, if the server has several. */
  readonly collection: string | undefined;
}

/** One request, and what answering it may use. */
export interface RequestContext extends Visit {
  readonly request: IncomingRequest;
  readonly parameters: URLSearchParams;
  /** Throws once the client has left. */
  readonly signal: Stop;
  /** The URL of the server's root, without the last slash. */
  readonly base: string;
  readonly maxResults: number;
  readonly replayUrl: ((capture: Capture) => string) | undefined;
  /** The connection, unless the request came through a fetch handler. */
  readonly socket: Socket | undefined;
  readonly onFailure: (error: unknown) => void;
}

/** An answer shorter than this is buffered and sent whole. */
const WHOLE_ANSWER = 64 << 10;

const escapeForHeader = escaper(/[\0- "<>\\\x7f-\xff]/);

/** Escapes a URL so that it stays one token in a header or a link list. */
export const safeUrl = (url: string): string => escapeForHeader(encodeUtf8(url));

export const mementoUrl = ({ base }: RequestContext, { timestamp, url }: Pick<Capture, 'timestamp' | 'url'>): string =>
  `${base}/web/${timestamp}/${safeUrl(url.split('#')[0])}`;

/** Where people are sent to see a capture. */
export const viewUrl = (context: RequestContext, capture: Capture): string =>
  context.replayUrl ? safeUrl(context.replayUrl(capture)) : mementoUrl(context, capture);

export const badRequest = (message: string): SurtkitError => new SurtkitError('bad-option', message);

export function integerParameter({ parameters }: RequestContext, name: string, min = 0): number | undefined {
  const text = parameters.get(name);
  if (!text) return undefined;
  if (/^-?\d{1,15}$/.test(text) && Number(text) >= min) return Number(text);
  throw badRequest(`${name} must be a whole number${min === -Infinity ? '' : ` of at least ${min}`}`);
}

export function isSet({ parameters }: RequestContext, name: string): boolean {
  const text = parameters.get(name);
  if (!text || /^(?:false|f|0|no|off)$/i.test(text)) return false;
  if (/^(?:true|t|1|yes|on)$/i.test(text)) return true;
  throw badRequest(`${name} must be true or false`);
}

/** Streams chunks as fast as the client reads. A failure breaks the connection, so a partial body never looks whole. */
export function toBody(
  { lease, onFailure, request: { signal }, socket }: RequestContext,
  chunks: AsyncIterator<Uint8Array>,
  close?: () => Promise<void>,
): ReadableStream<Uint8Array> {
  let isOpen = true;
  const finish = (): void => {
    if (!isOpen) return;
    isOpen = false;
    socket?.off('close', finish);
    void Promise.resolve(chunks.return?.()).then(close).catch(onFailure).finally(lease.release);
  };
  lease.retain();
  // A pipelined response that waits behind another is never aborted, so the socket's `close` is watched too.
  socket?.setMaxListeners(0).on('close', finish);
  if (signal?.aborted || socket?.destroyed) finish();
  signal?.addEventListener('abort', finish);
  return new ReadableStream({
    async pull(controller) {
      try {
        let next = await chunks.next();
        while (!next.done && next.value.length === 0) next = await chunks.next();
        if (!next.done) return controller.enqueue(next.value);
        controller.close();
      } catch (error) {
        if (!isOpen) return;
        onFailure(error);
        if (socket) socket.destroy();
        else controller.error(new Error('the answer was broken off'));
      }
      finish();
    },
    cancel: finish,
  });
}

/**
 * Answers with text that comes in pieces, each a string of bytes. A short answer is buffered, so that a failure in it
 * can still be sent as an error status. `moreHeaders` is called once it is known whether the answer is complete.
 */
export async function respond(
  context: RequestContext,
  type: string,
  next: () => Eager<string | undefined>,
  moreHeaders?: (isWhole: boolean) => Promise<Record<string, string> | undefined> | undefined,
): Promise<Answer> {
  let start = '';
  let piece: string | undefined = '';
  while (piece !== undefined && start.length < WHOLE_ANSWER) {
    const coming = next();
    piece = coming instanceof Promise ? await coming : coming;
    start += piece ?? '';
  }
  const headers = { 'content-type': type, 'x-content-type-options': 'nosniff' };
  if (moreHeaders) Object.assign(headers, await moreHeaders(piece === undefined));
  if (piece === undefined) return new TextAnswer(start, headers);
  if (context.request.method === 'HEAD') return new Response(null, { headers });
  async function* chunks(): AsyncGenerator<Buffer> {
    for (let text: string | undefined = start; text !== undefined; text = await next())
      yield Buffer.from(text, 'latin1');
  }
  return new Response(toBody(context, chunks()), { headers });
}
