// Imitates how warcio.js turns a request body into query arguments, which differs from cdxj-indexer and by release.
import { decodeUtf8, type ByteString } from '../core/byte-string.js';
import { encodeFormText } from './old-warcio.js';
import { bodyOf, methodOf, type KeyedRequest } from './request.js';

type Pair = [name: string, value: string];

/** Since release 2.4.10, the arguments are cut at this length. */
const MAX_CHARACTERS = 4096;

/** Lists a JSON value's scalars in order, with their names. An array's items are named by index, or after the array. */
function scalarsOf(json: unknown, itemNames: 'index' | 'array'): [string, unknown][] {
  const scalars: [string, unknown][] = [];
  const pending: [string, unknown][] = [['', json]];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [name, value] = next;
    if (typeof value !== 'object' || value === null) {
      scalars.push(next);
      continue;
    }
    const inheritsName = itemNames === 'array' && Array.isArray(value);
    for (const [key, member] of Object.entries(value).reverse()) pending.push([inheritsName ? name : key, member]);
  }
  return scalars;
}

const asPair = ([name, value]: [string, unknown]): Pair => [name, String(value)];

/** Writes pairs as a form in which only the last value of each name is left. */
const keepingLast = (pairs: Pair[]): string =>
  Array.from(new Map(pairs), (pair) => pair.map(encodeFormText).join('=')).join('&');

/** Writes pairs as a form in which a repeated name becomes `name.2_`, `name.3_` and so on. */
function numberingRepeats(pairs: Pair[]): string {
  const counts = new Map<string, number>();
  const numbered = pairs.map(([name, value]): Pair => {
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    return [count === 1 ? name : `${name}.${count}_`, value];
  });
  return keepingLast(numbered);
}

/**
 * Encodes a JSON body in three ways: as releases up to 1.4.3, up to 2.2, and later do. Invalid JSON gives no arguments.
 */
function encodingsOfJson(text: string): string[] {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    return [''];
  }
  const withoutNulls = scalarsOf(json, 'index').filter(([, value]) => value !== null);
  const withoutEmpty = scalarsOf(json, 'array').filter(([, value]) => value !== '');
  const older = withoutNulls.map(asPair);
  return [keepingLast(older), numberingRepeats(older), numberingRepeats(withoutEmpty.map(asPair))];
}

/**
 * Encodes multipart data as warcio.js does: it takes each part's first line, and only if no header follows the name.
 */
function encodeMultipart(text: string, contentType: string): string {
  const boundary = contentType.split('boundary=').at(1);
  const pairs: Pair[] = [];
  for (const part of boundary ? text.split(`--${boundary}`) : []) {
    const field = /name="([^"]+)"\r\n\r\n(.*)/i.exec(part.trim());
    if (field) pairs.push([field[1], field[2]]);
  }
  return keepingLast(pairs);
}

function encodingsOf(body: ByteString, contentType: string): string[] {
  switch (contentType.split(';')[0]) {
    case 'application/x-www-form-urlencoded':
      return [decodeUtf8(body)];
    case 'application/json':
    case 'text/plain':
      return encodingsOfJson(decodeUtf8(body));
    case 'multipart/form-data':
      return [encodeMultipart(decodeUtf8(body), contentType)];
    default:
      return [`__wb_post_data=${btoa(body)}`];
  }
}

/** Since release 2.3.1 the arguments are decoded once, and since 2.4.4 they are dropped if that fails. */
function decoded(query: string): string {
  try {
    return decodeURI(query);
  } catch {
    return '';
  }
}

/** Lists the URLs from which the releases of warcio.js make a request's key. They rewrite every method but GET. */
export function warcioRequestUrls(url: string, request: KeyedRequest): string[] {
  const method = methodOf(request);
  if (method === 'GET') return [];
  const { bytes, contentType } = bodyOf(request);
  const queries = encodingsOf(bytes, contentType).flatMap((query) => [
    query,
    decoded(query),
    decoded(query.slice(0, MAX_CHARACTERS)),
  ]);
  const start = `${url}${url.includes('?') ? '&' : '?'}__wb_method=${method}&`;
  return [...new Set(queries)].map((query) => start + query);
}
