import type { ContentState } from '../options.js';

/** Texts with at least this score are similar. docs/links.md says how it was chosen. */
export const SIMILAR = 0.4;
const WORDS_PER_SHINGLE = 3;
/** Matches a word, or one character of a script that has no blanks between its words. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]|[\p{L}\p{N}\p{M}]{1,100}/gu;

export interface Likeness {
  readonly content: ContentState;
  readonly similarity: number;
}

/** FNV-1a. */
function hashOf(word: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < word.length; at++) hash = Math.imul(hash ^ word.charCodeAt(at), 0x01000193);
  return hash;
}

/** The hashes of each run of so many words, sorted and without repeats. */
function shinglesOf(words: Int32Array, width: number): Int32Array {
  const shingles = new Int32Array(Math.max(0, words.length - width + 1));
  for (let start = 0; start < shingles.length; start++) {
    for (let i = 0; i < width; i++) shingles[start] = Math.imul(shingles[start], 0x9e3779b1) + words[start + i];
  }
  return shingles.sort().filter((shingle, i) => shingle !== shingles[i - 1]);
}

function wordsOf(text: string): Int32Array {
  const hashes: number[] = [];
  for (const [word] of text.normalize('NFKC').toLowerCase().matchAll(WORD)) hashes.push(hashOf(word));
  return Int32Array.from(hashes);
}

function countShared(a: Int32Array, b: Int32Array): number {
  let shared = 0;
  let at = 0;
  for (const shingle of a) {
    while (b[at] < shingle) at++;
    if (b[at] === shingle) shared++;
  }
  return shared;
}

/** The share of their runs of three words that two texts have in common (Dice's coefficient). */
export function similarityOf(one: string, other: string): number {
  const words = [wordsOf(one), wordsOf(other)];
  const width = Math.min(WORDS_PER_SHINGLE, words[0].length, words[1].length);
  if (width === 0) return 0;
  const [a, b] = words.map((hashes) => shinglesOf(hashes, width));
  return (2 * countShared(a, b)) / (a.length + b.length);
}

const collapse = (text: string): string => text.replace(/\s+/g, ' ').trim();

export function likenessOf(one: string, other: string): Likeness {
  if (collapse(one) === collapse(other)) return { content: 'identical', similarity: 1 };
  const similarity = Math.min(0.999, Math.round(1000 * similarityOf(one, other)) / 1000);
  return { content: similarity >= SIMILAR ? 'similar' : 'different', similarity };
}
