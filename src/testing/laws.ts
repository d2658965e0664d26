import type fc from 'fast-check';
import type { DialectName } from '../url/dialects.js';
import { parseKey } from '../url/key-parts.js';
import { cut } from '../url/parts.js';
import { messyUrls, realisticUrls } from './arbitraries.js';

/** Something that is true of a dialect's keys for every URL of some kind. */
export interface Law {
  readonly name: string;
  /** The dialects that obey it. */
  readonly dialects: readonly DialectName[];
  readonly urls: () => fc.Arbitrary<string>;
  readonly holds: (keyOf: (url: string) => string, url: string) => boolean;
}

const ALL: DialectName[] = ['pywb', 'wayback', 'jwarc', 'outbackcdx', 'warcio', 'cobalt'];
const except = (...names: DialectName[]): DialectName[] => ALL.filter((name) => !names.includes(name));

const ignores = (name: string, dialects: DialectName[], change: (url: string) => string): Law => ({
  name,
  dialects,
  urls: realisticUrls,
  holds: (keyOf, url) => keyOf(change(url)) === keyOf(url),
});

function reverseArguments(url: string): string {
  const [resource, query] = cut(url, '?');
  return query === undefined || /sid=|sessi/i.test(query) ? url : `${resource}?${query.split('&').reverse().join('&')}`;
}

function keysItsOwnUrl(keyOf: (url: string) => string, url: string): boolean {
  const key = keyOf(url);
  const parts = /^https?:\/\/[^/?#]*[a-z]\.[a-z]+(?:[/?#]|$)/.test(url) ? parseKey(key) : undefined;
  return !parts || keyOf(`http://${parts.host}${parts.path}`) === key;
}

/**
 * The properties that the dialects' keys satisfy. Use them to test your own key function.
 *
 * @example
 * ```ts
 * for (const law of laws.filter(({ dialects }) => dialects.includes('pywb'))) {
 *   fc.assert(fc.property(law.urls(), (url) => law.holds(myKey, url)));
 * }
 * ```
 */
export const laws: readonly Law[] = [
  {
    name: 'a key is not empty and holds no blank or control character',
    dialects: ALL,
    urls: messyUrls,
    holds: (keyOf, url) => /^[^\0- \x7f]+$/.test(keyOf(url)),
  },
  ignores('http and https share a key', ALL, (url) =>
    /:(?:80|443)\//.test(url) ? url : url.replace(/^https?/, (scheme) => (scheme === 'http' ? 'https' : 'http')),
  ),
  ignores('the default port does not count', ALL, (url) => url.replace(/^(http:\/\/[^/:]+)\//, '$1:80/')),
  ignores('user info does not count', ALL, (url) => url.replace(/\/\/(?!www)/, '//user:secret@')),
  ignores('one www label does not count', ALL, (url) => url.replace(/\/\/(?!www)/, '//www.')),
  ignores('the case of the path does not count', ALL, (url) => url.replace(/\/a(?=\?|$)/, '/A')),
  ignores('the order of arguments does not count', ALL, reverseArguments),
  ignores('a dot segment does not count', ALL, (url) => url.replace(/(?<=\w)\//, '/./')),
  ignores('the fragment does not count', except('jwarc'), (url) => `${url}#top`),
  ignores('a trailing slash does not count', except('warcio', 'cobalt'), (url) => url.replace(/\/a(?=\?|$)/, '/a/')),
  ignores('an escaped small letter does not count', except('warcio'), (url) => url.replace(/\/a(?=\?|$)/, '/%61')),
  { name: 'the URL that a key spells has that key', dialects: ['cobalt'], urls: messyUrls, holds: keysItsOwnUrl },
];
