// Removes session ids in linear time. The regular expressions of other tools give the same results in quadratic time.

const ASP_NET_IDS = /^\((?:[a-z]\([0-9a-z]{24}\))+\)$/i;
const ASP_NET_PLAIN_ID = /^\([0-9a-z]{24}\)$/i;

/** Session ids in a query. These patterns also match from the middle of a name, as in `osCsid=…`. */
const QUERY_IDS = [
  /jsessionid=[0-9a-z]{32}(?:&|$)/gi,
  /phpsessid=[0-9a-z]{32}(?:&|$)/gi,
  /sid=[0-9a-z]{32}(?:&|$)/gi,
  /aspsessionid[a-z]{8}=[a-z]{24}(?:&|$)/gi,
];
const QUERY_ID_HINT = /sid=|sessionid|cftoken=/i;

/** The positions of the segments that match `id` and are followed by the name of an `.aspx` page, last first. */
function aspNetSegments(segments: readonly string[], id: RegExp): number[] {
  const found: number[] = [];
  let pageLater = false;
  let pageNext = false;
  for (let i = segments.length - 1; i > 0; i--) {
    if (pageNext && id.test(segments[i])) found.push(i);
    const beforeQuery = segments[i].split('?', 1)[0].toLowerCase();
    const reachesOn: boolean = pageLater && beforeQuery.length === segments[i].length;
    pageNext = reachesOn || beforeQuery.includes('.aspx', 1);
    pageLater = reachesOn || beforeQuery.includes('.aspx');
  }
  return found;
}

function removeSegment(path: string, id: RegExp, which: 'first' | 'last'): string {
  if (!path.includes('/(')) return path;
  const segments = path.split('/');
  const position = aspNetSegments(segments, id).at(which === 'last' ? 0 : -1);
  return position === undefined ? path : segments.toSpliced(position, 1).join('/');
}

export const stripAspNetIds = (path: string): string =>
  removeSegment(removeSegment(path, ASP_NET_IDS, 'last'), ASP_NET_PLAIN_ID, 'last');

function removeLastMatch(text: string, pattern: RegExp): string {
  const last = [...text.matchAll(pattern)].at(-1);
  return last ? text.slice(0, last.index) + text.slice(last.index + last[0].length) : text;
}

function removeLastColdFusionPair(query: string): string {
  const args = query.split('&');
  const at = args.findLastIndex((arg, i) => /cfid=./i.test(arg) && /^cftoken=./i.test(args[i + 1] ?? ''));
  if (at === -1) return query;
  const before = args[at].slice(0, args[at].toLowerCase().lastIndexOf('cfid=', args[at].length - 'cfid=x'.length));
  return [...args.slice(0, at), before].join('&') + args.slice(at + 2).join('&');
}

export const mayHoldSessionId = (query: string): boolean => QUERY_ID_HINT.test(query);

/** Removes the last id of each kind with the `&` after it. The `&` before it stays. */
export function stripLastSessionIds(query: string): string {
  return mayHoldSessionId(query) ? removeLastColdFusionPair(QUERY_IDS.reduce(removeLastMatch, query)) : query;
}

const ASP_NET_SINGLE_ID = /^\([a-z]\([0-9a-z]{24}\)\)$/i;
const WHOLE_ID = /^(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24})$/i;
const LONG_ID = /^(?:jsessionid=[0-9a-z]{10,}|(?:sessionid|phpsessid|sid|aspsessionid[a-z]{8})=[0-9a-z]{16,})$/;

export const stripFirstAspNetIds = (path: string): string =>
  removeSegment(removeSegment(path, ASP_NET_SINGLE_ID, 'first'), ASP_NET_PLAIN_ID, 'first');

export const stripPlainPathIds = (path: string): string =>
  removeSegment(path, ASP_NET_PLAIN_ID, 'first').replace(/;jsessionid=[0-9a-z]{32}$/, '');

export function stripAllAspNetIds(path: string): string {
  if (!path.includes('/(')) return path;
  const segments = path.split('/');
  const ids = new Set([...aspNetSegments(segments, ASP_NET_IDS), ...aspNetSegments(segments, ASP_NET_PLAIN_ID)]);
  return segments.filter((_, i) => !ids.has(i)).join('/');
}

/** Like {@link stripLastSessionIds}, but removes every id rather than the last of each kind. */
export function stripEverySessionId(query: string): string {
  if (!mayHoldSessionId(query)) return query;
  const args = QUERY_IDS.reduce((rest, id) => rest.replace(id, ''), query).split('&');
  let kept = '';
  for (let i = 0; i < args.length; i++) {
    const at = args[i].search(/cfid=./i);
    if (at !== -1 && /^cftoken=./i.test(args[i + 1] ?? '')) kept += args[i++].slice(0, at);
    else kept += i === args.length - 1 ? args[i] : `${args[i]}&`;
  }
  return kept;
}

export const isLongSessionId = (argument: string): boolean => LONG_ID.test(argument);

export const stripNumericColdFusionPair = (query: string): string =>
  query.replace(/(?:^|&)cfid=\d+&cftoken=[-0-9a-z]+/, '');

/** Removes the session ids that are whole arguments between `&` or `?` separators. The separators stay. */
export function stripWholeSessionIds(query: string): string {
  if (!mayHoldSessionId(query)) return query;
  const hasPair = /(?:^|[&?])cfid=[^&?]/i.test(query) && /(?:^|[&?])cftoken=[^&?]/i.test(query);
  return query.replace(/[^&?]+/g, (argument) =>
    WHOLE_ID.test(argument) || (hasPair && /^cf(?:id|token)=./i.test(argument)) ? '' : argument,
  );
}
