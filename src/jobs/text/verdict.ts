// What reading a capture's payload shows.
import { collectBytes } from '../../core/bytes.js';
import { decodeBody } from '../../http/codings.js';
import { nodeRuntime } from '../../node/runtime.js';
import { contentTypeOf, isContent, mediaTypeOfMemento } from '../../retrieve/content.js';
import type { Memento } from '../../retrieve/retriever.js';
import type { TextMatcher } from './matcher.js';
import type { Snippet } from './snippet.js';

/** A larger page is reported, since each thread holds several copies of the one that it searches. */
const MAX_PAGE_BYTES = 64 << 20;
const HTML_TYPES = ['text/html', 'application/xhtml+xml'];

export type Verdict =
  | { readonly kind: 'page'; readonly status: number | undefined; readonly snippet: Snippet | undefined }
  | { readonly kind: 'other' }
  | { readonly kind: 'unread'; readonly cause: string };

export const NO_PAGE: Verdict = { kind: 'other' };

export const isPageType = (type: string): boolean => type === 'text/plain' || HTML_TYPES.includes(type);

export async function verdictOn(memento: Memento, matcher: TextMatcher): Promise<Verdict> {
  const type = mediaTypeOfMemento(memento);
  if (!isContent(memento.holder) || !isPageType(type)) return NO_PAGE;
  const bytes = await collectBytes(decodeBody(memento.body, nodeRuntime), MAX_PAGE_BYTES, memento.body.name);
  const snippet = matcher.inPayload(bytes, contentTypeOf(memento), HTML_TYPES.includes(type));
  return { kind: 'page', status: memento.http?.status, snippet };
}
