// Fast paths for the built-in dialects. A part of a URL is "clean" if a dialect would change at most its case or order.
import { dialects, type Dialect, type DialectName } from './dialects.js';
import { reverseLabels } from './host.js';
import { splitUrl, type UrlParts } from './parts.js';
import { sortArgumentsByName, sortWholeArguments } from './query.js';
import { codeAt, matchEnd, MAX_LENGTH, SMALL_SEGMENTS } from './shortcut.js';
import { partRewrites, type Rewrite } from './step.js';
import { steps, type StepName } from './steps.js';

/** How a dialect differs from the others on clean URLs. */
interface Traits {
  /** The patterns of the percent-escapes that the dialect leaves unchanged. */
  readonly pathEscape: string;
  readonly queryEscape: string;
  readonly sortArguments: (query: string) => string;
  readonly keepsSlash?: boolean;
  readonly keepsFragment?: boolean;
  /** Whether the parser itself changes a path or query of printable ASCII. */
  readonly parserRewrites?: boolean;
}

const TAIL = String.raw`%[89ab][\da-f]`;
const BYTE_ESCAPE = String.raw`%20|%[89a-f][\da-f]`;
/** Matches `%20`, or the escapes of a valid UTF-8 character of two or three bytes. */
const TEXT_ESCAPE = String.raw`%20|(?:%c[2-9a-f]|%d[\da-f]|%e0%[ab][\da-f]|%e[1-9a-c]${TAIL})${TAIL}`;
/**
 * Matches `%20`, or the escapes of a lower-case Latin or Cyrillic letter or a caseless Arabic, Indic or East Asian one.
 */
const SMALL_TEXT_ESCAPE = String.raw`%20|(?:%c3%[ab]|%d0%b|%d1%[89])[\da-f]|(?:%d[7-9ab]|%e0%[ab][\da-f]|%e[3-9]${TAIL})${TAIL}`;

const AS_BYTES: Traits = { pathEscape: BYTE_ESCAPE, queryEscape: BYTE_ESCAPE, sortArguments: sortArgumentsByName };
const AS_TEXT: Traits = { pathEscape: TEXT_ESCAPE, queryEscape: TEXT_ESCAPE, sortArguments: sortWholeArguments };

const TRAITS: Record<DialectName, Traits> = {
  pywb: AS_BYTES,
  wayback: AS_BYTES,
  jwarc: { ...AS_TEXT, pathEscape: SMALL_TEXT_ESCAPE, keepsFragment: true },
  outbackcdx: AS_TEXT,
  warcio: {
    pathEscape: '%(?!2e)',
    queryEscape: '%',
    sortArguments: sortWholeArguments,
    keepsSlash: true,
    parserRewrites: true,
  },
  cobalt: { ...AS_BYTES, keepsSlash: true },
};

/** Matches a host name in lower case that is no IP address, and has no `www` left to strip. */
const HOST = String.raw`(?!www\d*\.)(?:(?!xn--)[-\d_a-z]+\.)+(?!xn--)[a-z][-\da-z]*`;
const CLEAN_HOST = /* @__PURE__ */ new RegExp(`^${HOST}$`);
const CLEAN_ORIGIN = /* @__PURE__ */ new RegExp(String.raw`https?://(?:www\d*\.)?${HOST}`, 'y');
const PATH_CHARACTER = String.raw`[!$&-.:=@\w~]`;
const QUERY_CHARACTER = String.raw`[!$(-;=@-\]_a-~]`;
const CLEAN_FRAGMENT = /#[!$&-/:;=@\w~]+/y;
/** Matches a printable path and query without a fragment, which a parser would only split at the first `?`. */
const PRINTABLE_RESOURCE = /\/[ -"$-~]*(?<! )/y;
const SESSION_HINT = /sid=|session|cfid=/;
const WWW = /www\d*\./y;

/** A stand-in URL for the path and query steps, which only need to know that there is a host. */
const WEB_URL = /* @__PURE__ */ splitUrl('http://example.org/');

const HASH = 0x23;
const SLASH = 0x2f;
const COLON = 0x3a;
const QUESTION_MARK = 0x3f;
const LETTER_W = 0x77;

const runOf = (character: string, escape: string): string =>
  `(?:${character}|${escape})${character}*(?:(?:${escape})${character}*)*`;

function rewritten(value: string | undefined, rewrites: readonly Rewrite[], url: UrlParts): string | undefined {
  let result = value;
  for (const rewrite of rewrites) {
    if (result === undefined) break;
    result = rewrite(result, url);
  }
  return result;
}

/**
 * Two fast paths for a built-in dialect: `quickKey` skips its parser, and `canonicalParts` skips steps on clean parts.
 */
export class QuickRoute {
  readonly #traits: Traits;
  readonly #cleanSegments: RegExp;
  readonly #cleanArguments: RegExp;
  readonly #rewrites: Record<'host' | 'port' | 'path' | 'query' | 'fragment', Rewrite[]>;

  constructor(name: DialectName) {
    this.#traits = TRAITS[name];
    const argument = runOf(QUERY_CHARACTER, this.#traits.queryEscape);
    this.#cleanSegments = new RegExp(`(?:/(?![.(])${runOf(PATH_CHARACTER, this.#traits.pathEscape)})*`, 'iy');
    this.#cleanArguments = new RegExp(`${argument}(?:&${argument})*`, 'iy');
    this.#rewrites = { host: [], port: [], path: [], query: [], fragment: [] };
    for (const step of dialects[name].steps) {
      const { part, rewrite } = partRewrites.get(steps[step as StepName])!;
      this.#rewrites[part].push(rewrite);
    }
  }

  /** The canonical form of a query that holds only clean arguments, unless it may hold a session id. */
  #sorted(query: string): string | undefined {
    const small = query.toLowerCase();
    return SESSION_HINT.test(small) ? undefined : this.#traits.sortArguments(small);
  }

  /** Returns the query and fragment part of the key, from `start` on, or `undefined` unless they are clean. */
  #endingKey(url: string, start: number): string | undefined {
    let end = start;
    let ending = '';
    if (codeAt(url, start) === QUESTION_MARK) {
      end = matchEnd(this.#cleanArguments, url, start + 1);
      const query = end !== -1 && codeAt(url, end) === HASH ? this.#sorted(url.slice(start + 1, end)) : undefined;
      if (query === undefined) return undefined;
      ending = `?${query}`;
    }
    if (codeAt(url, end) !== HASH) return undefined;
    if (end === url.length || !this.#traits.keepsFragment) return ending;
    return matchEnd(CLEAN_FRAGMENT, url, end) === url.length ? ending + url.slice(end) : undefined;
  }

  #resourceKey(url: string, start: number): string | undefined {
    const smallEnd = matchEnd(SMALL_SEGMENTS, url, start);
    if (smallEnd === url.length) return start === url.length ? '/' : url.slice(start);
    const after = url.charCodeAt(smallEnd);
    const isSmall = after === QUESTION_MARK || (after === SLASH && smallEnd + 1 === url.length);
    const segmentsEnd = isSmall ? smallEnd : matchEnd(this.#cleanSegments, url, start);
    const pathEnd = codeAt(url, segmentsEnd) === SLASH ? segmentsEnd + 1 : segmentsEnd;
    const ending = this.#endingKey(url, pathEnd);
    if (ending === undefined) return this.#rewrittenResourceKey(url, start);
    const path = url.slice(start, this.#traits.keepsSlash ? pathEnd : segmentsEnd);
    if (path === '') return `/${ending}`;
    return (isSmall ? path : path.toLowerCase()) + ending;
  }

  /** The key of a path and query that need the dialect's steps, but not its parser. */
  #rewrittenResourceKey(url: string, start: number): string | undefined {
    if (this.#traits.parserRewrites || matchEnd(PRINTABLE_RESOURCE, url, start) !== url.length) return undefined;
    const mark = url.indexOf('?', start);
    const path = this.#canonicalPath(url.slice(start, mark === -1 ? url.length : mark), WEB_URL);
    const query = mark === -1 ? undefined : rewritten(url.slice(mark + 1), this.#rewrites.query, WEB_URL);
    return query === undefined ? path : `${path}?${query}`;
  }

  /**
   * Returns the key of an http(s) URL with a clean host and the default port, or `undefined` if it needs the parser.
   */
  quickKey(url: string): string | undefined {
    const hostEnd = url.length <= MAX_LENGTH ? matchEnd(CLEAN_ORIGIN, url, 0) : -1;
    if (hostEnd === -1) return undefined;
    const isSecure = url.charCodeAt(4) !== COLON;
    const defaultPort = isSecure ? ':443' : ':80';
    const hasDefaultPort = codeAt(url, hostEnd) === COLON && url.startsWith(defaultPort, hostEnd);
    const resource = this.#resourceKey(url, hasDefaultPort ? hostEnd + defaultPort.length : hostEnd);
    if (resource === undefined) return undefined;
    let hostStart = (isSecure ? 'https://' : 'http://').length;
    if (url.charCodeAt(hostStart) === LETTER_W) hostStart = Math.max(hostStart, matchEnd(WWW, url, hostStart));
    return `${reverseLabels(url.slice(hostStart, hostEnd))})${resource}`;
  }

  #canonicalPath(path: string, url: UrlParts): string {
    const isClean = path !== '' && path.length <= MAX_LENGTH && matchEnd(SMALL_SEGMENTS, path, 0) === path.length;
    return isClean || path === '/' ? path : rewritten(path, this.#rewrites.path, url)!;
  }

  /** Applies the dialect's steps to a parsed URL. Each step changes only one part, so they can be run part by part. */
  canonicalParts(parsed: UrlParts): UrlParts {
    const rewrites = this.#rewrites;
    const { prefix, scheme, userinfo, host, port, path, query, fragment } = parsed;
    const url = { prefix, scheme, userinfo, host, port, path, query, fragment };
    if (host !== undefined && (host.length > MAX_LENGTH || !CLEAN_HOST.test(host)))
      url.host = rewritten(host, rewrites.host, url);
    url.port = rewritten(port, rewrites.port, url);
    url.path = this.#canonicalPath(path, url);
    url.query = rewritten(query, rewrites.query, url);
    url.fragment = rewritten(fragment, rewrites.fragment, url);
    return url;
  }
}

const routes = new Map(
  Object.entries(dialects).map(([name, dialect]) => [dialect, new QuickRoute(name as DialectName)]),
);

/** Returns the fast paths of a built-in dialect. It is looked up by identity, so a copy of the dialect has none. */
export const quickRouteOf = (dialect: Dialect): QuickRoute | undefined => routes.get(dialect);
