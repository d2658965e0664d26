import { ArchiveFile } from '../../archive/archive-file.js';
import type { ParsedRecord } from '../../archive/parsed-record.js';
import { RecordParser, type Needs } from '../../archive/record-parser.js';
import { gzip } from '../../compression/gzip.js';
import { asPieces, collectBytes, slicePieces, type Pieces } from '../../core/bytes.js';
import { SurtkitError } from '../../core/errors.js';
import { Window } from '../../core/window.js';
import { reachesBody, titleOf } from '../../html/page-text.js';
import { decodeText } from '../../http/charset.js';
import { decodeBody } from '../../http/codings.js';
import { FileSource } from '../../node/file.js';
import { nodeRuntime } from '../../node/runtime.js';
import type { PageRecords } from './title-task.js';

/** Nearly every title ends within this many bytes of the start of its record. */
const FIRST_READ = 8 << 10;
/** No title is looked for beyond this many bytes of a page. */
const MAX_HEAD = 1 << 20;
const MAX_TITLE = 1000;
const START_OF_PAGE: Needs = { http: true, sha1: false, body: FIRST_READ };

async function readStart(window: Window, offset: number, isGzipped: boolean): Promise<ParsedRecord | undefined> {
  const parser = new RecordParser(nodeRuntime, () => START_OF_PAGE);
  const push = (bytes: Uint8Array, length: number): boolean => {
    parser.push(bytes, 0, length);
    return parser.size >= FIRST_READ;
  };
  if (isGzipped) {
    await gzip.decode(window, offset, { room: FIRST_READ, push });
  } else {
    const bytes = await window.view(offset, FIRST_READ);
    push(bytes, bytes.length);
  }
  return parser.finish();
}

/** The first bytes of a page as text, or `''` if they cannot be decoded. Such a page is still packaged. */
async function headOf(payload: Pieces, contentType: string | undefined): Promise<string> {
  try {
    return decodeText(await collectBytes(slicePieces(payload, 0, MAX_HEAD), Infinity, 'the page'), contentType);
  } catch (error) {
    if (error instanceof SurtkitError && (error.code === 'damaged' || error.code === 'too-large')) return '';
    throw error;
  }
}

/** Finds a page's title in the first bytes of its record. Returns `undefined` if more must be read to tell. */
async function titleInStart({
  http,
  headers,
  url,
  body,
  blockEnd,
  payloadStart,
}: ParsedRecord): Promise<string | undefined> {
  if (!body) return undefined;
  const payload = decodeBody({ name: url, headers: http, isTruncated: true, read: () => asPieces(body) }, nodeRuntime);
  const head = await headOf(payload, (http ?? headers).get('content-type'));
  if (body.length === blockEnd - payloadStart) return titleOf(head);
  // A NUL is appended as a marker: a title that ends with it was cut off by the end of these bytes.
  const title = titleOf(`${head}\0`);
  if (title === '') return reachesBody(head) ? '' : undefined;
  return title.endsWith('\0') ? undefined : title;
}

async function titleInRecord(file: ArchiveFile, offset: number): Promise<string> {
  try {
    const record = await file.recordAt(offset);
    return titleOf(await headOf(record.payload(), record.contentType));
  } catch (error) {
    // A damaged record is listed only with the `skim` option, which asks not to look for such damage.
    if (error instanceof SurtkitError && error.code === 'damaged') return '';
    throw error;
  }
}

/** The title of each page, or an empty string where it has none. */
export async function readTitles({ path, isGzipped, offsets }: PageRecords, signal?: AbortSignal): Promise<string[]> {
  const source = new FileSource(path);
  try {
    const window = await Window.open(source, nodeRuntime, signal);
    const file = new ArchiveFile(source, path, nodeRuntime, signal);
    const titles: string[] = [];
    for (const offset of offsets) {
      const start = await readStart(window, offset, isGzipped);
      const title = (start && (await titleInStart(start))) ?? (await titleInRecord(file, offset));
      titles.push(title.slice(0, MAX_TITLE));
    }
    return titles;
  } finally {
    source.close();
  }
}
