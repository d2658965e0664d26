import type { IndexLine } from '../cdx/line.js';
import { compareText } from '../cdx/order.js';
import { encodeUtf8, isWhitespace, trim } from '../core/byte-string.js';
import { choose, SurtkitError } from '../core/errors.js';
import { requestUrl } from '../url/request.js';
import { otherKeys } from '../url/spellings.js';
import { surt } from '../url/keys.js';
import { warcioRequestUrls } from '../url/warcio-requests.js';
import type { MatchType, Query } from './query.js';
import { LAST, type KeyRange } from './scan.js';

/** A range of keys to read. If `keep` is set, only the lines that pass it are results. */
export interface SearchRange extends KeyRange {
  readonly keep?: (line: IndexLine) => boolean;
  /** Whether the range is under a key that few indexes use, so that it is probably empty. */
  readonly isRare?: boolean;
}

/** The parts of an index that a query has to read. */
export interface Target {
  readonly match: MatchType;
  /** An exact match has one range for each key, the default key first. Other matches have disjoint ranges, in order. */
  readonly ranges: readonly SearchRange[];
}

const startingWith = (prefix: string): KeyRange => ({ start: prefix, end: prefix + LAST });
const holds = ({ start, end }: KeyRange, position: string): boolean => position >= start && position < end;
const isSurt = (key: string): boolean => /^[^/]*\)/.test(key);
const pathEndsInSlash = (url: string): boolean => /^[^?#]*\/(?:[?#]|$)/.test(url);

/**
 * Returns the ranges of a host on every port. In a non-SURT key the host is not reversed, so no range covers
 * subdomains.
 */
function hostRanges(key: string, withSubdomains: boolean): KeyRange[] {
  const host = /^[^/)]*/.exec(key)![0].replace(/(?<!:.*):\d+$|(?<=\]):\d+$/, '');
  const ports = { start: `${host}:0`, end: `${host}::` };
  if (!isSurt(key)) return [startingWith(`${host}/`), ports];
  return withSubdomains
    ? [startingWith(`${host})`), startingWith(`${host},`), ports]
    : [startingWith(`${host})`), ports];
}

/**
 * Returns the ranges of a prefix. Most dialects key `/dir/` as `/dir`, so that key is read too, and filtered by URL.
 */
function prefixRanges(key: string, url: string): SearchRange[] {
  if (url.endsWith('?') && !key.includes('?')) return [startingWith(`${key}?`)];
  if (!url.endsWith('/') || url.includes('?') || key.endsWith('/')) return [startingWith(key)];
  const keep = (line: IndexLine): boolean => pathEndsInSlash(line.field('url') ?? '');
  return [{ ...startingWith(`${key} `), keep }, startingWith(`${key}/`), { ...startingWith(`${key}?`), keep }];
}

const RANGES: Record<MatchType, (key: string, url: string) => SearchRange[]> = {
  exact: (key) => [{ start: `${key} `, end: `${key}!` }],
  prefix: prefixRanges,
  host: (key) => hostRanges(key, false),
  domain: (key) => hostRanges(key, true),
};

/** Merges ranges into disjoint ones. A part within `own` keeps that range's filter, and any other part gets `keep`. */
function combine(
  own: readonly SearchRange[],
  others: readonly SearchRange[],
  keep: SearchRange['keep'],
): SearchRange[] {
  const bounds = [...new Set([...own, ...others].flatMap(({ start, end }) => [start, end]))].sort(compareText);
  return bounds.flatMap((start, i) => {
    const ours = own.find((range) => holds(range, start));
    const theirs = others.find((range) => holds(range, start));
    return ours || theirs
      ? [{ start, end: bounds[i + 1], keep: ours ? ours.keep : keep, isRare: !ours && theirs?.isRare }]
      : [];
  });
}

/** Whether a line would be among `ranges` if it had the default key of its URL. */
function belongsTo(ranges: readonly SearchRange[], line: IndexLine): boolean {
  const position = `${encodeUtf8(surt(line.field('url') ?? ''))} `;
  return ranges.some((range) => holds(range, position) && (range.keep?.(line) ?? true));
}

/** Takes the `*` off a URL, and gives the match type that it stands for. */
function splitWildcard(typed: string, match: MatchType | undefined): [string, MatchType] {
  if (match !== undefined) return [typed, match];
  if (!typed.includes('*')) return [typed, 'exact'];
  if (/^(?:https?:\/\/)?\*\.[^/]*\/(?!\*?$)/.test(typed)) {
    throw new SurtkitError(
      'bad-option',
      '*.host stands for a whole domain, and cannot have a path; filter on the URL instead',
    );
  }
  if (/^(?:https?:\/\/)?\*\./.test(typed)) return [typed.replace('*.', '').replace(/\*$/, ''), 'domain'];
  return typed.endsWith('*') ? [typed.slice(0, -1), 'prefix'] : [typed, 'exact'];
}

/** Adds `http://` to a URL without a scheme. The host in `example.com:8080` is not mistaken for a scheme. */
export const completeUrl = (url: string): string =>
  /^[a-z][a-z0-9+.-]*:(?!\d{1,5}(?:[/?#]|$))|^-$/i.test(url) ? url : `http://${url.replace(/^\/\//, '')}`;

/** For an exact lookup of a request other than GET, adds to `ranges` the keys that warcio.js would give it. */
function addWarcioRequests(ranges: SearchRange[], url: string, query: Query): void {
  const requestUrls = warcioRequestUrls(url, query);
  if (requestUrls.length === 0) return;
  const urlKey = surt(url);
  // warcio.js drops parts of a body, so in another indexer's lines the same key means another request. Its own lines
  // are recognized by their JSON, which has no space after a colon.
  const keep = (line: IndexLine): boolean => line.text.includes('"url":"') && surt(line.field('url') ?? '') === urlKey;
  for (const keyedUrl of requestUrls) {
    const key = surt(keyedUrl, { dialect: query.dialect });
    for (const spelled of query.dialect ? [key] : [key, ...otherKeys(keyedUrl, key)]) {
      const [range] = RANGES.exact(encodeUtf8(spelled), keyedUrl);
      if (!ranges.some(({ start }) => start === range.start)) ranges.push({ ...range, keep, isRare: !isSurt(spelled) });
    }
  }
}

/** Returns the URL to make a key from. For a POST or PUT query, the method and body are appended to it. */
const keyedUrlOf = (url: string, { method, body, contentType }: Query): string =>
  (method ?? body) === undefined ? url : requestUrl(url, { method, body, contentType });

/** Where in an index the captures of a URL can be. */
export function targetOf(typed: string, query: Query): Target {
  const [bare, match] = splitWildcard(trim(typed, isWhitespace), query.match);
  const rangesOf = choose('match type', RANGES, match);
  if (bare === '' && match === 'prefix') return { match, ranges: [startingWith('')] };
  if (bare === '') throw new SurtkitError('bad-option', 'the URL is empty');
  const plainUrl = completeUrl(bare);
  const url = keyedUrlOf(plainUrl, query);
  const key = query.dialect ? surt(url, { dialect: query.dialect }) : surt(url);
  const own = rangesOf(encodeUtf8(key), url);
  const others = query.dialect ? [] : otherKeys(url, key);
  // Another dialect may give other URLs the same key, so lines under its keys are filtered by their `url` field.
  const rangesOfOther = (other: string, keep: SearchRange['keep']): SearchRange[] =>
    rangesOf(encodeUtf8(other), url).map(({ start, end }) => ({ start, end, keep, isRare: !isSurt(other) }));

  if (match !== 'exact') {
    if (others.length === 0) return { match, ranges: own };
    const keep = (line: IndexLine): boolean => belongsTo(own, line);
    const otherRanges = others.flatMap((other) => rangesOfOther(other, keep));
    return { match, ranges: combine(own, otherRanges, keep) };
  }

  // An indexer may have keyed a URL such as `example.com:81/` as written, taking its host for a scheme.
  const literalKey = plainUrl !== bare && !query.dialect && /^[^/]*:/.test(bare) ? surt(bare) : key;
  if (literalKey !== key) own.push(...rangesOf(encodeUtf8(literalKey), bare));
  const keep = (line: IndexLine): boolean =>
    surt(line.field('url') ?? '') === (url === plainUrl ? key : surt(plainUrl));
  for (const other of others) {
    const [range] = rangesOfOther(other, keep);
    if (range.start !== own.at(1)?.start) own.push(range);
  }
  addWarcioRequests(own, plainUrl, query);
  return { match, ranges: own };
}

/** Adds to an exact match the keys that a collection has as aliases of its key. */
export function withAliases(target: Target, aliasesOf: (key: string) => readonly string[]): Target {
  if (target.match !== 'exact') return target;
  const key = target.ranges[0].start.slice(0, -1);
  const others = [...new Set(aliasesOf(key))]
    .filter((other) => other !== key)
    .flatMap((other) => RANGES.exact(other, ''));
  const own = target.ranges.filter(({ start }) => !others.some((other) => other.start === start));
  return { ...target, ranges: [...own, ...others] };
}
