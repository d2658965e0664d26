import type { Capture } from '../../cdx/capture.js';
import { peekPieces } from '../../core/bytes.js';
import { dechunk } from '../../http/chunked.js';
import { claimedCodings, CODING_SAMPLE, isInCoding } from '../../http/codings.js';
import { decodeHeader, HeaderBlock } from '../../http/header-block.js';
import { HEADER_NAME, HEADER_VALUE } from '../../http/options.js';
import { nodeRuntime } from '../../node/runtime.js';
import type { Memento } from '../../retrieve/retriever.js';
import { mementoUrl, toBody, type RequestContext } from '../request-context.js';

/** No scripts, no forms, an origin of its own, and nothing fetched but from this archive. */
const SANDBOX =
  "sandbox allow-downloads; default-src 'none'; img-src 'self' data:; style-src 'self' data: 'unsafe-inline'; font-src 'self' data:; " +
  "media-src 'self' data:; frame-src 'self' data:; form-action 'none'; base-uri 'self'";

/** These describe the payload. Any other header could act on our origin, so it is passed on under another name. */
const KEPT_HEADERS = new Set(['content-type', 'content-language', 'content-disposition', 'content-range']);
const MAX_HEADER_BYTES = 8 << 10;
const BODILESS_STATUSES = [204, 205, 304];

function headersOf(http: HeaderBlock | undefined, context: RequestContext, capture: Capture): Record<string, string> {
  const headers: Record<string, string> = {};
  let size = 0;
  for (const [written, value] of http?.rawFields() ?? []) {
    const name = written.toLowerCase();
    const isSendable = HEADER_NAME.test(name) && HEADER_VALUE.test(value) && value.length < MAX_HEADER_BYTES;
    if (!isSendable || name.startsWith('set-cookie')) continue;
    if (KEPT_HEADERS.has(name)) {
      headers[name] ??= value;
      continue;
    }
    size += name.length + value.length;
    if (size < MAX_HEADER_BYTES) headers[`x-archive-orig-${name}`] ??= value;
    const target = name === 'location' ? URL.parse(decodeHeader(value), capture.url) : null;
    if (target)
      headers.location ??= mementoUrl(context, { timestamp: capture.timestamp, url: target.href }) + target.hash;
  }
  return headers;
}

/** The response as it was stored, but unable to run as our origin, set cookies, or lead out of the archive. */
export async function archivedResponse(
  context: RequestContext,
  capture: Capture,
  memento: Memento,
  more: Record<string, string>,
): Promise<Response> {
  const { http, holder } = memento;
  const headers: Record<string, string> = {
    ...headersOf(http?.headers, context, capture),
    ...more,
    'content-security-policy': SANDBOX,
    'x-dns-prefetch-control': 'off',
    'referrer-policy': 'no-referrer',
  };
  const recordType = http ? undefined : holder.contentType;
  headers['content-type'] ??= recordType && /^[ -~]+$/.test(recordType) ? recordType : 'application/octet-stream';
  const status = http?.status !== undefined && http.status >= 200 && http.status < 600 ? http.status : 200;
  try {
    const { start, pieces: body } = await peekPieces(dechunk(memento.body), CODING_SAMPLE);
    const codings = claimedCodings(memento.body.headers);
    if (codings.length > 0 && (await isInCoding(codings.at(-1)!, start, nodeRuntime)))
      headers['content-encoding'] = codings.join(', ');
    if (!BODILESS_STATUSES.includes(status) && context.request.method !== 'HEAD') {
      return new Response(
        toBody(context, body[Symbol.asyncIterator](), () => memento.close()),
        { status, headers },
      );
    }
  } catch (error) {
    await memento.close();
    throw error;
  }
  await memento.close();
  return new Response(null, { status, headers });
}
