import { decodeHTMLAttribute, decodeHTMLStrict } from 'entities/decode';
import { encodeUtf8 } from '../../../core/byte-string.js';
import { escaper } from '../../../url/percent.js';

/** How a URL is written: as an attribute of HTML, as the destination of a Markdown link, in a cell of a CSV, or with no escapes. */
export type LinkSyntax = 'attribute' | 'destination' | 'cell' | 'bare';

/** The place of a possible link in a document's text. */
export interface LinkSpan {
  readonly start: number;
  readonly end: number;
  readonly syntax: LinkSyntax;
  /** The timestamp at which it was bookmarked. */
  readonly addedAt?: string;
}

/** Hides a text from a parser, while all else keeps its place. */
export const blanked = (text: string): string => text.replace(/[^\r\n]/g, ' ');

const MARKDOWN_ESCAPE = /\\([!-/:-@[-`{-~])|&#?\w+;/g;

/** The URL that some source text stands for. */
export function unescapeUrl(written: string, syntax: LinkSyntax): string {
  if (syntax === 'bare' || syntax === 'cell') return written;
  if (syntax === 'destination') {
    return written.replace(MARKDOWN_ESCAPE, (whole, escaped?: string) => escaped ?? decodeHTMLStrict(whole));
  }
  // Browsers ignore these characters in a URL.
  return decodeHTMLAttribute(written)
    .replace(/[\t\r\n]/g, '')
    .trim();
}

/** The result is ASCII, which is the same in every encoding, and has nothing that ends a link or a table cell. */
const escapeDelimiters = escaper(/[\0- "<>\\`|\x7f-\xff]/);
const escapePunctuation = escaper(/[()!*,.:;?_~']/);

function hasBalancedParentheses(url: string): boolean {
  let depth = 0;
  for (const [parenthesis] of url.matchAll(/[()]/g)) {
    depth += parenthesis === '(' ? 1 : -1;
    if (depth < 0) return false;
  }
  return depth === 0;
}

/** The source text that stands for a URL. */
export function escapeUrl(url: string, syntax: LinkSyntax): string {
  const ascii = escapeDelimiters(encodeUtf8(url));
  if (syntax === 'attribute') return ascii.replaceAll('&', '&amp;').replaceAll("'", '&#39;');
  if (syntax === 'cell') return ascii.replace(/[,;]/g, escapePunctuation);
  const closed = hasBalancedParentheses(ascii) ? ascii : ascii.replace(/[()]/g, escapePunctuation);
  if (syntax === 'destination') return closed.replace(/&(?=#?\w+;)/g, '\\&');
  // Punctuation at the end of a bare URL would be taken for that of the sentence.
  return closed.replace(/[!*,.:;?_~']$/, escapePunctuation);
}
