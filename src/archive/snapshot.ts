import { loadLate } from '../core/late-import.js';
import type { Window } from '../core/window.js';
import type { Framing, Span } from './framing.js';
import { MhtmlFraming } from './mhtml-framing.js';
import { MAX_MHTML_HEAD, mhtmlHeadersOf } from './mhtml.js';
import type { ParsedRecord } from './parsed-record.js';
import type { NeedsOf } from './record-parser.js';
import { MAX_HTML_HEAD, originOf, readTitle, recordOfPage, SavedPageFraming } from './saved-page.js';
import type { SnapshotOrigin } from './saved-page.js';

const PIECE = 64 << 10;
const HTML_START = /^(?:\xef\xbb\xbf)?\s*<[!?a-z]/i;
const HEADER_START = /^(?:\xef\xbb\xbf)?(?!filedesc:)[\w-]+:/;

/** What a page's head says of its origin. */
interface OriginNotes {
  url?: string;
  date?: string;
  /** SingleFile has an option to leave the date out. */
  mayLackDate?: boolean;
}

function readComment(text: string): OriginNotes | undefined {
  const url = /^[ \t]*url: (.*)/m.exec(text)?.[1];
  const date = /^[ \t]*saved date: (.*)/m.exec(text)?.[1];
  if (url === undefined) return undefined;
  if (date !== undefined) return { url, date };
  return text.includes('SingleFile') ? { url, mayLackDate: true } : undefined;
}

/** SingleFile notes the origin in a comment, and freeze-dry in a `link` and a `meta` element. */
async function readOriginNotes(window: Window): Promise<OriginNotes> {
  const { Parser } = await loadLate(import('htmlparser2'));
  const notes: OriginNotes = {};
  let isInBody = false as boolean;
  const parser = new Parser({
    onopentag(name, { rel, href, content, 'http-equiv': header }) {
      if (name === 'body') isInBody = true;
      if (isInBody) return;
      if (name === 'link' && /(?:^|\s)original(?:\s|$)/i.test(rel)) notes.url ??= href;
      if (name === 'meta' && /^memento-datetime$/i.test(header)) notes.date ??= content;
    },
    oncomment(text) {
      if (!isInBody && notes.url === undefined) Object.assign(notes, readComment(text));
    },
  });
  const decoder = new TextDecoder();
  for (let at = 0; at < Math.min(window.size, MAX_HTML_HEAD) && !isInBody; at += PIECE) {
    parser.write(decoder.decode(await window.view(at, PIECE), { stream: true }));
    if (notes.url && (notes.date ?? notes.mayLackDate)) break;
  }
  return notes;
}

/** The origin of a page that is saved as HTML, or `undefined` for any other file. */
async function readSnapshotOrigin(window: Window): Promise<SnapshotOrigin | undefined> {
  if (!HTML_START.test(await window.text(0, 1024))) return undefined;
  const { url, date, mayLackDate } = await readOriginNotes(window);
  return originOf(url, date, mayLackDate ? window.source.modified : undefined);
}

/** The payload of a page that is saved as HTML is the whole file. */
class HtmlFraming extends SavedPageFraming {
  readonly isCompressed = false;

  constructor(
    window: Window,
    private readonly origin: SnapshotOrigin | undefined,
  ) {
    super(window);
  }

  async read(offset: number, needsOf: NeedsOf): Promise<Span> {
    const { window } = this;
    const record = await this.peek(offset);
    if (!record) return { cause: 'not the start of a saved page', searchFrom: offset + 1 };
    const { sha1 } = needsOf(record);
    // SingleFile and freeze-dry always write UTF-8.
    if (sha1) record.title = await readTitle(window.pieces(0, MAX_HTML_HEAD), 'utf-8');
    // A stream shows its size only when it is read to the end.
    if (sha1 || window.size === Infinity) {
      const hasher = window.runtime.createHasher('sha1');
      for await (const piece of window.pieces(0, Infinity)) hasher.update(piece);
      record.sha1 = hasher.digest();
    }
    record.blockLength = window.size;
    return this.spanOf(record);
  }

  async peek(offset: number): Promise<ParsedRecord | undefined> {
    return offset === 0 && this.origin ? recordOfPage(this.origin, 'text/html', this.window.size) : undefined;
  }

  async *stream(): AsyncGenerator<Uint8Array, number> {
    yield* this.window.pieces(0, Infinity);
    return this.window.size;
  }
}

async function isMhtml(window: Window): Promise<boolean> {
  // Checking the first bytes rules out other kinds of archive without fetching more of them.
  if (!HEADER_START.test(await window.text(0, 64))) return false;
  return mhtmlHeadersOf(await window.text(0, MAX_MHTML_HEAD)) !== undefined;
}

export async function isSavedPage(window: Window): Promise<boolean> {
  return (await isMhtml(window)) || (await readSnapshotOrigin(window)) !== undefined;
}

export async function openSavedPage(window: Window): Promise<Framing> {
  return (await isMhtml(window)) ? new MhtmlFraming(window) : new HtmlFraming(window, await readSnapshotOrigin(window));
}
