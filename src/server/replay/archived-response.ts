import type { Capture } from '../../cdx/capture.js';
import { peekPieces, slicePieces, type PeekedPieces, type Pieces } from '../../core/bytes.js';
import { loadLate } from '../../core/late-import.js';
import { claimsChunks, dechunk } from '../../http/chunked.js';
import { claimedCodings, CODING_SAMPLE, isInCoding } from '../../http/codings.js';
import type { HeaderBlock } from '../../http/header-block.js';
import { decodeHeader } from '../../http/header-block.js';
import { HEADER_NAME, HEADER_VALUE } from '../../http/options.js';
import { nodeRuntime } from '../../node/runtime.js';
import { contentRangeOf, type ContentRange } from '../../retrieve/answers.js';
import type { Memento } from '../../retrieve/retriever.js';
import { mementoUrl, type IncomingRequest, type RequestContext } from '../request-context.js';
import { RAW } from './addresses.js';
import { formatRange, parseRange } from './byte-range.js';
import { addRewrittenBody, confiningHeaders, send, sendableType, shareIfFont, type Draft } from './draft.js';
import { partsOfRecord } from './mhtml-parts.js';

/** Headers that only describe the payload. Others could affect our origin, so they are sent as `x-archive-orig-*`. */
const KEPT_HEADERS = new Set(['content-type', 'content-language', 'content-disposition', 'content-range']);
const MAX_HEADER_BYTES = 8 << 10;
const BODILESS_STATUSES = [204, 205, 304];

/** The archived headers to send. `linkTo` maps the target of a `Location` to its address in this archive. */
function headersOf(
  http: HeaderBlock | undefined,
  capture: Capture,
  linkTo: (url: string) => string,
): Record<string, string> {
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
    if (target) headers.location ??= linkTo(target.href) + target.hash;
  }
  return headers;
}

export function statusOf({ http }: Memento): number {
  const status = http?.status ?? 200;
  const range = contentRangeOf(http);
  // Browsers ask for media with `Range: bytes=0-`, so a whole file is often archived as a 206.
  const isWholeRange = status === 206 && range?.start === 0 && range.end === range.size;
  return isWholeRange || status < 200 || status >= 600 ? 200 : status;
}

export const mediaTypeOf = ({ http, holder }: Memento): string =>
  sendableType(http?.headers.get('content-type') ?? holder.contentType);

/** The length of the body that is sent, if it is known without reading all of it. */
function knownLength({ body, holder }: Memento, { start, isWhole }: PeekedPieces): number | undefined {
  if (isWhole) return start.length;
  const isSentAsStored = !claimsChunks(body.headers) && holder.headers.get('WARC-Segment-Number') === undefined;
  // The declared length of a record that has not been read through may be off, unless the server stated it too.
  const stated = Number(holder.http?.headers.get('content-length'));
  const isCertain = holder.length !== undefined || stated === holder.storedPayloadLength;
  return isSentAsStored && isCertain ? holder.storedPayloadLength : undefined;
}

async function measure(pieces: Pieces): Promise<number> {
  let length = 0;
  for await (const piece of pieces) length += piece.length;
  return length;
}

/** The request's `Range`, unless `If-Range` shows that the client has the rest from another version. */
function rangeHeaderOf({ method, header }: IncomingRequest, draft: Draft): string | undefined {
  const condition = header('if-range');
  const validators = ['etag', 'x-archive-orig-etag', 'x-archive-orig-last-modified'].map((name) => draft.headers[name]);
  const isSameVersion = condition === undefined || (!condition.startsWith('W/') && validators.includes(condition));
  return method === 'GET' && isSameVersion ? header('range') : undefined;
}

/**
 * Narrows a response to the requested range. `held` is the range that was archived, and a request outside it is
 * ignored.
 */
function applyRange(draft: Draft, header: string, held: ContentRange): void {
  const range = parseRange(header, held.size);
  if (range === 'unsatisfiable') {
    draft.status = 416;
    draft.body = undefined;
    draft.headers['content-range'] = `bytes */${held.size}`;
    draft.headers['content-length'] = '0';
    delete draft.headers['content-encoding'];
  } else if (range && range.start >= held.start && range.start < held.end) {
    const end = Math.min(range.end, held.end);
    draft.status = 206;
    draft.body = slicePieces(draft.body!, range.start - held.start, end - held.start);
    draft.headers['content-range'] = formatRange({ ...range, end });
    draft.headers['content-length'] = String(end - range.start);
  }
}

/** Adds the payload, or the range of it that is asked for. Ranges count the bytes as sent, in their content coding. */
async function addBody(draft: Draft, memento: Memento, request: IncomingRequest): Promise<void> {
  const peeked = await peekPieces(dechunk(memento.body), CODING_SAMPLE);
  const codings = claimedCodings(memento.body.headers);
  if (codings.length > 0 && (await isInCoding(codings.at(-1)!, peeked.start, nodeRuntime))) {
    draft.headers['content-encoding'] = codings.join(', ');
  }
  draft.body = peeked.pieces;
  const length = knownLength(memento, peeked);
  if (length !== undefined) draft.headers['content-length'] = String(length);

  const part = contentRangeOf(memento.http);
  if (draft.status !== 200 && !(draft.status === 206 && Number.isFinite(part?.size))) return;
  draft.headers['accept-ranges'] = 'bytes';
  if (draft.status === 200) delete draft.headers['content-range'];
  const header = rangeHeaderOf(request, draft);
  if (header === undefined) return;
  const size = length ?? (await measure(dechunk(memento.body)));
  const held = draft.status === 200 ? { start: 0, end: size, size } : { ...part!, end: part!.start + size };
  applyRange(draft, header, held);
}

/** Adds the body for replay: rewritten if it is HTML, XML or CSS, and otherwise as it was stored. */
async function addReplayBody(
  draft: Draft,
  memento: Memento,
  context: RequestContext,
  capture: Capture,
  modifier: string,
): Promise<void> {
  const { body, holder } = memento;
  const contentType = draft.headers['content-type'];
  const { rewrittenBody } = await loadLate(import('./rewritten-body.js'));
  const parts = holder.parsed.isMhtml ? await partsOfRecord(context, capture, holder) : undefined;
  const document = { body, url: capture.url, isSaved: holder.format === 'snapshot' };
  const rewritten = rewrittenBody(context, capture, document, { modifier, contentType, parts });
  if (rewritten && draft.status !== 206) return addRewrittenBody(draft, rewritten);
  await shareIfFont(draft, context, body, modifier);
  return addBody(draft, memento, context.request);
}

/** The archived response, rewritten unless it is asked for raw. It cannot run as our origin or set cookies. */
export async function archivedResponse(
  context: RequestContext,
  capture: Capture,
  options: { readonly modifier: string; readonly headers: Record<string, string> },
): Promise<Response> {
  const { timestamp, offset } = capture;
  const linkTo = (url: string): string => mementoUrl(context, { timestamp: timestamp + options.modifier, url });
  const memento = await context.lease.retriever.follow(capture);
  const headers: Record<string, string> = {
    'content-type': mediaTypeOf(memento),
    ...headersOf(memento.http?.headers, capture, linkTo),
    ...options.headers,
    etag: `"${timestamp}-${offset}-${memento.holder.storedPayloadLength}"`,
    ...confiningHeaders(options.modifier),
  };
  const draft: Draft = { status: statusOf(memento), headers, body: undefined };
  try {
    const hasBody = !BODILESS_STATUSES.includes(draft.status);
    if (hasBody && options.modifier === RAW) await addBody(draft, memento, context.request);
    else if (hasBody) await addReplayBody(draft, memento, context, capture, options.modifier);
  } catch (error) {
    await memento.close();
    throw error;
  }
  return send(context, draft, memento.close);
}
