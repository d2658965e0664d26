const EQUALS = 0x3d;
const EMPTY_ARGUMENT = /^&|&&|&$/;
/** Shorter queries use insertion sort, since for a few arguments `split`, `sort` and `join` have too much overhead. */
const MAX_INSERTION_SORT_LENGTH = 512;

/** Compares arguments by name, then value. The first `=` sorts below all other characters, and the end below that. */
function compareByName(a: string, b: string): number {
  let inName = true;
  for (let i = 0; i < a.length && i < b.length; i++) {
    const x = a.charCodeAt(i);
    const y = b.charCodeAt(i);
    if (x === y) inName &&= x !== EQUALS;
    else if (inName && (x === EQUALS || y === EQUALS)) return x === EQUALS ? -1 : 1;
    else return x - y;
  }
  return a.length - b.length;
}

function sortArguments(query: string, compare: (a: string, b: string) => number): string {
  let end = query.indexOf('&');
  if (end === -1) return query;
  if (query.length > MAX_INSERTION_SORT_LENGTH) return query.split('&').sort(compare).join('&');
  const sorted = [query.slice(0, end)];
  let hasMoved = false;
  while (end !== -1) {
    const start = end + 1;
    end = query.indexOf('&', start);
    const argument = query.slice(start, end === -1 ? query.length : end);
    let at = sorted.length;
    for (; at > 0 && compare(sorted[at - 1], argument) > 0; at--) sorted[at] = sorted[at - 1];
    sorted[at] = argument;
    hasMoved ||= at < sorted.length - 1;
  }
  return hasMoved ? sorted.reduce((joined, argument) => `${joined}&${argument}`) : query;
}

export const sortArgumentsByName = (query: string): string => sortArguments(query, compareByName);

export const sortWholeArguments = (query: string): string => sortArguments(query, (a, b) => (a < b ? -1 : +(a > b)));

export const keepArguments = (query: string, keep: (argument: string) => boolean): string =>
  query.split('&').filter(keep).join('&');

export const stripEmptyArguments = (query: string): string =>
  EMPTY_ARGUMENT.test(query) ? keepArguments(query, Boolean) : query;

/**
 * Sorts arguments split at both `&` and `?`, and drops empty ones. The `?` separators are put back in the last gaps.
 */
export function sortAcrossQuestionMarks(query: string): string {
  if (!query.includes('?')) return sortArgumentsByName(stripEmptyArguments(query));
  const sorted = query.split(/[&?]/).filter(Boolean).sort(compareByName);
  const firstMark = sorted.length - (query.split('?').length - 1);
  const separatorAt = (i: number): string => (i < firstMark ? '&' : '?');
  return sorted.map((argument, i) => (i === 0 ? argument : separatorAt(i) + argument)).join('');
}
