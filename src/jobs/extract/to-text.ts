// One line of JSON for each page, with its title and plain text.
import { REVISIT_TYPE, type Capture } from '../../cdx/capture.js';
import type { Pieces } from '../../core/bytes.js';
import { pageTextOf } from '../../html/page-text.js';
import { decodeBody } from '../../http/codings.js';
import { readBodyText } from '../../http/text.js';
import { isSuccess } from '../../lookup/originals.js';
import { nodeRuntime } from '../../node/runtime.js';
import { contentTypeOf, isContent, mediaTypeOfMemento } from '../../retrieve/content.js';
import type { Memento } from '../../retrieve/retriever.js';
import type { Extraction } from './extraction.js';

const PAGE_TYPES = ['text/html', 'application/xhtml+xml', 'text/plain'];
/** Media types in an index that leave a capture's real type unknown until its record is read. */
const UNKNOWN_TYPES = [REVISIT_TYPE, 'unk', 'unknown', 'application/http', '-', ''];
const BATCH = 256 << 10;

/** Whether a capture could be a page, going by its index line. Other captures are not fetched. */
export function mayBePage({ mime = '', status = 200 }: Capture): boolean {
  const type = mime.toLowerCase();
  return (isSuccess(status) || status === 304) && (PAGE_TYPES.includes(type) || UNKNOWN_TYPES.includes(type));
}

async function lineOf({ url, timestamp }: Capture, memento: Memento, mime: string): Promise<string> {
  const content = await readBodyText(decodeBody(memento.body, nodeRuntime), contentTypeOf(memento), url);
  const { title, text } = mime === 'text/plain' ? { title: '', text: content } : pageTextOf(content);
  return `${JSON.stringify({ url: url || memento.record.url, timestamp, mime, title, text })}\n`;
}

export async function* pageLines(extraction: Extraction, selected: AsyncIterable<string>): Pieces {
  let lines = '';
  for await (const { capture } of extraction.inOrder(selected)) {
    await extraction.withMemento(capture, async (memento) => {
      const mime = mediaTypeOfMemento(memento);
      if (!isContent(memento.holder) || !isSuccess(memento.http?.status ?? 200) || !PAGE_TYPES.includes(mime)) return;
      await extraction.checkDigests(memento.original ?? capture, memento.holder);
      lines += await lineOf(capture, memento, mime);
      extraction.summary.written++;
    });
    if (lines.length < BATCH) continue;
    yield Buffer.from(lines);
    lines = '';
  }
  yield Buffer.from(lines);
}
