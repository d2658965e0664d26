import { decodeUtf8, encodeUtf8 } from '../core/byte-string.js';
import { waybackDialect } from './dialect-options.js';
import { dialects, type Dialect, type DialectName } from './dialects.js';
import { cut } from './parts.js';
import { decodeOnce, formEncode } from './percent.js';
import { parsePlainUrl, plainKey, type PlainUrl } from './plain.js';
import type { Step } from './steps.js';
import { surt } from './surt.js';

/** A way in which real indexes spell their keys: a dialect, or one of three variants. */
export type SpellingName = DialectName | 'warcio-new-node' | 'warcio-form-encoded' | 'non-surt';

export interface Spelling {
  readonly name: SpellingName;
  readonly keyOf: (url: string) => string;
}

const escapeCarets: Step = (url) => ({ ...url, path: url.path.replaceAll('^', '%5E') });

/** What `URLSearchParams.sort` leaves of a query. */
function sortAsForm(query: string): string {
  const decode = (text: string): string => decodeUtf8(decodeOnce(text.replaceAll('+', ' ')));
  const args = query
    .split('&')
    .filter(Boolean)
    .map((argument) => cut(argument, '=').flatMap((part) => (part === undefined ? [] : [decode(part)])));
  args.sort(([a], [b]) => (a < b ? -1 : +(a > b)));
  return args.map((parts) => parts.map((part) => formEncode(encodeUtf8(part), 'browser')).join('=')).join('&');
}

const formEncodeQuery: Step = (url) => ({ ...url, query: sortAsForm(url.query ?? '') || undefined });

/** As pywb's `--unsurt`, which takes a port for part of the first label. */
export function unsurt(key: string): string {
  const end = key.indexOf(')/');
  return end === -1 ? key : key.slice(0, end).split(',').reverse().join('.') + key.slice(end + 1);
}

const spelling = (name: SpellingName, dialect: Dialect): Spelling => ({ name, keyOf: (url) => surt(url, { dialect }) });

/** The more common come first. A name stands twice if two programs or versions differ under it. */
export const spellings: readonly Spelling[] = /* @__PURE__ */ (() => [
  ...Object.entries(dialects).map(([name, dialect]) => spelling(name as DialectName, dialect)),
  spelling('wayback', waybackDialect({ legacyEscaping: true })),
  spelling('warcio-new-node', { parser: 'warcio', steps: [...dialects.warcio.steps, escapeCarets] }),
  spelling('warcio-form-encoded', { parser: 'warcio', steps: ['stripDefaultPort', 'stripFragment', formEncodeQuery] }),
  { name: 'non-surt', keyOf: (url) => unsurt(surt(url)) },
  spelling('non-surt', { ...dialects.pywb, layout: { reverseHost: false } }),
])();

const PLAIN_SPELLINGS = ['jwarc', 'outbackcdx', 'warcio', 'cobalt', 'warcio-form-encoded', 'non-surt'] as const;

/** Arguments that a form would write just so. */
const FORM_ARGUMENTS = /^[\w.-]+=[\w.-]*(?:&[\w.-]+=[\w.-]*)*$/;
/** In a sorted query. A form keeps such arguments in their order. */
const REPEATED_NAME = /[?&]([^=&]+)=[^&]*&\1=/;

/** The key of a plain URL in some spelling. The variants differ from the dialects only in the host and the query. */
function plainSpelling(plain: PlainUrl, name: SpellingName): string {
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
  return ({ name, keyOf }) => (plain ? plainSpelling(plain, name) : name === 'pywb' ? key : keyOf(url));
}

export function plainKeys(url: string, key: string): string[] | undefined {
  const plain = parsePlainUrl(url, key);
  if (!plain) return undefined;
  const { hasSlash, fragment, query } = plain;
  const isQueryAlike = query === undefined || (!query.includes('&') && FORM_ARGUMENTS.test(query));
  if (!hasSlash && !fragment && isQueryAlike) return [plainSpelling(plain, 'non-surt')];
  const keys = PLAIN_SPELLINGS.map((name) => plainSpelling(plain, name));
  return keys.filter((other, i) => other !== key && keys.indexOf(other) === i);
}

export function everyOtherKey(url: string, key: string): string[] {
  return [...new Set(spellings.map(({ keyOf }) => keyOf(url)))].filter((other) => other !== key);
}

/** The distinct keys besides `key`, the default one, under which some index may have filed `url`. */
export const otherKeys = (url: string, key: string): string[] => plainKeys(url, key) ?? everyOtherKey(url, key);
