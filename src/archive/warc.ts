import type { ByteString } from '../core/byte-string.js';
import { CONTENT_LENGTH, Head, headerName } from '../http/header-block.js';
import { ArchiveRecord } from './parsed-record.js';

export const WARC_TYPE = headerName('WARC-Type');
export const WARC_MAGIC = 'WARC/';

const VERSION_LINE = /WARC\/\d+\.\d+[ \t\r]*\n/y;
const ANY_VERSION_LINE = new RegExp(VERSION_LINE, 'g');

/** A record's head, or that more bytes are needed to tell, or why it is none. */
export type HeadResult = ArchiveRecord | 'incomplete' | { readonly cause: string };

export const NO_RECORD = { cause: 'not the start of a record' };

/** Reads the head that begins at `start`, after any blank lines that `text` opens with. */
export function parseWarcHead(text: ByteString, start: number): HeadResult {
  VERSION_LINE.lastIndex = start;
  if (!VERSION_LINE.test(text))
    return text.length - start < 16 && !text.includes('\n', start) ? 'incomplete' : NO_RECORD;
  const head = new Head(text, start);
  // Reading on from each of many false starts would take quadratic time.
  if (head.end === -1) return text.match(ANY_VERSION_LINE)!.length > 3 ? NO_RECORD : 'incomplete';
  const length = head.raw(CONTENT_LENGTH) ?? '';
  const type = head.raw(WARC_TYPE);
  const hasLength = /^\d{1,15}$/.test(length);
  if (!hasLength && type === undefined) return NO_RECORD;
  // A length that is missing is as wrong as any other, and is put right in the same way.
  return new ArchiveRecord('warc', head, type?.toLowerCase() ?? '', head.end, hasLength ? Number(length) : 0);
}

/** Whether a head was cut short and runs on into the whole head of the next record. */
export function runsIntoNextHead({ head: { text } }: ArchiveRecord): boolean {
  for (let at = text.indexOf(WARC_MAGIC, 1); at !== -1; at = text.indexOf(WARC_MAGIC, at + 1)) {
    VERSION_LINE.lastIndex = at;
    if (!VERSION_LINE.test(text)) continue;
    const rest = text.slice(at);
    return (
      /\nwarc-type:/i.test(rest) && /\nwarc-date:/i.test(rest) && /\nwarc-(?:target-uri|type: *warcinfo)/i.test(rest)
    );
  }
  return false;
}
