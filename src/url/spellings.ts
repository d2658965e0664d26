import { decodeUtf8, encodeUtf8 } from './byte-string.js';
import { waybackDialect } from './dialect-options.js';
import { dialects, type Dialect, type DialectName } from './dialects.js';
import { cut } from './parts.js';
import { decodeOnce, formEncode } from './percent.js';
import { sortWholeArguments } from './query.js';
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

/** A lower-case name that is no address, and a path and query with nothing to decode, escape, resolve or strip. */
const PLAIN_URL =
  /^https?:\/\/(?:www\d*\.)?(?!www\d*\.|.*(?:xn--|[Ss][Ii][Dd]=|[Ss][Ee][Ss][Ss][Ii][Oo][Nn]|[Cc][Ff][Ii][Dd]=))((?:[a-z\d-]{1,63}\.){1,8}[a-z][a-z\d-]{0,62})((?:\/[\w~,=+-][\w~,=+.-]*){0,32}\/?)(?:\?([\w.-]+=[\w.-]*(?:&[\w.-]+=[\w.-]*){0,32}))?$/;

/** The spellings of a plain URL differ only in the trailing slash, the order of arguments and the host's layout. */
export function plainKeys(url: string, key: string): string[] | undefined {
  const match = url.length < 4096 ? PLAIN_URL.exec(url) : null;
  if (!match) return undefined;
  const [, host, path, query] = match as unknown as [string, string, string, string | undefined];
  const slash = path.length > 1 && path.endsWith('/') ? '/' : '';
  const plain = host + key.slice(host.length + 1);
  if (!query?.includes('&') && !slash) return [plain];

  const [bare, byName] = cut(key, '?');
  if (byName === undefined) return [`${bare}/`, plain];
  const whole = sortWholeArguments(byName);
  const names = byName.split('&').map((argument) => cut(argument, '=')[0]);
  const asForm = names.some((name, i) => name === names[i + 1]) ? sortAsForm(query!.toLowerCase()) : byName;
  const keys = [`${bare}?${whole}`, ...[whole, byName, asForm].map((order) => `${bare}${slash}?${order}`), plain];
  return keys.filter((other, i) => other !== key && keys.indexOf(other) === i);
}

export function everyOtherKey(url: string, key: string): string[] {
  return [...new Set(spellings.map(({ keyOf }) => keyOf(url)))].filter((other) => other !== key);
}

/** The distinct keys besides `key`, the default one, under which some index may have filed `url`. */
export const otherKeys = (url: string, key: string): string[] => plainKeys(url, key) ?? everyOtherKey(url, key);
