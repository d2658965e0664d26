import type { ByteString } from '../core/byte-string.js';
import type { Window } from '../core/window.js';
import { HeaderBlock } from '../http/header-block.js';
import { NO_RECORD, ParsedRecord, type HeaderResult } from './parsed-record.js';

const SCHEME = /[a-z][\w+.-]{0,31}(?::|$)/iy;

/** Matches a header line that was cut after its URL and is directly followed by the next record's header line. */
const RUNS_INTO_NEXT_LINE = /^\S+ (?:[\d. ]*|[\d.]+ \d+ .{0,300}?)(?:https?|ftp|dns):\S* [\d.]{7,15} \d{12,14} /;
const URL_START = '(?:https?|ftp|dns|filedesc):';
/** Matches the text before a URL that is a query argument or a path segment of another URL. */
const IN_ANOTHER_URL = String.raw`[?&;][\w.%-]{0,40}=|/[\w.%-]{1,40}/`;
/** Matches the URL that starts a header line: after a line feed, or in mid-line if an IP address and a date follow. */
const LINE_START = /* @__PURE__ */ new RegExp(
  String.raw`(?<=\n)${URL_START}|(?=${URL_START})(?<!${IN_ANOTHER_URL})` +
    String.raw`(?:(?![^=/]https?://)\S){1,2048} [\d.]{7,15} \d{12,14} `,
  'g',
);
const SEARCH_PIECE = 16 << 10;
/** The searched pieces of the file overlap by the longest text that {@link LINE_START} can match. */
const SEARCH_OVERLAP = 2100;

const isAddress = (word: string): boolean => /^\d{1,3}(?:\.\d{1,3}){3}$/.test(word);
const isDate = (word: string | undefined): boolean => word !== undefined && /^(?:19|20)\d{6}/.test(word);

/** Finds the IP address and the date by their form, since spaces in a URL or media type shift their positions. */
function findAddressAndDate(words: readonly string[]): { address: number; date: number } | undefined {
  for (let at = 1; at < words.length; at++) {
    if (!isAddress(words[at])) continue;
    if (isDate(words[at + 1])) return { address: at, date: at + 1 };
    if (at > 1 && isDate(words[at - 1])) return { address: at, date: at - 1 };
  }
  // If the address or the date is corrupt, the line is accepted only if it has the regular number of words.
  const isRegular = (words.length === 5 || words.length === 10) && /^\d+$/.test(words[words.length - 1]);
  return isRegular && (isAddress(words[1]) || isDate(words[2])) ? { address: 1, date: 2 } : undefined;
}

/** Reads the header line `URL IP DATE MIME … LENGTH` of ARC version 1 or 2 that begins at `start`. */
export function parseArcHeader(text: ByteString, start: number): HeaderResult {
  SCHEME.lastIndex = start;
  if (!SCHEME.test(text)) return NO_RECORD;
  const end = text.indexOf('\n', start);
  if (end === -1) return 'incomplete';
  const line = text.slice(start, end).trimEnd();
  const words = line.split(' ');
  const anchor = findAddressAndDate(words);
  if (!anchor) return NO_RECORD;
  const { address, date } = anchor;
  const afterAnchor = words.slice(Math.max(address, date) + 1);
  if (afterAnchor.length === 0 || RUNS_INTO_NEXT_LINE.test(line)) return NO_RECORD;

  const url = words.slice(0, Math.min(address, date)).join(' ');
  const length = afterAnchor.pop()!;
  const type = url.startsWith('filedesc:') ? 'warcinfo' : 'response';
  const headers = new HeaderBlock(
    `ARC\nWARC-Type: ${type}\nWARC-Target-URI: ${url}\nWARC-Date: ${words[date]}\n` +
      `WARC-IP-Address: ${words[address]}\nContent-Type: ${afterAnchor[0] ?? ''}\nContent-Length: ${length}\n`,
  );
  return new ParsedRecord('arc', headers, type, end + 1, /^\d{1,15}$/.test(length) ? Number(length) : 0);
}

/** Finds the first offset in `[from, limit)` where a header line might start, or else `limit` or the file size. */
export async function findArcHeader(window: Window, from: number, limit: number): Promise<number> {
  if (from === 0) return 0;
  for (let at = Math.max(from, window.earliest + 1); at < Math.min(limit, window.size); at += SEARCH_PIECE) {
    const text = await window.text(at - 1, SEARCH_PIECE + SEARCH_OVERLAP);
    LINE_START.lastIndex = 1;
    const found = LINE_START.exec(text)?.index;
    if (found !== undefined && found <= SEARCH_PIECE) return Math.min(limit, at - 1 + found);
  }
  return Math.min(limit, window.size);
}
