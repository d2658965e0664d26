import type { Capture } from '../../cdx/capture.js';
import type { Pieces } from '../../core/bytes.js';
import { rewriteDocument, syntaxOf } from '../../html/rewrite/document.js';
import type { Addresser } from '../../html/rewrite/links.js';
import type { ByteStrings } from '../../html/rewrite/units.js';
import type { StoredBody } from '../../http/chunked.js';
import { decodeBody } from '../../http/codings.js';
import { nodeRuntime } from '../../node/runtime.js';

const strings: ByteStrings = {
  fromBytes: (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1'),
  toBytes: (text) => Buffer.from(text, 'latin1'),
};

/** The decoded body with its references led into the archive, if it is of a type that has any. */
export function rewrittenBody(
  body: StoredBody,
  { url }: Capture,
  contentType: string,
  addressOf: Addresser,
): Pieces | undefined {
  if (syntaxOf(contentType) === undefined) return undefined;
  return rewriteDocument(decodeBody(body, nodeRuntime), { url, contentType, addressOf, strings });
}
