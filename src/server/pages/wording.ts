// Times, types and statuses in a visitor's words.
import { STATUS_CODES } from 'node:http';
import { domainToUnicode } from 'node:url';
import type { Capture } from '../../cdx/capture.js';
import { toDate } from '../../core/timestamp.js';
import { isRedirect, isRevisit } from '../../lookup/originals.js';
import type { MatchType } from '../../lookup/query.js';
import { isPage } from './matches.js';
import { hostOf, type Scope } from './scope.js';

const KINDS: readonly (readonly [type: RegExp, kind: string])[] = [
  [/html/, 'Page'],
  [/^image\//, 'Image'],
  [/^video\/|mpegurl|dash\+xml/, 'Video'],
  [/^audio\//, 'Audio'],
  [/font|woff/, 'Font'],
  [/^text\/css/, 'Style sheet'],
  [/(?:java|ecma)script/, 'Script'],
  [/pdf/, 'PDF'],
  [/^text\/dns/, 'Address lookup'],
  [/warc-fields|anvl/, "Crawler's notes"],
  [/rss|atom/, 'News feed'],
  [/msword|officedocument|opendocument|ms-excel|ms-powerpoint|rtf|epub/, 'Document'],
  [/json|xml|csv/, 'Data'],
  [/^text\//, 'Text'],
];

export const SCOPE_LABELS: Record<MatchType, string> = {
  exact: 'This address',
  prefix: 'All that start so',
  host: 'The whole site',
  domain: 'With subdomains',
};

const dayFormat = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeZone: 'UTC' });
const monthFormat = new Intl.DateTimeFormat('en-GB', { month: 'long', year: 'numeric', timeZone: 'UTC' });

export const nameOfDay = (timestamp: string): string => dayFormat.format(toDate(timestamp));
export const nameOfPeriod = (period: string): string =>
  period.length > 4 ? monthFormat.format(toDate(period)) : period;
export const nameOfHost = (host: string): string => (host.includes('xn--') && domainToUnicode(host)) || host;

export function nameOfSpan(first: string | undefined, last: string | undefined): string {
  if (!first || !last) return '';
  return nameOfDay(first) === nameOfDay(last) ? nameOfDay(first) : `${nameOfDay(first)} to ${nameOfDay(last)}`;
}

/** What a visitor gets on opening a capture. */
export function kindOf(capture: Capture): string {
  const { status = 200, mime = '' } = capture;
  if (isRedirect(status)) return `Redirect (${status})`;
  if (status >= 400) return `${STATUS_CODES[status] ?? 'Error'} (${status})`;
  if (isRevisit(capture)) return 'Repeat of an earlier capture';
  if (isPage(capture)) return 'Page';
  const kind = KINDS.find(([type]) => type.test(mime.toLowerCase()))?.[1] ?? 'File';
  return status === 200 ? kind : `${kind} (${status})`;
}

/** It fits after "captures of". */
export function nameOfScope(scope: Scope): string {
  if (scope.url === '') return 'all sites';
  const host = hostOf(scope) || scope.url;
  const names = {
    exact: scope.url,
    prefix: `addresses that start with ${scope.url}`,
    host: `the site ${host}`,
    domain: `${host} and its subdomains`,
  };
  return names[scope.match];
}
