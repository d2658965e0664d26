import type { ByteString } from '../core/byte-string.js';
import { Head } from '../http/header-block.js';
import { ArchiveRecord } from './parsed-record.js';
import { NO_RECORD, type HeadResult } from './warc.js';
import type { Window } from '../core/window.js';

const SCHEME = /[a-z][\w+.-]{0,31}(?::|$)/iy;

/** A line that was cut after its URL, and goes on with the whole line of the next record. */
const RUNS_INTO_NEXT_LINE = /^\S+ (?:[\d. ]*|[\d.]+ \d+ .{0,300}?)(?:https?|ftp|dns):\S* [\d.]{7,15} \d{12,14} /;
const URL_START = '(?:https?|ftp|dns|filedesc):';
/** What precedes a URL that is an argument or a path segment of another. */
const IN_ANOTHER_URL = String.raw`[?&;][\w.%-]{0,40}=|/[\w.%-]{1,40}/`;
/** A URL at the start of a line, or one that follows a cut and leads to an address and a date. */
const LINE_START = new RegExp(
  String.raw`(?<=\n)${URL_START}|(?=${URL_START})(?<!${IN_ANOTHER_URL})` +
    String.raw`(?:(?![^=/]https?://)\S){1,2048} [\d.]{7,15} \d{12,14} `,
  'g',
);
const [SEARCH_PIECE, SEARCH_OVERLAP] = [16 << 10, 2100];

const isAddress = (word: string): boolean => /^\d{1,3}(?:\.\d{1,3}){3}$/.test(word);
const isDate = (word: string | undefined): boolean => word !== undefined && /^(?:19|20)\d{6}/.test(word);

/** The positions of the address and the date. URLs and media types hold spaces, so these two are the only anchor. */
function findAddressAndDate(words: readonly string[]): [number, number] | undefined {
  const at = words.findIndex(
    (word, i) => i > 0 && isAddress(word) && (isDate(words[i + 1]) || (i > 1 && isDate(words[i - 1]))),
  );
  if (at !== -1) return [at, isDate(words[at + 1]) ? at + 1 : at - 1];
  // With one of the two spoilt, only a line of the regular width is believed.
  const isRegular = (words.length === 5 || words.length === 10) && /^\d+$/.test(words[words.length - 1]);
  return isRegular && (isAddress(words[1]) || isDate(words[2])) ? [1, 2] : undefined;
}

/** Reads the line `URL IP DATE MIME … LENGTH` of ARC version 1 or 2 that begins at `start`. */
export function parseArcHead(text: ByteString, start: number): HeadResult {
  SCHEME.lastIndex = start;
  if (!SCHEME.test(text)) return NO_RECORD;
  const end = text.indexOf('\n', start);
  if (end === -1) return 'incomplete';
  const words = text.slice(start, end).trimEnd().split(' ');
  const anchor = findAddressAndDate(words);
  if (!anchor || Math.max(...anchor) >= words.length - 1) return NO_RECORD;

  const [address, date] = anchor;
  const url = words.slice(0, Math.min(address, date)).join(' ');
  if (RUNS_INTO_NEXT_LINE.test(words.join(' '))) return NO_RECORD;
  const length = words[words.length - 1];
  const type = url.startsWith('filedesc:') ? 'warcinfo' : 'response';
  const mime = words.slice(Math.max(address, date) + 1, -1)[0] ?? '';
  const head = new Head(
    `ARC\nWARC-Type: ${type}\nWARC-Target-URI: ${url}\nWARC-Date: ${words[date]}\n` +
      `WARC-IP-Address: ${words[address]}\nContent-Type: ${mime}\nContent-Length: ${length}\n`,
  );
  return new ArchiveRecord('arc', head, type, end + 1, /^\d{1,15}$/.test(length) ? Number(length) : 0);
}

/** The first offset from `from` and before `limit` where a record's line might start. Otherwise `limit`, or the size. */
export async function findArcLine(window: Window, from: number, limit: number): Promise<number> {
  if (from === 0) return 0;
  for (let at = Math.max(from, window.earliest + 1); at < Math.min(limit, window.size); at += SEARCH_PIECE) {
    const text = (await window.view(at - 1, SEARCH_PIECE + SEARCH_OVERLAP)).toString('latin1');
    LINE_START.lastIndex = 1;
    const found = LINE_START.exec(text)?.index;
    if (found !== undefined && found <= SEARCH_PIECE) return Math.min(limit, at - 1 + found);
  }
  return Math.min(limit, window.size);
}
