import { completeUrl } from '../../lookup/ranges.js';
import { comparableSurt, soundSurt } from '../../url/heritrix.js';
import { surt } from '../../url/surt.js';
import { looksLikeUrl } from './url-shape.js';

const HERITRIX_PREFIX = /^(?:[a-z][a-z\d+.-]*:\/\/)?\(/i;
/** The start of an index key, such as `com,example)/docs`. */
const KEY_PREFIX = /^[a-z\d-]+,(?:[\w-]+,)*(?:[\w-]+(?::\d+)?\).*)?$/i;

/**
 * A URL in the form that Heritrix's SURT prefixes match, with a space to mark its end. User info is removed, so that it
 * cannot get a URL past a rule.
 */
export const heritrixForm = (url: string): string =>
  soundSurt(url, ' ') ?? `${comparableSurt(completeUrl(url).replace(/^(\w+:\/\/)[^/?#]*@/, '$1'))} `;

export const keyOf = (url: string): string => surt(completeUrl(url));

/** What rules compile to: Heritrix SURT prefixes, and key prefixes, which cover every spelling of a URL. */
export interface Prefixes {
  readonly heritrix: string[];
  readonly keys: string[];
}

/**
 * The key prefixes of a host with its ports and subdomains. Keys drop a leading `www`, so it is put back for
 * subdomains: a rule for `www.example.com` must not cover `mail.example.com`.
 */
function hostPrefixes(url: string, labels: string): string[] {
  if (/:\d+$/.test(labels)) return [`${labels})`];
  const www = /^(?:\w+:\/\/)?(www\d*)\./i.exec(url)?.[1].toLowerCase();
  return [`${labels})`, `${labels}:`, www ? `${labels},${www},` : `${labels},`];
}

function urlPrefixes(url: string, isOpen: boolean): Prefixes {
  const key = keyOf(url);
  if (!url.includes('?')) {
    const isPrefix = key.endsWith('/') || (isOpen && !url.endsWith('/'));
    return { heritrix: [], keys: isPrefix ? [key] : [`${key} `, `${key}/`, `${key}?`] };
  }
  // A key sorts its query arguments, so extra ones may come before the rule's. Heritrix's form keeps their order.
  const bare = heritrixForm(url)
    .trimEnd()
    .replace(/(?<=,.*,)www\d*,(?=[:)])/, '');
  const endings = (start: string): string[] => (isOpen ? [start] : [`${start} `, `${start}&`]);
  const forms = [bare, bare.replace(/,(?=[:)])/, ',www,')];
  return { heritrix: forms.flatMap(endings), keys: key.includes('?') ? endings(key) : [] };
}

/** The prefixes of a rule, or `undefined` if it is no rule. */
export function prefixesOf(rule: string): Prefixes | undefined {
  if (rule.includes('\t')) return undefined;
  if (HERITRIX_PREFIX.test(rule))
    return { heritrix: [rule.toLowerCase().replace(/^(?:https?:\/\/)?\(/, 'http://(')], keys: [] };
  if (KEY_PREFIX.test(rule) && rule.includes(')')) return { heritrix: [], keys: [rule.toLowerCase()] };
  if (KEY_PREFIX.test(rule) && rule.split(',').length > 2)
    return { heritrix: [`http://(${rule.toLowerCase()}`], keys: [] };
  return hostOrUrlPrefixes(rule);
}

/** The prefixes of a rule such as `example.com`, `*.example.com` or `https://example.com/docs*`. */
function hostOrUrlPrefixes(rule: string): Prefixes | undefined {
  const wildcard = /^(?:https?:\/\/)?\*?\.(.*?)(?:\/\*?)?$/i.exec(rule)?.[1];
  const url = wildcard ?? rule.replace(/\*$/, '');
  const isSuffix = wildcard !== undefined && /^[\p{L}\p{M}][\p{L}\p{M}\d-]*$/u.test(wildcard);
  if (!isSuffix && (!looksLikeUrl(url) || /^(?:\w+:\/\/)?[^/]*[\s*]/.test(url))) return undefined;
  const labels = /^(?:\w+:\/\/)?[^/?]*$/.test(url) ? /^(.+)\)/.exec(keyOf(url))?.[1] : undefined;
  if (labels !== undefined) return { heritrix: [], keys: hostPrefixes(url, labels) };
  return wildcard === undefined ? urlPrefixes(url, url !== rule) : undefined;
}
