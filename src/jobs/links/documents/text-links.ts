// Finds URLs that no markup delimits.
import { LinkifyIt } from 'linkify-it';
import type { LinkSpan } from './written-link.js';

const linkify = new LinkifyIt({ fuzzyLink: false, fuzzyEmail: false, urlAuth: true });
/** Matches what ends a URL though linkify would read on: a quotation mark, a footnote, or the end of a template's tag. */
const ENDING = /"|\[(?=\^)|'(?=-?[%>]\})/g;
/** Matches marks at which linkify would end a URL, though they are common within titles, as in `Michelson–Morley`. */
const JOINER = /(?<=[\p{L}\p{N}])[‐‑–’·・](?=[\p{L}\p{N}])/gu;
/** linkify wants no letter before a URL, but Chinese and Japanese have no blanks. */
const ADJOINING_LETTER = /[^\0-\x7f](?=https?:\/\/)/gi;
const DELIMITERS = ['\t', ';', ','];

/** The URLs of prose, without the punctuation of their sentences. `offset` is the place of the text in its document. */
export function textLinks(text: string, offset: number): LinkSpan[] {
  const plain = text.replace(ENDING, ' ').replace(ADJOINING_LETTER, ' ').replace(JOINER, "'");
  const matches = linkify.match(plain) ?? [];
  return matches.map(({ index, lastIndex }) => ({ start: offset + index, end: offset + lastIndex, syntax: 'bare' }));
}

function commonestDelimiter(table: string): string {
  const unquoted = table.slice(0, 65_536).replace(/"[^"]*"/g, '');
  const counts = DELIMITERS.map((delimiter) => unquoted.split(delimiter).length);
  return DELIMITERS[counts.indexOf(Math.max(...counts))];
}

/** The URLs in all cells of a CSV. A cell that holds nothing else is taken whole, whatever it ends with. */
export function tableLinks(table: string, offset: number): LinkSpan[] {
  const cells = new RegExp(`"[^"]*"|[^${commonestDelimiter(table)}\\r\\n]+`, 'g');
  const spans: LinkSpan[] = [];
  for (const { 0: cell, index } of table.matchAll(cells)) {
    if (!cell.includes('://')) continue;
    const start = offset + index;
    const whole = /^([\s"]*)(https?:\/\/[^\s"]+)[\s"]*$/i.exec(cell);
    if (whole) {
      const urlStart = start + whole[1].length;
      spans.push({ start: urlStart, end: urlStart + whole[2].length, syntax: 'cell' });
    } else {
      for (const span of textLinks(cell, start)) spans.push({ ...span, syntax: 'cell' });
    }
  }
  return spans;
}
