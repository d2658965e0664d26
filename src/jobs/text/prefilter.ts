// A shortcut that rules most pages out without parsing them. A page's text has a piece of a term only if its source has
// that piece whole, or cut by markup, or spelled with an entity or with a character that folding changes.
import { decodeHTML } from 'entities/decode';
import { decodeUtf8, encodeUtf8, type ByteString } from '../../core/byte-string.js';
import { fold } from './fold.js';
import type { Term } from './terms.js';

/** Each run costs a pass over the page, so only the longest are used. */
const MAX_RUNS = 3;
const MAX_CHARACTERS = 8;
/** A longer run would make many large patterns, and a single letter rules little out. */
const USEFUL_RUN = /^.{2,40}$/;
/** Matches entities but for the commonest, which stand for no letter, and characters outside ASCII. */
const INDIRECT = /&(?!(?:lt|gt|amp|quot|nbsp);)#?\w+;?|[\x80-\xff]+/g;
const NON_ASCII = /[^\0-\x7f]/gu;
/** Matches a line of which folding leaves nothing, at least after an I. */
const VANISHING = /\n\u0307*\n/;

/** Something that a page's text must have in order to hold a term. */
interface Clue {
  isSpelledOutIn(source: ByteString): boolean;
  /** `indirect` is what {@link indirectTextOf} gives for the page. */
  mayBeSpelledWith(indirect: string): boolean;
}

/** A pattern for `letters` and then `ending`, or for their start up to a tag. */
function wholeOrUpToTag(letters: string, ending: string): string {
  const [first] = letters;
  return letters.length === 1 ? first + ending : `${first}(?:<|${wholeOrUpToTag(letters.slice(1), ending)})`;
}

/** What the source must have after a run, given the rest of its term. */
function endingFor(rest: string): string {
  // A letter outside ASCII may be written as an ASCII letter and a mark.
  if (/^ ?[^\0-\x7f]/.test(rest)) return '';
  const nextInitial = /^ ([A-Z\d])/.exec(rest)?.[1];
  return nextInitial ? `(?=\\s*[<&\\x80-\\xff]|\\s+${nextInitial})` : '(?![A-Z\\d])';
}

/** One run of ASCII letters and digits in a term. */
class Run implements Clue {
  /** By how many letters came before: the next piece. The first starts a word, and any other follows a tag. */
  readonly #pieces: RegExp[];
  readonly #anyLetter: RegExp;

  constructor(letters: string, ending: string) {
    const first = `${letters[0]}(?<![A-Z\\d].)${wholeOrUpToTag(letters, ending).slice(1)}`;
    const later = (done: number): string => `>${wholeOrUpToTag(letters.slice(done), ending)}`;
    this.#pieces = Array.from(letters, (_, done) => new RegExp(done === 0 ? first : later(done), 'gi'));
    this.#anyLetter = new RegExp(`[${letters}]`);
  }

  /** Whether the source has the run, or pieces of it between tags that add up to it. */
  isSpelledOutIn(source: ByteString): boolean {
    const reached = new Set([0]);
    for (const done of reached) {
      for (const [piece] of source.matchAll(this.#pieces[done])) {
        if (!piece.endsWith('<')) return true;
        reached.add(done + piece.replace(/[<>]/g, '').length);
      }
    }
    return false;
  }

  mayBeSpelledWith(indirect: string): boolean {
    return this.#anyLetter.test(indirect) || VANISHING.test(indirect);
  }
}

/** The folded text of a page's entities and characters outside ASCII, with a line for each. */
function indirectTextOf(source: ByteString): string {
  let lines = '\n';
  for (const written of new Set(source.match(INDIRECT))) {
    const isEntity = written.startsWith('&');
    const text = isEntity ? decodeHTML(written) : decodeUtf8(written);
    if (!isEntity || text !== written) lines += `${text.replaceAll('\n', ' ')}\n`;
  }
  return fold(lines);
}

/** A character outside ASCII in a term. A page may have it in parts, such as a letter and a mark. */
class Character implements Clue {
  readonly #usualBytes: ByteString;
  readonly #parts: string[];

  constructor(folded: string) {
    this.#usualBytes = encodeUtf8(folded.toLowerCase());
    this.#parts = folded.normalize('NFD').match(NON_ASCII) ?? [];
  }

  isSpelledOutIn(source: ByteString): boolean {
    return source.includes(this.#usualBytes);
  }

  mayBeSpelledWith(indirect: string): boolean {
    const decomposed = indirect.normalize('NFD');
    return this.#parts.every((part) => decomposed.includes(part));
  }
}

function runsOf(terms: readonly Term[]): Run[] {
  return terms
    .flatMap(({ text }) => [...text.matchAll(/[A-Z\d]+/g)])
    .filter(([letters]) => USEFUL_RUN.test(letters))
    .sort((a, b) => b[0].length - a[0].length)
    .slice(0, MAX_RUNS)
    .map(({ 0: letters, index, input }) => new Run(letters, endingFor(input.slice(index + letters.length))));
}

function charactersOf(terms: readonly Term[]): Character[] {
  const characters = terms.flatMap(({ text }) => text.match(NON_ASCII) ?? []);
  return [...new Set(characters)].slice(0, MAX_CHARACTERS).map((character) => new Character(character));
}

/** Makes a test of HTML in UTF-8 that is false only if the page lacks a term. */
export function prefilterFor(terms: readonly Term[]): (source: ByteString) => boolean {
  const clues: Clue[] = [...runsOf(terms), ...charactersOf(terms)];
  return (source) => {
    let indirect: string | undefined;
    return clues.every((clue) => {
      if (clue.isSpelledOutIn(source)) return true;
      indirect ??= indirectTextOf(source);
      return clue.mayBeSpelledWith(indirect);
    });
  };
}
