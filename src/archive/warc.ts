import type { ByteString } from '../core/byte-string.js';
import { HeaderBlock } from '../http/header-block.js';
import { NO_RECORD, ParsedRecord, type HeaderResult } from './parsed-record.js';

export const WARC_MAGIC = 'WARC/';

const VERSION_LINE = /WARC\/\d+\.\d+[ \t\r]*\n/y;
const ANY_VERSION_LINE = /* @__PURE__ */ new RegExp(VERSION_LINE, 'g');
const LONGEST_VERSION_LINE = 16;

/** Reads the WARC headers that begin at `start`. Any text before that is blank lines. */
export function parseWarcHeaders(text: ByteString, start: number): HeaderResult {
  VERSION_LINE.lastIndex = start;
  if (!VERSION_LINE.test(text)) {
    const isCut = text.length - start < LONGEST_VERSION_LINE && !text.includes('\n', start);
    return isCut ? 'incomplete' : NO_RECORD;
  }
  const headers = new HeaderBlock(text, start);
  // Give up on unfinished headers with several version lines, since parsing on from each would take quadratic time.
  if (headers.end === -1) return text.match(ANY_VERSION_LINE)!.length > 3 ? NO_RECORD : 'incomplete';
  const length = headers.raw('content-length') ?? '';
  const type = headers.raw('warc-type');
  const hasLength = /^\d{1,15}$/.test(length);
  if (!hasLength && type === undefined) return NO_RECORD;
  // A missing length is taken as 0, and is later mended like any other wrong length.
  return new ParsedRecord('warc', headers, type?.toLowerCase() ?? '', headers.end, hasLength ? Number(length) : 0);
}

/** Whether a record was cut within its headers, so that the next record's headers were parsed as part of them. */
export function runsIntoNextRecord({ headers: { text } }: ParsedRecord): boolean {
  for (let at = text.indexOf(WARC_MAGIC, 1); at !== -1; at = text.indexOf(WARC_MAGIC, at + 1)) {
    VERSION_LINE.lastIndex = at;
    if (!VERSION_LINE.test(text)) continue;
    const rest = text.slice(at);
    return [/\nwarc-type:/i, /\nwarc-date:/i, /\nwarc-(?:target-uri|type: *warcinfo)/i].every((field) =>
      field.test(rest),
    );
  }
  return false;
}
