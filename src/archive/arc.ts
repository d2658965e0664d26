import type { ByteString } from '../url/byte-string.js';
import { Head } from './head.js';
import { ArchiveRecord } from './record.js';
import { NO_RECORD, type HeadResult } from './warc.js';

const SCHEME = /[a-z][\w+.-]{0,31}(?::|$)/iy;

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
  const length = words[words.length - 1];
  const type = url.startsWith('filedesc:') ? 'warcinfo' : 'response';
  const mime = words.slice(Math.max(address, date) + 1, -1)[0] ?? '';
  const head = new Head(
    `ARC\nWARC-Type: ${type}\nWARC-Target-URI: ${url}\nWARC-Date: ${words[date]}\n` +
      `WARC-IP-Address: ${words[address]}\nContent-Type: ${mime}\nContent-Length: ${length}\n`,
  );
  return new ArchiveRecord('arc', head, type, end + 1, /^\d{1,15}$/.test(length) ? Number(length) : 0);
}
