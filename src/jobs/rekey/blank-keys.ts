import { IndexLine, type LineOrigin } from '../../cdx/line.js';
import { encodeUtf8, type ByteString } from '../../core/byte-string.js';
import type { SurtOptions } from '../../url/keys.js';
import { escapeBlanks } from '../../url/percent.js';
import { spellings } from '../../url/spellings.js';
import { surt } from '../../url/surt.js';
import { LineKey } from './line-keys.js';

const TIMESTAMP_COLUMN = / \d{14,17} /;

/**
 * Gives a new key to a line that is malformed only because its key holds blanks. Some dialect must make that key from
 * the line's URL, since a truncated line that runs into the next one looks much the same.
 */
export function mendBlankKey(text: ByteString, origin: LineOrigin, options: SurtOptions): IndexLine | undefined {
  const keyEnd = text.search(TIMESTAMP_COLUMN);
  if (keyEnd === -1) return undefined;
  const rest = text.slice(keyEnd);
  const escaped = IndexLine.parse(escapeBlanks(text.slice(0, keyEnd)) + rest, origin);
  if (!escaped) return undefined;
  const lineKey = new LineKey(escaped);
  for (const spelling of spellings) {
    const url = lineKey.keyedUrl(spelling);
    if (url) return IndexLine.parse(encodeUtf8(surt(url, { dialect: options.dialect })) + rest, origin);
  }
  return undefined;
}
