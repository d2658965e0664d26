import { parseDate, startOfPeriod, toDate } from '../core/timestamp.js';
import { encodeUtf8 } from '../core/byte-string.js';
import { escapeBlanks } from '../url/percent.js';
import type { Framing, Reading } from './framing.js';
import { Head } from '../http/header-block.js';
import type { NeedsOf } from './record-parser.js';
import { ArchiveRecord } from './parsed-record.js';
import type { Window } from '../core/window.js';

const PIECE = 64 << 10;
/** Inlined styles and fonts can stand before the tags that matter. */
const MAX_HTML_HEAD = 16 << 20;

/** Where and when an HTML page was saved, as freeze-dry or SingleFile notes it, in the form of a WARC head. */
export async function readSnapshotHead(window: Window): Promise<Head | undefined> {
  if (!/^\ufeff?\s*<[!?a-z]/i.test((await window.view(0, 1024)).toString())) return undefined;
  const { Parser } = await import('htmlparser2');
  let url: string | undefined;
  let date: string | undefined;
  let isInBody = false;
  const parser = new Parser({
    onopentag(name, { rel, href, content, 'http-equiv': header }) {
      if ((isInBody ||= name === 'body')) return;
      if (name === 'link' && /(?:^|\s)original(?:\s|$)/i.test(rel)) url ??= href;
      if (name === 'meta' && /^memento-datetime$/i.test(header)) date ??= content;
    },
    oncomment(text) {
      const [savedUrl, savedDate] = [/^[ \t]*url: (.*)/m, /^[ \t]*saved date: (.*)/m].map((line) => line.exec(text));
      if (savedUrl && savedDate && !isInBody && url === undefined) [url, date] = [savedUrl[1], savedDate[1]];
    },
  });
  const decoder = new TextDecoder();
  for (let at = 0; at < Math.min(window.size, MAX_HTML_HEAD) && !isInBody && !(url && date); at += PIECE) {
    parser.write(decoder.decode(await window.view(at, PIECE), { stream: true }));
  }
  const digits = date && parseDate(date.trim());
  if (!url?.trim() || !digits) return undefined;
  return new Head(
    `HTML\nWARC-Type: resource\nWARC-Target-URI: ${encodeUtf8(escapeBlanks(url.trim()))}\n` +
      `WARC-Date: ${toDate(startOfPeriod(digits)).toISOString().slice(0, 19)}Z\nContent-Type: text/html\n`,
  );
}

/** A saved page: one record, whose payload is the whole file. */
export class SnapshotFraming implements Framing {
  readonly longestNestedRun = 0;

  constructor(
    readonly window: Window,
    private readonly head: Head | undefined,
  ) {}

  async read(offset: number, needsOf: NeedsOf): Promise<Reading> {
    const { window } = this;
    const record = await this.peek(offset);
    if (!record) return { cause: 'not the start of a saved page', searchFrom: offset + 1 };
    // A stream shows its size only when it is read to the end.
    if (needsOf(record).sha1 || window.size === Infinity) {
      const hash = process.getBuiltinModule('node:crypto').createHash('sha1');
      for (let at = 0; at < window.size; at += PIECE) hash.update(await window.view(at, PIECE));
      record.sha1 = hash.digest();
    }
    record.length = window.size;
    return { record, next: window.size };
  }

  async peek(offset: number): Promise<ArchiveRecord | undefined> {
    return offset === 0 && this.head
      ? new ArchiveRecord('snapshot', this.head, 'resource', 0, this.window.size)
      : undefined;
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
