import type { Capture } from '../../cdx/capture.js';
import type { RequestContext } from '../request-context.js';
import { RAW } from './addresses.js';
import { addRewrittenBody, confiningHeaders, send, sendableType, shareIfFont, type Draft } from './draft.js';
import { partsOf } from './mhtml-parts.js';
import { rewrittenBody } from './rewritten-body.js';

/** Serves a part of an MHTML file, sandboxed and rewritten like a capture. */
export async function partResponse(
  context: RequestContext,
  capture: Capture,
  number: number,
  modifier: string,
): Promise<Response> {
  const parts = await partsOf(context, capture);
  const part = await parts.open(context, capture, number);
  const contentType = sendableType(part.contentType);
  const headers = { 'content-type': contentType, ...confiningHeaders(modifier) };
  const draft: Draft = { status: 200, headers, body: part.body.read() };
  const serving = { modifier, contentType, parts };
  const rewritten = modifier === RAW ? undefined : rewrittenBody(context, capture, { ...part, isSaved: true }, serving);
  if (rewritten) {
    await addRewrittenBody(draft, rewritten);
  } else {
    draft.headers['content-length'] = String(part.length);
    await shareIfFont(draft, context, part.body, modifier);
  }
  return send(context, draft);
}
