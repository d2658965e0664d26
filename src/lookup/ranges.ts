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

/** A range to read, with a test for those of its lines that need one. */
export interface SearchRange extends KeyRange {
  readonly keep?: (line: IndexLine) => boolean;
  /** Whether it lies under a key that hardly any index uses. */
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

/** The ranges of a host on every port. In a key without `)` the host is in the usual order, so subdomains lie elsewhere. */
function hostRanges(key: string, withSubdomains: boolean): KeyRange[] {
  const host = /^[^/)]*/.exec(key)![0].replace(/(?<!:.*):\d+$|(?<=\]):\d+$/, '');
  const ports = { start: `${host}:0`, end: `${host}::` };
  if (!isSurt(key)) return [startingWith(`${host}/`), ports];
  return withSubdomains
    ? [startingWith(`${host})`), startingWith(`${host},`), ports]
    : [startingWith(`${host})`), ports];
}

/** Most dialects file `/dir/` as `/dir`, so that key is read too, for those of its URLs that have the slash. */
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

/** Cuts ranges where they overlap. What lies in one of `own` is kept by that one's rule, and the rest by `keep`. */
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

/** People leave out the scheme, and `example.com:8080` must not be taken for one. */
export const completeUrl = (url: string): string =>
  /^[a-z][a-z0-9+.-]*:(?!\d{1,5}(?:[/?#]|$))|^-$/i.test(url) ? url : `http://${url.replace(/^\/\//, '')}`;

/** Adds the keys that warcio.js gives to a request other than GET, for an exact match. */
function addWarcioRequests(ranges: SearchRange[], url: string, query: Query): void {
  const requestUrls = warcioRequestUrls(url, query);
  if (requestUrls.length === 0) return;
  const urlKey = surt(url);
  // warcio.js drops parts of a body, so in another indexer's lines the same key means another request. Its own lines
  // are told by their JSON, which has no blank after a colon.
  const keep = (line: IndexLine): boolean => line.text.includes('"url":"') && surt(line.field('url') ?? '') === urlKey;
  for (const keyedUrl of requestUrls) {
    const key = surt(keyedUrl, { dialect: query.dialect });
    for (const spelled of query.dialect ? [key] : [key, ...otherKeys(keyedUrl, key)]) {
      const [range] = RANGES.exact(encodeUtf8(spelled), keyedUrl);
      if (!ranges.some(({ start }) => start === range.start)) ranges.push({ ...range, keep, isRare: !isSurt(spelled) });
    }
  }
}

/** The URL whose key stands for a query's request. */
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
  // Another dialect may file other URLs under the same key, so there each line's own URL decides.
  const rangesOfOther = (other: string, keep: SearchRange['keep']): SearchRange[] =>
    rangesOf(encodeUtf8(other), url).map(({ start, end }) => ({ start, end, keep, isRare: !isSurt(other) }));

  if (match !== 'exact') {
    if (others.length === 0) return { match, ranges: own };
    const keep = (line: IndexLine): boolean => belongsTo(own, line);
    const otherRanges = others.flatMap((other) => rangesOfOther(other, keep));
    return { match, ranges: combine(own, otherRanges, keep) };
  }

  // Text such as a record's `example.com:81/` may have been filed as it stands, with its host taken for a scheme.
  if (plainUrl !== bare && !query.dialect && /^[^/]*:/.test(bare)) own.push(...rangesOf(encodeUtf8(surt(bare)), bare));
  const keep = (line: IndexLine): boolean =>
    surt(line.field('url') ?? '') === (url === plainUrl ? key : surt(plainUrl));
  for (const other of others) {
    const [range] = rangesOfOther(other, keep);
    if (range.start !== own.at(1)?.start) own.push(range);
  }
  addWarcioRequests(own, plainUrl, query);
  return { match, ranges: own };
}

/** An exact target with the keys that a collection treats as its own. */
export function withAliases(target: Target, aliasesOf: (key: string) => readonly string[]): Target {
  if (target.match !== 'exact') return target;
  const key = target.ranges[0].start.slice(0, -1);
  const others = [...new Set(aliasesOf(key))]
    .filter((other) => other !== key)
    .flatMap((other) => RANGES.exact(other, ''));
  const own = target.ranges.filter(({ start }) => !others.some((other) => other.start === start));
  return { ...target, ranges: [...own, ...others] };
}
