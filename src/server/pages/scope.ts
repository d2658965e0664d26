// What the text in the search box stands for.
import { domainToUnicode } from 'node:url';
import type { Index } from '../../lookup/index.js';
import type { MatchType } from '../../lookup/query.js';
import { completeUrl } from '../../lookup/ranges.js';
import type { Stop } from '../../core/pace.js';
import { MATCH_TYPES, type Search } from './search.js';

/** The URLs that a search covers. */
export interface Scope {
  /** It has no wildcard, and is empty for the whole archive. */
  readonly url: string;
  readonly match: MatchType;
}

/** The scope that is shown, and the one that was asked for if that is another, which has no captures. */
export interface ScopeChoice {
  readonly scope: Scope;
  readonly emptyScope?: Scope;
  /** It is set if no reading of the search finds anything. */
  readonly isEmpty?: true;
}

/** Matches what text picks up unseen when it is copied. The joiners stay, since host names can have them. */
const INVISIBLE = /[\t\n\r\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]/g;
const ENCLOSED = /^(?:<(.*)>|["“„](.*)["”“]|['‘](.*)['’])$/s;
const SCHEME_AND_HOST = /^(?:https?:\s*\/\/)?[^/?#]*/i;
const ANY_SUBDOMAIN = /^(?:https?:\/\/)?\*\.?(?=[^*/])/i;
/** Matches the address of a memento here, in pywb or in the Wayback Machine, up to the archived URL. */
const REPLAY_PREFIX =
  /^(?:[^?#]*?\/)??(?:(?:\d{4,17}\*?|\*)(?:~[\da-f]{8})?(?:[a-z]{2}_)?|timegate|timemap\/link)\/(?=https?:\/|[^/]+\.[^/])/i;

function tidy(typed: string): string {
  const visible = typed.replace(INVISIBLE, '').trim();
  const bare = visible.replace(ENCLOSED, '$1$2$3').trim();
  // The keyboard of a phone puts a blank after each dot.
  return bare.replace(SCHEME_AND_HOST, (start) =>
    start
      .split(/([.:]|\/\/)/)
      .map((part) => part.trim())
      .join(''),
  );
}

/** A wildcard says more than `match`, which a link may carry over from an earlier search. */
function scopeOfText(text: string, match: MatchType | undefined): Scope {
  const url = text.replace(ANY_SUBDOMAIN, '').replace(/\*$/, '');
  if (ANY_SUBDOMAIN.test(text)) return { url, match: 'domain' };
  if (url === '' || !text.endsWith('*')) return { url, match: url === '' ? 'prefix' : (match ?? 'exact') };
  return { url, match: match === undefined || match === 'exact' ? 'prefix' : match };
}

const parse = ({ url }: Scope): URL | null => URL.parse(completeUrl(url));

/** The host as people write it, or nothing for a URL without one. */
export function hostOf(scope: Scope): string {
  const name = parse(scope)?.hostname ?? '';
  return domainToUnicode(name) || name;
}

/** Keys have an IPv6 address without its brackets. */
export const addressOfHost = (host: string): string => (/^(?!\[).*:/.test(host) ? `[${host}]` : host);

/** The scopes that a URL can be searched in, the narrowest first. All below a home page is just its site. */
export function scopesAround(scope: Scope): Scope[] {
  if (scope.url === '') return [scope];
  const url = parse(scope);
  const isHome = url?.pathname === '/' && url.search === '';
  const isUseful = (match: MatchType): boolean => {
    if (match === scope.match || match === 'exact') return true;
    return match === 'prefix' ? !isHome : Boolean(url?.hostname);
  };
  return MATCH_TYPES.filter(isUseful).map((match) => ({ url: scope.url, match }));
}

export const widerScopes = (scope: Scope): Scope[] =>
  scopesAround(scope).filter(({ match }) => MATCH_TYPES.indexOf(match) > MATCH_TYPES.indexOf(scope.match));

async function firstWithCaptures(index: Index, scopes: readonly Scope[], signal: Stop): Promise<Scope | undefined> {
  for (const scope of scopes) {
    if (await index.lookup(scope.url, { match: scope.match, signal }).first()) return scope;
  }
  return undefined;
}

/** The narrowest reading of a search that finds something. The address of a replay can itself have been archived. */
export async function chooseScope(index: Index, search: Search, signal: Stop): Promise<ScopeChoice> {
  const text = tidy(search.url);
  const typed = scopeOfText(text, search.match);
  if (await firstWithCaptures(index, [typed], signal)) return { scope: typed };
  const archivedUrl = text.replace(REPLAY_PREFIX, '').replace(/^(https?:)\/(?!\/)/i, '$1//');
  const readings = archivedUrl === text ? [typed] : [scopeOfText(archivedUrl, search.match), typed];
  for (const asked of readings) {
    const candidates = asked === typed ? widerScopes(asked) : [asked, ...widerScopes(asked)];
    const scope = await firstWithCaptures(index, candidates, signal);
    if (scope) return { scope, emptyScope: scope === asked ? undefined : asked };
  }
  return { scope: /^https?:/i.test(archivedUrl) ? readings[0] : typed, isEmpty: true };
}
