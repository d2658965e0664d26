// Turns a lookup into the requests that any server understands alike.
import type { Capture } from '../../cdx/capture.js';
import { IndexLine } from '../../cdx/line.js';
import { decodeUtf8, encodeUtf8 } from '../../core/byte-string.js';
import { SurtkitError } from '../../core/errors.js';
import { startOfPeriod } from '../../core/timestamp.js';
import { surt } from '../../url/keys.js';
import { requestUrl } from '../../url/request.js';
import { fieldName, parseFilter } from '../filters.js';
import { endOfPeriod, toDigits } from '../query.js';
import { completeUrl, type Target } from '../ranges.js';
import type { ListRequest } from './listing.js';
import { wholeServerError } from './server-source.js';
import type { Question } from './types.js';

const TIMEMAP_FIELDS = new Set(['urlkey', 'timestamp', 'url']);

/** Makes a URL that has a key. The search for a revisit's original knows only the key. */
function urlOfKey(key: string): string {
  const [, host, port = '', path] = /^([^/:)]*)(:\d+)?\)(.*)$/s.exec(key) ?? [];
  return host === undefined ? completeUrl(key) : `http://${host.split(',').reverse().join('.')}${port}${path}`;
}

/** The URL of a question, without the wildcard that gave its match type. It is empty for a whole index. */
function plainUrlOf({ target, query }: Question): string {
  if (target.url === undefined)
    return target.match === 'exact' ? urlOfKey(decodeUtf8(target.ranges[0].start).trim()) : '';
  let url = target.url.trim();
  if (query.match === undefined && target.match === 'domain') url = url.replace('*.', '');
  if (query.match === undefined && target.match !== 'exact') url = url.replace(/\*$/, '');
  return url && completeUrl(url);
}

function keyedUrlOf(question: Question): string {
  const { method, body, contentType } = question.query;
  const url = plainUrlOf(question);
  return url && requestUrl(url, { method, body, contentType });
}

/** Whether a capture is in a target, by the server's key or by ours. Servers match somewhat more than we do. */
function isIn({ ranges }: Target, capture: Capture): boolean {
  const holds = (key: string): boolean => {
    const position = `${encodeUtf8(key)} ${capture.timestamp}`;
    const range = ranges.find(({ start, end }) => position >= start && position < end);
    return range !== undefined && (range.keep?.(IndexLine.of(capture)) ?? true);
  };
  return holds(capture.urlkey) || holds(surt(capture.url));
}

/** Returns the requests whose answers together hold all captures of a question. */
export function requestsOf(question: Question, takesEmptyQuery: boolean, file: string): ListRequest[] {
  const { target, query } = question;
  const { match } = target;
  const url = keyedUrlOf(question);
  if (url === '') throw wholeServerError(file);
  if (query.dialect !== undefined)
    throw new SurtkitError('unsupported', 'a server makes its own keys, in one dialect', { file, option: 'dialect' });
  const matches = (capture: Capture): boolean => isIn(target, capture);
  if (match === 'exact') {
    // Servers differ in how they complete a short timestamp.
    const from = toDigits('from', query.from);
    const to = toDigits('to', query.to);
    return [{ url, match, matches, from: from && startOfPeriod(from), to: to && endOfPeriod(to).slice(0, 14) }];
  }
  // No time bounds are sent with a pattern: OutbackCDX refuses them, and the Wayback Machine may then stop unannounced.
  const isFolder = match === 'prefix' && /^[^?]*\/\/[^?]*\/[^?]*\/$/.test(url);
  if (!isFolder) return [{ url, match, matches }];
  // The key of `dir/` has no slash, so a server does not count it, or `dir/?page=2`, under the prefix `dir/`.
  const requests: ListRequest[] = [
    { url, match: 'exact', matches },
    { url, match, matches },
  ];
  return takesEmptyQuery ? [...requests, { url: `${url}?`, match, matches }] : requests;
}

/** Throws if a question needs more than a TimeMap holds, which is the times of the GET requests for one URL. */
export function refuseBeyondTimeMap(question: Question, file: string): void {
  const { target, query } = question;
  function refuse(what: string, option: string): never {
    throw new SurtkitError('unsupported', `a TimeMap ${what}; use the archive's CDX API`, { file, option });
  }
  if (plainUrlOf(question) === '') return;
  if (target.match !== 'exact') refuse('lists the captures of one URL only', 'match');
  if (keyedUrlOf(question) !== plainUrlOf(question)) refuse('lists no POST or PUT requests', 'method');
  const filters = [query.filter ?? []].flat().map((given) => (typeof given === 'string' ? parseFilter(given) : given));
  const collapsed = [query.collapse ?? []].flat().flatMap((rule) => rule.split(','));
  const used = {
    filter: filters.flatMap(({ field }) => field ?? []),
    collapse: collapsed.map((rule) => rule.trim().replace(/:\d+$/, '')),
  };
  for (const [option, fields] of Object.entries(used)) {
    const lacking = fields.find((field) => !TIMEMAP_FIELDS.has(fieldName(field)));
    if (lacking !== undefined) refuse(`has no field "${lacking}"`, option);
  }
}
