// What every answer with archived content has in common, whether that is a record or a part of an MHTML file.
import { fromBytes } from '../../core/byte-string.js';
import { collectBytes, peekPieces, slicePieces, type Pieces } from '../../core/bytes.js';
import type { StoredBody } from '../../http/chunked.js';
import { decodeBody } from '../../http/codings.js';
import { nodeRuntime } from '../../node/runtime.js';
import { toBody, type RequestContext } from '../request-context.js';
import { hasStyleKey, RAW } from './addresses.js';

const SOURCES =
  "default-src 'none'; img-src 'self' data:; style-src 'self' data: 'unsafe-inline'; font-src 'self' data:; " +
  "media-src 'self' data:; frame-src 'self' data:; base-uri 'self'";
/** The CSP of raw content: no scripts, no forms, an opaque origin, and nothing fetched except from this archive. */
const RAW_POLICY = `sandbox allow-downloads; ${SOURCES}; form-action 'none'`;
/** The CSP of rewritten pages also allows forms, which lead into the archive. Popups and top navigation stay off. */
const REPLAY_POLICY = `sandbox allow-downloads allow-forms; ${SOURCES}; form-action 'self'`;
const FONT_SIGNATURES = ['wOFF', 'wOF2', 'OTTO', 'ttcf', '\0\x01\0\0'];
/** A rewritten body up to this size is buffered, so that a failure in it can still be sent as an error status. */
const WHOLE_BODY = 256 << 10;

/** A response before it is sent. */
export interface Draft {
  status: number;
  readonly headers: Record<string, string>;
  body: Pieces | undefined;
  /** All of the body, if it is at hand. */
  whole?: Uint8Array;
}

export const sendableType = (type: string | undefined): string =>
  type && /^[ -~]+$/.test(type) ? type : 'application/octet-stream';

export const confiningHeaders = (modifier: string): Record<string, string> => ({
  'content-security-policy': modifier === RAW ? RAW_POLICY : REPLAY_POLICY,
  'x-dns-prefetch-control': 'off',
  'referrer-policy': 'no-referrer',
});

/** Whether a request may come from a sandboxed archived page that loads a font, which needs CORS. */
export const mayAskForFont = (context: RequestContext, modifier: string): boolean =>
  context.request.header('origin') === 'null' && hasStyleKey(context, modifier);

export async function shareIfFont(
  draft: Draft,
  context: RequestContext,
  body: StoredBody,
  modifier: string,
): Promise<void> {
  if (!mayAskForFont(context, modifier)) return;
  const start = await collectBytes(slicePieces(decodeBody(body, nodeRuntime), 0, 4), 4, body.name);
  if (!FONT_SIGNATURES.includes(fromBytes(start))) return;
  draft.headers.vary = 'origin';
  draft.headers['access-control-allow-origin'] = 'null';
}

export async function addRewrittenBody(draft: Draft, rewritten: Pieces): Promise<void> {
  const { start, isWhole, pieces } = await peekPieces(rewritten, WHOLE_BODY);
  draft.body = pieces;
  delete draft.headers.etag;
  delete draft.headers['content-range'];
  if (!isWhole) return;
  draft.whole = start;
  draft.headers['content-length'] = String(start.length);
}

/** `close` is called once the body is needed no more. */
export async function send(context: RequestContext, draft: Draft, close?: () => Promise<void>): Promise<Response> {
  const { status, headers, body, whole } = draft;
  const sendsBody = context.request.method !== 'HEAD';
  if (body && !whole && sendsBody) {
    return new Response(toBody(context, body[Symbol.asyncIterator](), close), { status, headers });
  }
  await close?.();
  return new Response(sendsBody ? (whole as Uint8Array<ArrayBuffer> | undefined) : undefined, { status, headers });
}
