import type { IndexLine } from '../cdx/line.js';
import { compareText } from '../cdx/order.js';
import { encodeUtf8, isWhitespace, trim } from '../core/byte-string.js';
import { choose, SurtkitError } from '../core/errors.js';
import { requestUrl } from '../url/request.js';
import { otherKeys } from '../url/spellings.js';
import { surt } from '../url/surt.js';
import type { MatchType, Query } from './query.js';
import { LAST, type KeyRange } from './scan.js';

/** A range to read, with a test for those of its lines that need one. */
export interface SearchRange extends KeyRange {
  readonly keep?: (line: IndexLine) => boolean;
  /** Whether it lies under a key that hardly any index uses. */
  readonly isRare?: boolean;
}

export interface Target {
  readonly match: MatchType;
  /** For `exact`, one for each key, the default first. Otherwise they are apart and in order. */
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

function splitWildcard(typed: string, match: MatchType | undefined): [string, MatchType] {
  if (match !== undefined) return [typed, match];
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

/** Where in an index the captures of a URL can be. */
export function targetOf(typed: string, query: Query): Target {
  const [bare, match] = splitWildcard(trim(typed, isWhitespace), query.match);
  const rangesOf = choose('match type', RANGES, match);
  if (bare === '' && match === 'prefix') return { match, ranges: [startingWith('')] };
  if (bare === '') throw new SurtkitError('bad-option', 'the URL is empty');
  const plainUrl = completeUrl(bare);
  const url = requestUrl(plainUrl, query);
  const key = query.dialect ? surt(url, query) : surt(url);
  const own = rangesOf(encodeUtf8(key), url);
  const others = query.dialect ? [] : otherKeys(url, key);
  // As it was typed, such as a record's `example.com:81/`, the text may have had a key of its own.
  if (plainUrl !== bare && match === 'exact' && !query.dialect && /^[^/]*:/.test(bare))
    own.push(...rangesOf(encodeUtf8(surt(bare)), bare));
  if (others.length === 0) return { match, ranges: own };

  const searchRangesOf = (other: string): SearchRange[] =>
    rangesOf(encodeUtf8(other), url).map(({ start, end }) => ({ start, end, keep, isRare: !isSurt(other) }));
  // Another dialect may file other URLs under its key, so each line's own URL decides.
  function keep(line: IndexLine): boolean {
    const lineKey = surt(line.field('url') ?? '');
    if (match === 'exact') return lineKey === (url === plainUrl ? key : surt(plainUrl));
    return own.some((range) => holds(range, `${encodeUtf8(lineKey)} `) && (range.keep?.(line) ?? true));
  }
  if (match !== 'exact') return { match, ranges: combine(own, others.flatMap(searchRangesOf), keep) };
  for (const other of others) if (own.length === 1 || own[1].start !== `${other} `) own.push(searchRangesOf(other)[0]);
  return { match, ranges: own };
}
