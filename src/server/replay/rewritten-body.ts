import type { Capture } from '../../cdx/capture.js';
import type { Pieces } from '../../core/bytes.js';
import { rewriteDocument, syntaxOf } from '../../html/rewrite/document.js';
import type { ByteStrings } from '../../html/rewrite/units.js';
import type { StoredBody } from '../../http/chunked.js';
import { decodeBody } from '../../http/codings.js';
import { nodeRuntime } from '../../node/runtime.js';
import type { RequestContext } from '../request-context.js';
import { addresserOf, type Serving } from './addresses.js';

const strings: ByteStrings = {
  fromBytes: (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1'),
  toBytes: (text) => Buffer.from(text, 'latin1'),
};

/** The decoded body with its URLs rewritten into the archive, or `undefined` if its type is not rewritten. */
export function rewrittenBody(
  context: RequestContext,
  capture: Capture,
  { body, url, isSaved }: { readonly body: StoredBody; readonly url: string; readonly isSaved: boolean },
  serving: Serving,
): Pieces | undefined {
  const { contentType, parts } = serving;
  if (syntaxOf(contentType) === undefined) return undefined;
  const addressOf = addresserOf(context, capture, serving);
  const holds = (reference: string): boolean => parts?.numberOf(reference) !== undefined;
  return rewriteDocument(decodeBody(body, nodeRuntime), { url, contentType, addressOf, holds, isSaved, strings });
}
