// What all kinds of saved page have in common.
import { encodeUtf8 } from '../core/byte-string.js';
import type { Pieces } from '../core/bytes.js';
import { loadLate } from '../core/late-import.js';
import { parseDate, startOfPeriod, toDate, toTimestamp } from '../core/timestamp.js';
import type { Window } from '../core/window.js';
import { HeaderBlock } from '../http/header-block.js';
import { escapeBlanks } from '../url/percent.js';
import type { Framing, Span } from './framing.js';
import { ParsedRecord } from './parsed-record.js';
import { headersOnly, type NeedsOf } from './record-parser.js';

/** How much of a page is searched for its origin and title. Inlined styles and fonts can come before those tags. */
export const MAX_HTML_HEAD = 16 << 20;
const MAX_TITLE = 1000;
const NO_DATE = "saved page without a date, which is given its file's time";
/** Elements that show that the head has ended. `body` alone is not enough, since SingleFile leaves that tag out. */
const BODY_ELEMENTS = new Set(['body', 'div', 'p', 'h1', 'table', 'svg']);

/** Where and when a page was saved. */
export interface SnapshotOrigin {
  readonly url: string;
  readonly timestamp: string;
  readonly hasFileDate: boolean;
}

/** The origin that a page states, if it is usable. A page without a date gets `fileTime`, if that is given. */
export function originOf(url = '', date?: string, fileTime?: number): SnapshotOrigin | undefined {
  const hasFileDate = date === undefined && fileTime !== undefined;
  const digits = hasFileDate ? toTimestamp(new Date(fileTime)) : parseDate(date?.trim() ?? '');
  if (url.trim() === '' || !digits) return undefined;
  return { url: escapeBlanks(url.trim()), timestamp: startOfPeriod(digits), hasFileDate };
}

export function recordOfPage(origin: SnapshotOrigin, contentType: string, size: number): ParsedRecord {
  const lines = [
    'HTML',
    'WARC-Type: resource',
    `WARC-Target-URI: ${origin.url}`,
    `WARC-Date: ${toDate(origin.timestamp).toISOString().slice(0, 19)}Z`,
    `Content-Type: ${contentType}`,
  ];
  const record = new ParsedRecord(
    'snapshot',
    new HeaderBlock(encodeUtf8(`${lines.join('\n')}\n`)),
    'resource',
    0,
    size,
  );
  record.payloadStart = 0;
  record.hasFileDate = origin.hasFileDate;
  return record;
}

/** The title in a page's head, if it has one. Reading stops after the title. */
export async function readTitle(page: Pieces, encoding: string): Promise<string | undefined> {
  const { Parser } = await loadLate(import('htmlparser2'));
  const { TextDecoder } = await loadLate(import('@exodus/bytes/encoding.js'));
  let title = '';
  let place = 'head' as 'head' | 'title' | 'past';
  const parser = new Parser({
    onopentagname(name) {
      if (place === 'head' && name === 'title') place = 'title';
      else if (BODY_ELEMENTS.has(name)) place = 'past';
    },
    ontext(text) {
      if (place === 'title') title += text;
    },
    onclosetag() {
      if (place === 'title') place = 'past';
    },
  });
  // TextDecoder rejects `replacement`, the name that the Encoding Standard gives to all unsafe encodings.
  const decoder = new TextDecoder(encoding === 'replacement' ? 'utf-8' : encoding);
  for await (const piece of page) {
    parser.write(decoder.decode(piece, { stream: true }));
    if (place === 'past') break;
  }
  return title.replace(/\s+/g, ' ').trim().slice(0, MAX_TITLE).toWellFormed() || undefined;
}

/** A saved page is one record, which takes up its whole file. */
export abstract class SavedPageFraming implements Framing {
  abstract readonly isCompressed: boolean;
  readonly longestNestedRun = 0;

  constructor(readonly window: Window) {}

  abstract read(offset: number, needsOf: NeedsOf): Promise<Span>;
  abstract peek(offset: number): Promise<ParsedRecord | undefined>;
  abstract stream(): AsyncGenerator<Uint8Array, number>;

  /** Call this once the size of the file is known. */
  protected spanOf(record: ParsedRecord): Span {
    record.length = this.window.size;
    return { record, next: this.window.size, quirk: record.hasFileDate ? NO_DATE : undefined };
  }

  check(offset: number): Promise<Span> {
    return this.read(offset, headersOnly);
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
