// The words and phrases that a search asks for.
import { SurtkitError } from '../../core/errors.js';
import { fold } from './fold.js';

/** A word or a phrase. */
export interface Term {
  /** It is folded, and has one blank between words. */
  readonly text: string;
  /** Finds it in folded text. */
  readonly pattern: RegExp;
}

const MAX_SEARCH_LENGTH = 1000;
const QUOTES = /["“”„«»]/;

/** These scripts put no blank between words, or, as Korean does, none before a particle. */
const UNSPACED_SCRIPTS = ['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar', 'Tibetan'];
const UNSPACED = `[ー々${UNSPACED_SCRIPTS.map((name) => `\\p{Script=${name}}`).join('')}]`;
const WORD_CHARACTER = `[[\\p{L}\\p{Nd}\\p{M}]--${UNSPACED}]`;
const IS_UNSPACED = new RegExp(UNSPACED, 'v');
const IS_WORD_CHARACTER = new RegExp(WORD_CHARACTER, 'v');

const escaped = (character: string): string => `\\u{${character.codePointAt(0)!.toString(16)}}`;

/** Text without blanks between its words may be wrapped anywhere, and is spaced or not beside other scripts. */
function gapBetween(earlier: string, later: string, hasBlank: boolean): string {
  if (IS_UNSPACED.test(earlier) || IS_UNSPACED.test(later)) return '\\s*';
  return hasBlank ? '\\s+' : '';
}

function patternOf(text: string): RegExp {
  const characters = [...text];
  let body = '';
  for (const [i, character] of characters.entries()) {
    if (character === ' ') continue;
    const hasBlank = characters[i - 1] === ' ';
    if (i > 0) body += gapBetween(characters[hasBlank ? i - 2 : i - 1], character, hasBlank);
    body += escaped(character);
  }
  // The start of the word is checked last, since a pattern that begins with a literal is found many times faster.
  const start = IS_WORD_CHARACTER.test(characters[0]) ? `(?<!${WORD_CHARACTER}${body})` : '';
  const end = IS_WORD_CHARACTER.test(characters.at(-1)!) ? `(?!${WORD_CHARACTER})` : '(?!\\p{M})';
  return new RegExp(body + end + start, 'v');
}

const refusal = (reason: string): SurtkitError =>
  new SurtkitError('bad-option', `the text to search for ${reason}`, { option: 'containing' });

/** Each word is a term, and so is each phrase in double quotes. */
export function parseTerms(search: string): Term[] {
  if (search.length > MAX_SEARCH_LENGTH) throw refusal(`is longer than the limit of ${MAX_SEARCH_LENGTH} characters`);
  const parts = fold(search).split(QUOTES);
  if (parts.length % 2 === 0) throw refusal('has a quotation mark without its partner');
  const texts = parts.flatMap((part, i) => {
    const words = part.trim().split(/\s+/);
    return i % 2 === 0 ? words : [words.join(' ')];
  });
  const terms = [...new Set(texts)].filter((text) => text !== '').map((text) => ({ text, pattern: patternOf(text) }));
  if (terms.length === 0) throw refusal('is empty');
  return terms;
}
