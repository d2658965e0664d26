import type { UrlParts } from '../parts.js';
import { lowercaseText } from '../unicode.js';
import { parseWhatwg } from './whatwg.js';

/** Parses as warcio.js does: it accepts only lower-case `http:` and `https:`, and strips `www.` before parsing. */
export function parseWarcio(url: string): UrlParts | string {
  if (!url.startsWith('http:') && !url.startsWith('https:')) return url;
  const bare = url.replace(/^(https?:\/\/)www\d*\./, '$1');
  return parseWhatwg(lowercaseText(bare)) ?? bare;
}
