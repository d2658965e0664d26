// Writes decoded payloads as files in a tree by host and path, with a manifest that gives each file's capture.
import { appendFileSync, closeSync, futimesSync, mkdirSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Capture } from '../../cdx/capture.js';
import { explainSystemError } from '../../core/errors.js';
import { toDate } from '../../core/timestamp.js';
import { decodeBody } from '../../http/codings.js';
import { nodeRuntime } from '../../node/runtime.js';
import { isPart } from '../../retrieve/answers.js';
import { isContent, mediaTypeOfMemento } from '../../retrieve/content.js';
import type { Memento } from '../../retrieve/retriever.js';
import type { Extraction } from './extraction.js';
import { FileNames } from './file-names.js';

const MANIFEST = 'manifest.jsonl';
const MANIFEST_BATCH = 64 << 10;

/** Returns the file's size. A payload that fails halfway leaves no file. */
async function writePayload(path: string, memento: Memento, timestamp: string): Promise<number> {
  mkdirSync(dirname(path), { recursive: true });
  const descriptor = openSync(path, 'wx');
  let size = 0;
  let isWhole = false;
  try {
    for await (const piece of decodeBody(memento.body, nodeRuntime)) {
      writeFileSync(descriptor, piece);
      size += piece.length;
    }
    const moment = toDate(timestamp);
    if (moment.getTime() > 0) futimesSync(descriptor, moment, moment);
    isWhole = true;
    return size;
  } finally {
    closeSync(descriptor);
    if (!isWhole) rmSync(path);
  }
}

/** Writes into `folder`, which is new and empty. `name` is the folder's name in error messages. */
export async function writeFolder(
  extraction: Extraction,
  selected: AsyncIterable<string>,
  folder: string,
  name: string,
): Promise<void> {
  const { all } = extraction.options;
  const names = new FileNames(MANIFEST);
  let manifest = '';

  async function writeFile(capture: Capture, memento: Memento): Promise<void> {
    // A crawler's metadata record has the URL of the page it describes, and must not be saved as that page.
    if (!all && !isContent(memento.holder)) return;
    await extraction.checkDigests(memento.original ?? capture, memento.holder);
    const { timestamp } = capture;
    const url = capture.url || memento.record.url;
    const mime = mediaTypeOfMemento(memento);
    const path = names.pathFor({ url, isHtml: mime === 'text/html', timestamp: all ? timestamp : undefined });
    const size = await writePayload(join(folder, path), memento, timestamp);
    const status = memento.http?.status ?? null;
    manifest += `${JSON.stringify({ path, url, timestamp, status, mime, size, isPart: isPart(memento.holder) })}\n`;
    extraction.summary.written++;
  }

  try {
    for await (const { capture } of extraction.inOrder(selected)) {
      await extraction.withMemento(capture, (memento) => writeFile(capture, memento));
      if (manifest.length < MANIFEST_BATCH) continue;
      appendFileSync(join(folder, MANIFEST), manifest);
      manifest = '';
    }
    appendFileSync(join(folder, MANIFEST), manifest);
  } catch (error) {
    throw explainSystemError(error, 'unwritable', name);
  }
}
