import { CONTENT_TYPE, decodeHeader, type Head } from '../../http/header-block.js';
import type { Capture } from '../../cdx/capture.js';
import { dechunk, encodingsOf, isEncodedAs, peekBody } from '../../http/codings.js';
import type { Memento } from '../../retrieve/retriever.js';
import { mementoUrl, toBody, type Exchange } from '../request-context.js';

/** No scripts, no forms, an origin of its own, and nothing fetched but from this archive. */
const SANDBOX =
  "sandbox allow-downloads; default-src 'none'; img-src 'self' data:; style-src 'self' data: 'unsafe-inline'; font-src 'self' data:; " +
  "media-src 'self' data:; frame-src 'self' data:; form-action 'none'; base-uri 'self'";

/** These describe the payload. Any other header could act on our origin, so it is passed on under another name. */
const KEPT_HEADERS = new Set(['content-type', 'content-language', 'content-disposition', 'content-range']);
const HEADER_LINE = /^([\w!#$%&'*+.^`|~-]+)[ \t]*:[ \t]*([\t -~\x80-\xff]*?)[ \t]*\r?$/;
const MAX_HEADER_BYTES = 8 << 10;
const BODILESS_STATUSES = [204, 205, 304];

function headersOf(http: Head | undefined, exchange: Exchange, capture: Capture): Record<string, string> {
  const headers: Record<string, string> = {};
  let size = 0;
  for (const line of http?.text
    .replace(/\r?\n[ \t]+/g, ' ')
    .split('\n')
    .slice(1) ?? []) {
    const [, written, value] = (line.length < MAX_HEADER_BYTES && HEADER_LINE.exec(line)) || [];
    const name = written?.toLowerCase();
    if (name === undefined || name.startsWith('set-cookie')) continue;
    if (KEPT_HEADERS.has(name)) headers[name] ??= value;
    else if ((size += line.length) < MAX_HEADER_BYTES) headers[`x-archive-orig-${name}`] ??= value;
    const target = name === 'location' ? URL.parse(decodeHeader(value), capture.url) : null;
    if (target)
      headers.location ??=
        mementoUrl(exchange, { timestamp: capture.timestamp, url: target.href.split('#')[0] }) + target.hash;
  }
  return headers;
}

/** The response as it was stored, but unable to run as our origin, set cookies, or lead out of the archive. */
export async function archivedResponse(
  exchange: Exchange,
  capture: Capture,
  memento: Memento,
  more: Record<string, string>,
): Promise<Response> {
  const { http, holder } = memento;
  const headers: Record<string, string> = {
    ...headersOf(http, exchange, capture),
    ...more,
    'content-security-policy': SANDBOX,
    'x-dns-prefetch-control': 'off',
    'referrer-policy': 'no-referrer',
  };
  const recordType = http ? undefined : holder.head.raw(CONTENT_TYPE);
  headers['content-type'] ??= recordType && /^[ -~]+$/.test(recordType) ? recordType : 'application/octet-stream';
  const status = memento.status !== undefined && memento.status >= 200 && memento.status < 600 ? memento.status : 200;
  try {
    const [start, body] = await peekBody(dechunk(memento.payload, http));
    const encodings = encodingsOf(http);
    if (encodings.length > 0 && isEncodedAs(encodings.at(-1)!, start))
      headers['content-encoding'] = encodings.slice(-8).join(', ');
    if (!BODILESS_STATUSES.includes(status) && exchange.request.method !== 'HEAD') {
      return new Response(
        toBody(exchange, body[Symbol.asyncIterator](), () => memento.close()),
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
