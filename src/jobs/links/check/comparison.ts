import type { Capture } from '../../../cdx/capture.js';
import { collectBytes } from '../../../core/bytes.js';
import { pageTextOf } from '../../../html/page-text.js';
import { decodeText } from '../../../http/charset.js';
import type { StoredBody } from '../../../http/chunked.js';
import { decodeBody } from '../../../http/codings.js';
import { nodeRuntime } from '../../../node/runtime.js';
import { contentTypeOf } from '../../../retrieve/content.js';
import type { Retriever } from '../../../retrieve/retriever.js';
import { likenessOf, type Likeness } from './similarity.js';

interface Content {
  readonly bytes: Uint8Array;
  readonly contentType: string;
}

async function contentOf(body: StoredBody, contentType: string | undefined, maxSize: number): Promise<Content> {
  return {
    bytes: await collectBytes(decodeBody(body, nodeRuntime), maxSize, body.name),
    contentType: contentType ?? '',
  };
}

async function archivedContent(capture: Capture, retriever: Retriever, maxSize: number): Promise<Content> {
  const memento = await retriever.follow(capture);
  try {
    return await contentOf(memento.body, contentTypeOf(memento), maxSize);
  } finally {
    await memento.close();
  }
}

/** It is empty for what is no text, such as an image or a PDF. */
function textOf({ bytes, contentType }: Content): string {
  if (/^\s*(?:text\/html|application\/xhtml|$)/i.test(contentType)) {
    const { title, text } = pageTextOf(decodeText(bytes, contentType));
    return `${title}\n${text}`.trim();
  }
  return /^\s*text\/|^[^;]*(?:json|xml)\b/i.test(contentType) ? decodeText(bytes, contentType).trim() : '';
}

/** Compares a live body with a capture by their text, or where neither has any, by their bytes. */
export async function compareWithCapture(
  body: StoredBody,
  capture: Capture,
  retriever: Retriever,
  maxSize: number,
): Promise<Likeness> {
  const live = await contentOf(body, body.headers?.get('content-type'), maxSize);
  const archived = await archivedContent(capture, retriever, maxSize);
  if (Buffer.compare(live.bytes, archived.bytes) === 0) return { content: 'identical', similarity: 1 };
  const [now, then] = [live, archived].map(textOf);
  return now === '' && then === '' ? { content: 'different', similarity: 0 } : likenessOf(now, then);
}
