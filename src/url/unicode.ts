import { decodeUtf8, encodeUtf8, isAscii, isUtf8, lowercaseAscii, type ByteString } from '../core/byte-string.js';
import { CASED_IN_13 } from './unicode-tables.js';

/** Turns a table of code point ranges into the inside of a character class, for a pattern with the `u` flag. */
export const characterClass = (table: string): string => table.replace(/[0-9a-f]+/g, '\\u{$&}').replace(/\s/g, '');

/** Compiles a large pattern only when a URL first needs it. */
export function lazyPattern(source: () => string, flags: string): () => RegExp {
  let pattern: RegExp | undefined;
  return () => {
    pattern ??= new RegExp(source(), flags);
    return pattern;
  };
}

// ASCII and combining accents are matched too, since they decide whether a sigma is lowercased to its final form.
const knownLetters = lazyPattern(() => `[\\0-\\x7f\\u0300-\\u036f${characterClass(CASED_IN_13)}]{1,65536}`, 'gu');

/** Lowercases by Unicode 13 on any platform. Case pairs never change, so it is enough to leave newer letters alone. */
export function lowercaseText(text: string): string {
  return isAscii(text) ? text.toLowerCase() : text.replace(knownLetters(), (letters) => letters.toLowerCase());
}

export const lowercaseUtf8 = (bytes: ByteString): ByteString =>
  isAscii(bytes) || !isUtf8(bytes) ? lowercaseAscii(bytes) : encodeUtf8(lowercaseText(decodeUtf8(bytes)));
