import { encodeUtf8, isUtf8 } from '../core/byte-string.js';
import { waybackDialect } from './dialect-options.js';
import { dialects, type Dialect, type DialectName } from './dialects.js';
import { surt } from './keys.js';
import { formEncodingReleases, hasInnerWww, keyWithoutQuery, sortAsForm } from './old-warcio.js';
import { cut } from './parts.js';
import { fullyDecode } from './percent.js';
import { parsePlainUrl, plainKey, type PlainUrl } from './plain.js';
import type { Step } from './step.js';

/**
 * A way in which real indexes spell their keys: a dialect, the keys of some versions of warcio.js, or
 * `non-surt` keys, whose host is not reversed.
 */
export type SpellingName = DialectName | 'warcio-new-node' | 'warcio-form-encoded' | 'warcio-no-query' | 'non-surt';

export interface Spelling {
  readonly name: SpellingName;
  readonly keyOf: (url: string) => string;
  /** A cheap test of whether this spelling may give a URL a key that no earlier spelling gives. Default: always. */
  readonly mayDiffer?: (url: string) => boolean;
}

/** Matches an http(s) URL whose host is a name in ASCII, with no port. */
const ORDINARY_HOST = /^https?:\/\/[\da-z][-\da-z]{0,62}(?:\.[-\da-z]{1,63}){0,8}\//;

const escapeCarets: Step = (url) => ({ ...url, path: url.path.replaceAll('^', '%5E') });

const formEncodeQuery: Step = (url) => ({ ...url, query: sortAsForm(url.query ?? '') || undefined });

/**
 * Puts a key's host back in the usual order. Like pywb's `--unsurt`, it treats a port as part of the label before it.
 */
export function unsurt(key: string): string {
  const end = key.indexOf(')/');
  return end === -1 ? key : key.slice(0, end).split(',').reverse().join('.') + key.slice(end + 1);
}

const spelling = (name: SpellingName, dialect: Dialect, mayDiffer?: Spelling['mayDiffer']): Spelling => ({
  name,
  keyOf: (url) => surt(url, { dialect }),
  mayDiffer,
});

const hasQuery = (url: string): boolean => url.includes('?');
const hasCaret = (url: string): boolean => url.includes('^');

/** Matches an argument without a value, or a character whose removal may leave one. */
const BARE_ARGUMENT = /[?&][^?=&#]*=?(?:[&#]|$)|[\0- ]/;
const mayDivideReleases = (url: string): boolean => hasInnerWww(url) || (hasQuery(url) && BARE_ARGUMENT.test(url));

/** The Wayback Machine's parser removes these, which can join or break up an escape. */
const LINE_BREAK = /[\t\r\n\u0085\u2028\u2029]/;

/** Whether legacy escaping may change a URL's key. It matters only for escapes in the host, and for invalid UTF-8. */
const hasOddEscapes = (url: string): boolean =>
  !ORDINARY_HOST.test(url) || LINE_BREAK.test(url) || !isUtf8(fullyDecode(encodeUtf8(url)));

/**
 * All spellings, the more common first. A name is repeated if programs or versions that share it give different keys.
 */
export const spellings: readonly Spelling[] = /* @__PURE__ */ (() => [
  ...Object.entries(dialects).map(([name, dialect]) => spelling(name as DialectName, dialect)),
  spelling('wayback', waybackDialect({ legacyEscaping: true }), hasOddEscapes),
  spelling('warcio-new-node', { parser: 'warcio', steps: [...dialects.warcio.steps, escapeCarets] }, hasCaret),
  spelling(
    'warcio-form-encoded',
    { parser: 'warcio', steps: ['stripDefaultPort', 'stripFragment', formEncodeQuery] },
    hasQuery,
  ),
  ...formEncodingReleases.map((keyOf): Spelling => ({
    name: 'warcio-form-encoded',
    keyOf,
    mayDiffer: mayDivideReleases,
  })),
  { name: 'non-surt', keyOf: (url) => unsurt(surt(url)) },
  spelling('non-surt', { ...dialects.pywb, layout: { reverseHost: false } }, (url) => !ORDINARY_HOST.test(url)),
  { name: 'warcio-no-query', keyOf: keyWithoutQuery },
])();

const PLAIN_SPELLINGS = ['jwarc', 'outbackcdx', 'warcio', 'cobalt', 'warcio-form-encoded', 'non-surt'] as const;

/** Matches a query that form encoding leaves as it is. */
const FORM_ARGUMENTS = /^[\w.-]+=[\w.-]*(?:&[\w.-]+=[\w.-]*)*$/;
/**
 * Matches a name that occurs twice in a sorted query. Sorting as a form keeps such arguments in their original order.
 */
const REPEATED_NAME = /[?&]([^=&]+)=[^&]*&\1=/;

const EMPTY_ARGUMENT = /(?:^|&)[^=&]*=?(?:&|$)/;

/** Whether the releases of warcio.js that encode queries as forms may disagree about a plain URL. */
function dividesReleases(url: string, { query, fragment }: PlainUrl): boolean {
  if (hasInnerWww(url)) return true;
  return query !== undefined && EMPTY_ARGUMENT.test(query) && (fragment !== '' || !FORM_ARGUMENTS.test(query));
}

/** The key of a plain URL in some spelling. The variants differ from the dialects only in the host and the query. */
function plainSpelling(plain: PlainUrl, name: Exclude<SpellingName, 'warcio-no-query'>): string {
  if (name === 'non-surt') return plain.host + plain.key.slice(plain.host.length + 1);
  if (name !== 'warcio-form-encoded') return plainKey(plain, name === 'warcio-new-node' ? 'warcio' : name);
  const key = plainKey(plain, 'cobalt');
  const { query } = plain;
  if (query === undefined || (FORM_ARGUMENTS.test(query) && !REPEATED_NAME.test(key))) return key;
  return `${cut(key, '?')[0]}?${sortAsForm(query.toLowerCase())}`;
}

/** Gives the key of one URL in any of the spellings. */
export function speller(url: string, key = surt(url)): (spelling: Spelling) => string {
  const plain = parsePlainUrl(url, key);
  /** The key that all releases which encode queries as forms agree on, once it is known. */
  let formEncoded: string | undefined;
  return ({ name, keyOf }) => {
    if (name === 'pywb') return key;
    if (!plain || name === 'warcio-no-query') return keyOf(url);
    if (name !== 'warcio-form-encoded') return plainSpelling(plain, name);
    formEncoded ??= dividesReleases(url, plain) ? undefined : plainSpelling(plain, name);
    return formEncoded ?? keyOf(url);
  };
}

/** Lists a plain URL's keys in all the spellings that a lookup searches. The list may hold duplicates. */
function plainKeys(url: string, plain: PlainUrl): string[] {
  const { hasSlash, fragment, query } = plain;
  const isQueryAlike = query === undefined || (!query.includes('&') && FORM_ARGUMENTS.test(query));
  const keys =
    !hasSlash && !fragment && isQueryAlike
      ? [plainSpelling(plain, 'non-surt')]
      : PLAIN_SPELLINGS.map((name) => plainSpelling(plain, name));
  if (dividesReleases(url, plain)) keys.push(...formEncodingReleases.map((keyOf) => keyOf(url)));
  return keys;
}

/**
 * The distinct keys besides `key`, the default one, under which some index may have filed `url`. That of
 * `warcio-no-query` is left out, since it would cost nearly every lookup another search.
 */
export function otherKeys(url: string, key: string): string[] {
  const plain = parsePlainUrl(url, key);
  const keys = plain
    ? plainKeys(url, plain)
    : spellings
        .filter(({ name, mayDiffer }) => name !== 'pywb' && name !== 'warcio-no-query' && (mayDiffer?.(url) ?? true))
        .map(({ keyOf }) => keyOf(url));
  return keys.filter((other, i) => other !== key && keys.indexOf(other) === i);
}
