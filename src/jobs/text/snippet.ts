/** A match with some of the text around it, on one line. */
export interface Snippet {
  readonly before: string;
  readonly match: string;
  readonly after: string;
}

/** Separates the blocks of a page. It is no white space, so no phrase and no snippet reaches across it. */
export const BLOCK_END = '\0';

/** About this many characters are shown on each side of a match. */
const CONTEXT = 60;
/** This much is looked at on each side, since most of it may be white space. */
const REACH = 10 * CONTEXT;
/** Control characters could drive a terminal, and overrides of direction could disguise what follows. */
const UNPRINTABLE = /[\s\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu;

const oneLine = (text: string): string => text.replace(UNPRINTABLE, ' ');

function contextBefore(text: string): string {
  const line = oneLine(text.slice(text.lastIndexOf(BLOCK_END) + 1)).trimStart();
  if (line.length <= CONTEXT) return line;
  return `…${line.slice(-CONTEXT).replace(/^\S{0,20} |^\p{Surrogate}/u, '')}`;
}

function contextAfter(text: string): string {
  const line = oneLine(text.split(BLOCK_END, 1)[0]).trimEnd();
  if (line.length <= CONTEXT) return line;
  return `${line.slice(0, CONTEXT).replace(/ \S{0,20}$|\p{Surrogate}$/u, '')}…`;
}

export function snippetAt(text: string, start: number, end: number): Snippet {
  // A copy is made, since a substring would keep its whole page in memory.
  return structuredClone({
    before: contextBefore(text.slice(Math.max(0, start - REACH), start)).toWellFormed(),
    match: oneLine(text.slice(start, end)).toWellFormed(),
    after: contextAfter(text.slice(end, end + REACH)).toWellFormed(),
  });
}

export const snippetText = ({ before, match, after }: Snippet): string => before + match + after;
