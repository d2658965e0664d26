import { encodeUtf8 } from '../core/byte-string.js';
import { isDefaultPort } from './host.js';
import { resolveSegments, stripTrailingSlash } from './path.js';
import { escapeMinimally, fullyDecode } from './percent.js';
import { sortArgumentsByName } from './query.js';
import { stripAspNetIds, stripLastSessionIds } from './session-ids.js';

/** Longer URLs take the general path, which bounds the backtracking of the patterns here. */
export const MAX_LENGTH = 4096;

const SCHEME_AND_HOST = /https?:\/\/[-.0-9_a-z]*/y;
const WWW = /www\d*\./y;
const NORMAL_ADDRESS = /^(?:(?:0|[1-9]\d*)\.){3}(?:0|[1-9]\d*)$/;
const PORT = /:[1-9]\d{0,3}/y;
/** Matches an escape that canonicalization would decode and then escape again, and so leaves unchanged. */
const STABLE_ESCAPE = '%(?:20|[89a-fA-F][0-9a-fA-F])';
const cleanRun = (characters: string): string => `${characters}*(?:${STABLE_ESCAPE}${characters}*)*`;
/**
 * Matches clean path segments: ones that are not empty, do not start with `.` or `(`, and need no decoding or escaping.
 */
const CLEAN_SEGMENTS = new RegExp(
  `(?:/(?:[!$&')-\\-0-;=@-[\\]_a-z~]|${STABLE_ESCAPE})${cleanRun('[!$&-.0-;=@-[\\]_a-z~]')})*`,
  'y',
);
/** Matches the most common clean segments, which are already in lower case. */
export const SMALL_SEGMENTS = /(?:\/[-0-9_a-z][-.0-9_a-z]*)*/y;
const CLEAN_QUERY = new RegExp(cleanRun('[!"$&-~]'), 'y');
const UNBROKEN_TEXT = /[^\0-\x1f#]*/y;

const HASH = 0x23;
const DOT = 0x2e;
const SLASH = 0x2f;
const NINE = 0x39;
const COLON = 0x3a;
const QUESTION_MARK = 0x3f;
const LETTER_W = 0x77;

/** Where a match of `pattern` at `start` ends, or -1. */
export function matchEnd(pattern: RegExp, url: string, start: number): number {
  pattern.lastIndex = start;
  return pattern.test(url) ? pattern.lastIndex : -1;
}

/**
 * Returns the character code at `at`, or that of `#` past the end, so that one test finds a fragment or the URL's end.
 */
export const codeAt = (url: string, at: number): number => (at < url.length ? url.charCodeAt(at) : HASH);

const normalizeEscapes = (text: string): string => escapeMinimally(fullyDecode(encodeUtf8(text))).toLowerCase();

function queryKey(query: string): string {
  const sorted = sortArgumentsByName(stripLastSessionIds(query));
  return sorted && `?${sorted}`;
}

/** The key of the path and query that begin at `start`. */
function resourceKey(url: string, start: number): string | undefined {
  const smallEnd = matchEnd(SMALL_SEGMENTS, url, start);
  const after = codeAt(url, smallEnd);
  if (after === HASH) return smallEnd === start ? '/' : url.slice(start, smallEnd);
  const isSmall = after === QUESTION_MARK || (after === SLASH && smallEnd + 1 === url.length);
  const pathEnd = isSmall ? smallEnd : matchEnd(CLEAN_SEGMENTS, url, start);
  const end = codeAt(url, pathEnd) === SLASH ? pathEnd + 1 : pathEnd;
  const next = codeAt(url, end);
  if (next === HASH || next === QUESTION_MARK) {
    let path = pathEnd === start ? '/' : url.slice(start, pathEnd);
    if (!isSmall) path = path.toLowerCase();
    if (next === HASH) return path;
    const queryEnd = matchEnd(CLEAN_QUERY, url, end + 1);
    if (codeAt(url, queryEnd) === HASH) return path + queryKey(url.slice(end + 1, queryEnd).toLowerCase());
  }
  return normalizedResourceKey(url, start, end);
}

/** The key of a path and query that need decoding, escaping or resolving. They are known to be clean up to `end`. */
function normalizedResourceKey(url: string, start: number, end: number): string | undefined {
  const stop = matchEnd(UNBROKEN_TEXT, url, end);
  if (codeAt(url, stop) !== HASH || codeAt(url, start) !== SLASH || url.endsWith(' ')) return undefined;
  const mark = url.indexOf('?', end);
  const hasQuery = mark !== -1 && mark < stop;
  const path = resolveSegments(normalizeEscapes(url.slice(start, hasQuery ? mark : stop)));
  return (
    stripTrailingSlash(stripAspNetIds(path)) + (hasQuery ? queryKey(normalizeEscapes(url.slice(mark + 1, stop))) : '')
  );
}

/**
 * The fast path for `pywb` keys. It handles http(s) URLs with a plain host and no control characters, which is nearly
 * all, and returns `undefined` for the rest.
 */
export function ordinaryKey(url: string): string | undefined {
  const hostEnd = url.length <= MAX_LENGTH ? matchEnd(SCHEME_AND_HOST, url, 0) : -1;
  if (hostEnd === -1) return undefined;
  const scheme = url.charCodeAt(4) === COLON ? 'http' : 'https';
  let hostStart = scheme.length + '://'.length;
  if (codeAt(url, hostStart) === LETTER_W) hostStart = Math.max(hostStart, matchEnd(WWW, url, hostStart));

  let labels = '';
  let labelStart = hostStart;
  for (let dot = url.indexOf('.', labelStart); dot > labelStart && dot < hostEnd; dot = url.indexOf('.', labelStart)) {
    labels = ',' + url.slice(labelStart, dot) + labels;
    labelStart = dot + 1;
  }
  if (labelStart === hostEnd || codeAt(url, labelStart) === DOT) return undefined;
  if (codeAt(url, labelStart) <= NINE && !NORMAL_ADDRESS.test(url.slice(hostStart, hostEnd))) return undefined;
  let authority = url.slice(labelStart, hostEnd) + labels;

  let pathStart = hostEnd;
  if (codeAt(url, hostEnd) === COLON) {
    pathStart = matchEnd(PORT, url, hostEnd);
    if (pathStart === -1) return undefined;
    const port = url.slice(hostEnd + 1, pathStart);
    if (!isDefaultPort(port, scheme)) authority += `:${port}`;
  }
  const resource = resourceKey(url, pathStart);
  return resource && authority + ')' + resource;
}
