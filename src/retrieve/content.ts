import type { ArchiveRecord } from '../archive/record.js';
import type { Capture } from '../cdx/capture.js';
import { decodeBody } from '../http/codings.js';
import { readBodyText } from '../http/text.js';
import type { Memento, Retriever } from './retriever.js';

/** Returns a memento's Content-Type. A revisit's own headers may lack it, so the original's is the fallback. */
export const contentTypeOf = ({ http, holder }: Memento): string | undefined =>
  http?.headers.get('content-type') ?? holder.contentType;

export async function* payloadOf(capture: Capture, retriever: Retriever): AsyncGenerator<Uint8Array, void> {
  const memento = await retriever.follow(capture);
  try {
    yield* decodeBody(memento.body, retriever.runtime);
  } finally {
    await memento.close();
  }
}

export async function textOf(capture: Capture, retriever: Retriever): Promise<string> {
  const memento = await retriever.follow(capture);
  try {
    return await readBodyText(decodeBody(memento.body, retriever.runtime), contentTypeOf(memento), capture.url);
  } finally {
    await memento.close();
  }
}

/** The media type in lower case. As in an index, it ends at a blank too, since servers forget the semicolon. */
export const mediaTypeOfMemento = (memento: Memento): string =>
  (contentTypeOf(memento) ?? '').trim().split(/[;\s]/, 1)[0].toLowerCase();

/** Whether a record holds the content of its URL, rather than metadata or a request. */
export const isContent = ({ type }: ArchiveRecord): boolean => ['response', 'resource', 'conversion'].includes(type);
