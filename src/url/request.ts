// Keys of requests other than GET, as cdxj-indexer makes them: the method and body become arguments of the URL.
import { decodeUtf8, encodeUtf8, fromBytes, isUtf8, type ByteString } from '../core/byte-string.js';
import { checkOptions, urlText } from '../core/options.js';
import { flattenJson } from './flatten-json.js';
import { REQUEST_OPTIONS } from './option-tables.js';
import { cut } from './parts.js';
import { decodeOnce, formEncode } from './percent.js';

/** The parts of an HTTP request, besides the URL, that affect its key. */
export interface KeyedRequest {
  /** Default: `GET`, or `POST` if there is a body. */
  readonly method?: string;
  readonly body?: string | Uint8Array;
  /**
   * The media type of the body. Default: JSON for text that starts with `{` or `[`, a form for other text, and binary
   * for bytes.
   */
  readonly contentType?: string;
}

const MAX_CHARACTERS = 4096;

const joinPairs = (pairs: Iterable<[ByteString, ByteString]>): string =>
  Array.from(pairs, (pair) => pair.map((part) => formEncode(part.slice(0, MAX_CHARACTERS), 'python')).join('=')).join(
    '&',
  );

const asBinary = (body: ByteString): string => `__wb_post_data=${btoa(body.slice(0, MAX_CHARACTERS))}`;

function asJson(body: ByteString): string | undefined {
  const pairs = isUtf8(body) ? flattenJson(decodeUtf8(body)) : undefined;
  return pairs && joinPairs(Array.from(pairs, ([name, value]) => [encodeUtf8(name), encodeUtf8(value)]));
}

function asMultipart(body: ByteString, contentType: string): string | undefined {
  const boundary = /boundary="?([^";]+)/.exec(contentType)?.[1];
  const parts = boundary === undefined ? [] : `\r\n${body}`.split(`\r\n--${boundary}`).slice(1, -1);
  const pairs: [ByteString, ByteString][] = [];
  for (const part of parts) {
    const headEnd = part.indexOf('\r\n\r\n');
    const name = /; *name=(?:"([^"]*)"|([^\s;]+))/i.exec(part.slice(0, headEnd));
    const value = part.slice(headEnd + 4);
    if (headEnd === -1 || !name || !isUtf8(value)) return undefined;
    pairs.push([name[1] ?? name[2], value]);
  }
  return parts.length === 0 ? undefined : joinPairs(pairs);
}

function encode(body: ByteString, type: string): string | undefined {
  if (type.startsWith('application/x-www-form-urlencoded'))
    return isUtf8(body) ? decodeUtf8(decodeOnce(body.replaceAll('+', ' '))) : undefined;
  if (type.startsWith('multipart/')) return asMultipart(body, type);
  if (type.startsWith('application/json')) return asJson(body) ?? '';
  return type.startsWith('text/plain') ? asJson(body) : undefined;
}

/** Encodes a request body as query arguments, cut at 4096 characters. */
export function encodeBody(body: ByteString, contentType: string): string {
  const query = encode(body, contentType) ?? asBinary(body);
  return query.length <= MAX_CHARACTERS
    ? query
    : Array.from(query.slice(0, 2 * MAX_CHARACTERS))
        .slice(0, MAX_CHARACTERS)
        .join('');
}

export const hasKeyedBody = (method: string): boolean => method === 'POST' || method === 'PUT';

export function appendRequest(url: string, method: string, encodedBody: string): string {
  return `${url}${cut(url, '?')[1] === undefined ? '?' : '&'}__wb_method=${method}${encodedBody && `&${encodedBody}`}`;
}

export const methodOf = ({ method, body }: KeyedRequest): string =>
  method?.toUpperCase() ?? (body === undefined ? 'GET' : 'POST');

/** The bytes of a request's body, with their media type as given or as the body suggests. */
export function bodyOf({ body, contentType }: KeyedRequest): { bytes: ByteString; contentType: string } {
  if (typeof body !== 'string') return { bytes: body ? fromBytes(body) : '', contentType: contentType ?? '' };
  const suggested = /^\s*[[{]/.test(body) ? 'application/json' : 'application/x-www-form-urlencoded';
  return { bytes: encodeUtf8(body), contentType: contentType ?? suggested };
}

/**
 * Appends a POST or PUT request's method and body to its URL, for use with `surt`. Other methods leave the URL as it
 * is.
 *
 * @example
 * ```ts
 * surt(requestUrl('http://example.com/find', { body: 'q=1' })); // 'com,example)/find?__wb_method=post&q=1'
 * ```
 */
export function requestUrl(url: string | URL, request: KeyedRequest): string {
  checkOptions(request, REQUEST_OPTIONS);
  const method = methodOf(request);
  if (!hasKeyedBody(method)) return urlText(url);
  const { bytes, contentType } = bodyOf(request);
  return appendRequest(urlText(url), method, encodeBody(bytes, contentType));
}
