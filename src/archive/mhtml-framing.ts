import { asPieces } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import { loadLate } from '../core/late-import.js';
import type { Window } from '../core/window.js';
import type { Span } from './framing.js';
import { decodePart, MAX_MHTML, parseMhtml } from './mhtml.js';
import type { ParsedRecord } from './parsed-record.js';
import type { NeedsOf } from './record-parser.js';
import { MAX_HTML_HEAD, originOf, readTitle, recordOfPage, SavedPageFraming } from './saved-page.js';
import type { SnapshotOrigin } from './saved-page.js';

interface DecodedPage {
  readonly origin: SnapshotOrigin;
  readonly contentType: string;
  readonly bytes: Uint8Array;
}

/** Why no page could be read from a file. */
interface Refusal {
  readonly cause: string;
}

const TOO_LARGE = { cause: `MHTML is larger than the limit of ${MAX_MHTML >> 20} MiB` };

/** The file as text, or `undefined` if it is too large. A stream is always read to its end, to learn its size. */
async function readWhole(window: Window): Promise<string | undefined> {
  if (window.size > MAX_MHTML && window.size !== Infinity) return undefined;
  let file = '';
  for await (const piece of window.pieces(0, Infinity)) {
    if (file.length <= MAX_MHTML) file += window.runtime.toText(piece);
  }
  return file.length <= MAX_MHTML ? file : undefined;
}

async function readPage(window: Window): Promise<DecodedPage | Refusal> {
  const file = await readWhole(window);
  if (file === undefined) return TOO_LARGE;
  try {
    const { url, date, page } = parseMhtml(file);
    if (url === undefined) return { cause: 'MHTML has no Content-Location that tells the URL of its page' };
    const origin = originOf(url, date, window.source.modified);
    if (!origin) return { cause: `MHTML has no usable Date: ${JSON.stringify(date?.slice(0, 40) ?? '')}` };
    return { origin, contentType: page.contentType, bytes: decodePart(page) };
  } catch (error) {
    if (error instanceof SurtkitError) return { cause: error.reason };
    throw error;
  }
}

async function titleOfPage({ bytes, contentType }: DecodedPage): Promise<string | undefined> {
  const { encodingOf } = await loadLate(import('../http/charset.js'));
  const head = bytes.subarray(0, MAX_HTML_HEAD);
  return readTitle(asPieces(head), encodingOf(head, contentType));
}

function recordOf({ origin, contentType, bytes }: DecodedPage, { size }: Window): ParsedRecord {
  const record = recordOfPage(origin, contentType, bytes.length);
  record.isMhtml = true;
  record.length = size;
  return record;
}

/** Reads an MHTML file as one record. The payload is the decoded page, and the stored bytes are the whole file. */
export class MhtmlFraming extends SavedPageFraming {
  /** MHTML counts as compressed, since the record's bytes differ from the stored bytes. */
  readonly isCompressed = true;
  #reading: Promise<DecodedPage | Refusal> | undefined;

  #page(): Promise<DecodedPage | Refusal> {
    this.#reading ??= readPage(this.window);
    return this.#reading;
  }

  async read(offset: number, needsOf: NeedsOf): Promise<Span> {
    const page = offset === 0 ? await this.#page() : { cause: 'not the start of a saved page' };
    if ('cause' in page) return { cause: page.cause, searchFrom: this.window.size, isEndCertain: true };
    const record = recordOf(page, this.window);
    const needs = needsOf(record);
    if (needs.body >= page.bytes.length) record.body = page.bytes;
    if (needs.sha1) {
      const hasher = this.window.runtime.createHasher('sha1');
      hasher.update(page.bytes);
      record.sha1 = hasher.digest();
      record.title = await titleOfPage(page);
    }
    return this.spanOf(record);
  }

  async peek(offset: number): Promise<ParsedRecord | undefined> {
    if (offset !== 0) return undefined;
    const page = await this.#page();
    return 'cause' in page ? undefined : recordOf(page, this.window);
  }

  async *stream(): AsyncGenerator<Uint8Array, number> {
    const page = await this.#page();
    if ('cause' in page) throw new SurtkitError('damaged', page.cause, { file: this.window.source.name, offset: 0 });
    yield page.bytes;
    return this.window.size;
  }
}
