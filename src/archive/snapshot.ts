import { encodeUtf8 } from '../core/byte-string.js';
import { loadLate } from '../core/late-import.js';
import { parseDate, startOfPeriod, toDate, toTimestamp } from '../core/timestamp.js';
import type { Window } from '../core/window.js';
import { HeaderBlock } from '../http/header-block.js';
import { escapeBlanks } from '../url/percent.js';
import type { Framing, Span } from './framing.js';
import { ParsedRecord } from './parsed-record.js';
import { headersOnly, type NeedsOf } from './record-parser.js';

const PIECE = 64 << 10;
/** Inlined styles and fonts can stand before the tags that matter. */
const MAX_HTML_HEAD = 16 << 20;
const HTML_START = /^(?:\xef\xbb\xbf)?\s*<[!?a-z]/i;
const NO_DATE = "saved page without a date, which is given its file's time";

/** Where and when a page was saved. */
export interface SnapshotOrigin {
  readonly url: string;
  readonly timestamp: string;
  readonly hasFileDate: boolean;
}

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

/** The origin of a saved page, or `undefined` for any other file. */
export async function readSnapshotOrigin(window: Window): Promise<SnapshotOrigin | undefined> {
  if (!HTML_START.test(await window.text(0, 1024))) return undefined;
  const { url, date, mayLackDate } = await readOriginNotes(window);
  const { modified } = window.source;
  const hasFileDate = date === undefined && mayLackDate === true && modified !== undefined;
  const digits = hasFileDate ? toTimestamp(new Date(modified)) : parseDate(date?.trim() ?? '');
  if (!url?.trim() || !digits) return undefined;
  return { url: escapeBlanks(url.trim()), timestamp: startOfPeriod(digits), hasFileDate };
}

/** A saved page is one record, whose payload is the whole file. */
export class SnapshotFraming implements Framing {
  readonly isCompressed = false;
  readonly longestNestedRun = 0;

  constructor(
    readonly window: Window,
    private readonly origin: SnapshotOrigin | undefined,
  ) {}

  async read(offset: number, needsOf: NeedsOf): Promise<Span> {
    const { window } = this;
    const record = await this.peek(offset);
    if (!record) return { cause: 'not the start of a saved page', searchFrom: offset + 1 };
    // A stream shows its size only when it is read to the end.
    if (needsOf(record).sha1 || window.size === Infinity) {
      const hasher = window.runtime.createHasher('sha1');
      for await (const piece of window.pieces(0, Infinity)) hasher.update(piece);
      record.sha1 = hasher.digest();
    }
    record.blockLength = window.size;
    record.length = window.size;
    return { record, next: window.size, quirk: record.hasFileDate ? NO_DATE : undefined };
  }

  check(offset: number): Promise<Span> {
    return this.read(offset, headersOnly);
  }

  async peek(offset: number): Promise<ParsedRecord | undefined> {
    if (offset !== 0 || !this.origin) return undefined;
    const { url, timestamp, hasFileDate } = this.origin;
    const date = `${toDate(timestamp).toISOString().slice(0, 19)}Z`;
    const text = `HTML\nWARC-Type: resource\nWARC-Target-URI: ${encodeUtf8(url)}\nWARC-Date: ${date}\nContent-Type: text/html\n`;
    const record = new ParsedRecord('snapshot', new HeaderBlock(text), 'resource', 0, this.window.size);
    record.payloadStart = 0;
    record.hasFileDate = hasFileDate;
    return record;
  }

  async *stream(): AsyncGenerator<Uint8Array, number> {
    yield* this.window.pieces(0, Infinity);
    return this.window.size;
  }

  async findCandidate(_from: number, limit: number): Promise<number> {
    return Math.min(limit, this.window.size);
  }

  reachOf(): number {
    return this.window.size;
  }

  async endsBefore(): Promise<boolean> {
    return false;
  }
}
