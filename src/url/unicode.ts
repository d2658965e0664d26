import { decodeUtf8, encodeUtf8, isAscii, isUtf8, lowercaseAscii, type ByteString } from '../core/byte-string.js';
import { CASED_IN_13 } from './unicode-tables.js';

/** Turns a table into the inside of a character class, for a pattern with the `u` flag. */
export const characterClass = (table: string): string => table.replace(/[0-9a-f]+/g, '\\u{$&}').replace(/\s/g, '');

/** Compiles a large pattern only when a URL first needs it. */
export function lazyPattern(source: () => string, flags: string): () => RegExp {
  let pattern: RegExp | undefined;
  return () => {
    pattern ??= new RegExp(source(), flags);
    return pattern;
  };
}

// ASCII and the combining accents stay in the run, because they decide whether a sigma is final.
const knownLetters = lazyPattern(() => `[\\0-\\x7f\\u0300-\\u036f${characterClass(CASED_IN_13)}]{1,65536}`, 'gu');

/** Lowercases by the rules of Unicode 13. Unicode never changes a case pair, so newer letters are all that must be kept out. */
export function lowercaseText(text: string): string {
  return isAscii(text) ? text.toLowerCase() : text.replace(knownLetters(), (letters) => letters.toLowerCase());
}

export const lowercaseUtf8 = (bytes: ByteString): ByteString =>
  isAscii(bytes) || !isUtf8(bytes) ? lowercaseAscii(bytes) : encodeUtf8(lowercaseText(decodeUtf8(bytes)));
