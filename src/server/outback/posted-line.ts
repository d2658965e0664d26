// Turns a line that a client posts into the one that is stored.
import { NUMBER_FIELDS, setField, type Capture } from '../../cdx/capture.js';
import { encodeCdxj } from '../../cdx/cdxj.js';
import { columnsOf } from '../../cdx/columns.js';
import { IndexLine, type LineOrigin } from '../../cdx/line.js';
import { isUtf8, type ByteString } from '../../core/byte-string.js';
import { startOfPeriod } from '../../core/timestamp.js';
import { surt } from '../../url/keys.js';
import { cut } from '../../url/parts.js';
import { appendRequest, hasKeyedBody } from '../../url/request.js';
import { badRequest } from '../request-context.js';
import { STORED_NAMES } from './fields.js';
import { USUAL_LINE } from './usual-line.js';

const METHOD_ARGUMENT = '__wb_method=';
const COLUMN_COUNTS = [9, 10, 11, 14];
const MAX_TIMESTAMP_LENGTH = 17;

const argumentsOf = (key: string): string[] => cut(key, '?')[1]?.split('&') ?? [];

/** The query arguments that a key has and its URL lacks, which encode the request's method and body. */
function requestIn({ urlkey, url }: Capture): string[] {
  const request = argumentsOf(urlkey);
  // The poster may have sorted, lowercased and escaped the URL's own arguments, or left them as they were.
  const canonical = request.map((argument) => argumentsOf(surt(`http://host/?${argument}`))[0] as string | undefined);
  const own = new Map<string | undefined, number>();
  for (const argument of argumentsOf(surt(url))) own.set(argument, (own.get(argument) ?? 0) + 1);
  return request.filter((_, i) => {
    const left = own.get(canonical[i]) ?? 0;
    own.set(canonical[i], left - 1);
    return left <= 0;
  });
}

/** The URL to make a capture's key from, with any method and body appended. They come from its fields or key. */
function keyedUrlOf(capture: Capture): string {
  const [url] = cut(capture.url, '#');
  const { method, requestBody } = capture.extra ?? {};
  const isInKey = capture.urlkey.includes(METHOD_ARGUMENT) && !url.includes(METHOD_ARGUMENT);
  const body = typeof requestBody === 'string' ? requestBody : undefined;
  if (typeof method === 'string' && hasKeyedBody(method.toUpperCase()) && (body !== undefined || !isInKey))
    return appendRequest(url, method, body ?? '');
  return isInKey ? `${url}${url.includes('?') ? '&' : '?'}${requestIn(capture).join('&')}` : capture.url;
}

function withStoredNames({ extra = {}, ...standard }: Capture): Capture {
  const capture: Capture = standard;
  for (const [given, value] of Object.entries(extra)) {
    const name = STORED_NAMES.get(given) ?? given;
    if (value !== '-' && value !== null) setField(capture, name, value);
    if (NUMBER_FIELDS.has(name) && capture.extra?.[name] !== undefined)
      throw badRequest(`${name} must be a whole number, not ${JSON.stringify(value).slice(0, 40)}`);
  }
  return capture;
}

/** Checks the number of columns strictly. The index parser joins extra words, and so could accept a truncated line. */
function hasKnownColumns(text: ByteString): boolean {
  const count = text.split(' ').length;
  return COLUMN_COUNTS.includes(count) && columnsOf(text, undefined)?.[0].length === count;
}

/** Reads classic CDX or CDXJ, and gives the capture the key of its URL in the default dialect. */
export function postedCapture(text: ByteString, origin: LineOrigin): Capture {
  if (!isUtf8(text)) throw badRequest('it is not UTF-8');
  const line = IndexLine.parse(text, origin);
  if (!line || !(line.isCdxj || origin.legend || hasKnownColumns(text)))
    throw badRequest('it is neither CDXJ nor CDX of 9, 10, 11 or 14 columns');
  const capture = withStoredNames(line.capture);
  if (capture.url === '') throw badRequest('it has no URL');
  if (capture.timestamp.length > MAX_TIMESTAMP_LENGTH) throw badRequest('its timestamp has too many digits');
  if (capture.timestamp.length < 14) capture.timestamp = startOfPeriod(capture.timestamp);
  capture.urlkey = surt(keyedUrlOf(capture));
  return capture;
}

/** The CDXJ line to store for a posted one. */
export function storedLine(text: ByteString, origin: LineOrigin): ByteString {
  const match = USUAL_LINE.exec(text);
  if (!match || match[1].includes(METHOD_ARGUMENT)) return encodeCdxj(postedCapture(text, origin));
  const key = surt(match[3]);
  return key === match[1] ? text : key + text.slice(match[1].length);
}
