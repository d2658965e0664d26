import { encodeUtf8, isAscii, type ByteString } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';
import { checkArgument, TEXT } from '../core/options.js';
import { blankCapture, fieldNames, getField, NUMBER_FIELDS, setField, type Capture } from './capture.js';
import { checkCapture } from './check-capture.js';

const NEEDS_ESCAPING = /[^ !#-[\]-~]/;

const DELETE = 0x7f;
/** The escapes that have been needed so far, by code unit. */
const escapes = new Map<number, string>();

function escapeOf(code: number): string {
  let escape = escapes.get(code);
  if (escape === undefined) {
    escape = `\\u${code.toString(16).padStart(4, '0')}`;
    escapes.set(code, escape);
  }
  return escape;
}

const escapeUnit = (unit: string): string => escapeOf(unit.charCodeAt(0));

/** JSON as Python writes it, in ASCII only. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  let escaped = '';
  let copied = 0;
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code < DELETE) continue;
    escaped += json.slice(copied, at) + escapeOf(code);
    copied = at + 1;
  }
  return escaped + json.slice(copied);
}

const quote = (text: string): string => (NEEDS_ESCAPING.test(text) ? toJson(text) : `"${text}"`);

/** Writes a CDXJ line that holds those of `fields` that the capture has. */
export function formatCdxjFields(capture: Capture, fields: readonly string[]): string {
  const members: string[] = [];
  for (const name of fields) {
    // An extra field may itself be named `urlkey` or `timestamp`, and must not take the value at the start of the line.
    const isShadowed = (name === 'urlkey' || name === 'timestamp') && Object.hasOwn(capture.extra ?? {}, name);
    const value = isShadowed ? capture.extra![name] : getField(capture, name);
    if (value === undefined) continue;
    const isText = typeof value === 'string' || (typeof value === 'number' && NUMBER_FIELDS.has(name));
    members.push(`${quote(name)}: ${isText ? quote(String(value)) : toJson(value)}`);
  }
  return `${capture.urlkey} ${capture.timestamp} {${members.join(', ')}}`;
}

/** Writes a capture as a CDXJ line, without a line end, just as cdxj-indexer does. */
export function formatCdxj(capture: Capture): string {
  checkCapture(capture);
  return cdxjLineOf(capture);
}

/** {@link formatCdxj} without its checks, for captures that we made or read ourselves. */
export function cdxjLineOf(capture: Capture): string {
  const { url, mime, status, digest, length, offset, filename } = capture;
  if (capture.extra || url === '') return formatCdxjFields(capture, fieldNames(capture));
  let line = `${capture.urlkey} ${capture.timestamp} {"url": ${quote(url)}`;
  if (mime !== undefined) line += `, "mime": ${quote(mime)}`;
  if (status !== undefined) line += `, "status": "${status}"`;
  if (digest !== undefined) line += `, "digest": ${quote(digest)}`;
  if (length !== undefined) line += `, "length": "${length}"`;
  if (offset !== undefined) line += `, "offset": "${offset}"`;
  if (filename !== undefined) line += `, "filename": ${quote(filename)}`;
  return `${line}}`;
}

/** Returns a capture's CDXJ line as UTF-8 bytes. The JSON is ASCII, so only the key and timestamp can need encoding. */
export function encodeCdxj(capture: Capture): ByteString {
  const line = cdxjLineOf(capture);
  return isAscii(capture.urlkey) && isAscii(capture.timestamp) ? line : encodeUtf8(line);
}

/**
 * Matches what {@link formatCdxj} writes when nothing needs escaping. Matching is three times as fast as `JSON.parse`.
 */
const USUAL_LINE = /* @__PURE__ */ new RegExp(
  /^([^ ]+) ([^ ]+) \{"url": TEXT(?:, "mime": TEXT)?(?:, "status": NUMBER)?(?:, "digest": TEXT)?, "length": NUMBER, "offset": NUMBER, "filename": TEXT\}$/.source
    .replaceAll('TEXT', '"([^"]*)"')
    .replaceAll('NUMBER', '"(0|[1-9]\\d{0,14})"'),
);

/** Whether a line has a backslash or NUL. Two searches cost less than excluding these in the line's pattern. */
export const hasEscapeOrNul = (line: string): boolean => line.includes('\\') || line.includes('\0');

function parseUsualLine(line: string): Capture | undefined {
  const match = hasEscapeOrNul(line) ? null : USUAL_LINE.exec(line);
  if (!match) return undefined;
  const capture: Capture = { urlkey: match[1], timestamp: match[2], url: match[3] };
  if (match[4] !== undefined) capture.mime = match[4];
  if (match[5] !== undefined) capture.status = +match[5];
  if (match[6] !== undefined) capture.digest = match[6];
  capture.length = +match[7];
  capture.offset = +match[8];
  capture.filename = match[9];
  return capture;
}

export function parseAnyLine(line: string): Capture | undefined {
  const keyEnd = line.indexOf(' ');
  const timeEnd = line.indexOf(' ', keyEnd + 1);
  if (keyEnd < 1 || timeEnd <= keyEnd + 1 || line[timeEnd + 1] !== '{') return undefined;
  let fields: Record<string, unknown>;
  try {
    // Some indexers leave a tab in a URL, so control characters are let through. A NUL is not, since it means damage.
    fields = JSON.parse(line.slice(timeEnd + 1).replace(/[\x01-\x1f]/g, escapeUnit)) as Record<string, unknown>;
  } catch {
    return undefined;
  }
  const capture = blankCapture(line.slice(0, keyEnd), line.slice(keyEnd + 1, timeEnd));
  for (const name in fields) setField(capture, name, fields[name]);
  return capture;
}

export const tryParseCdxj = (line: string): Capture | undefined => parseUsualLine(line) ?? parseAnyLine(line);

/** Reads one CDXJ line. Fields that {@link Capture} has no place for are kept in `extra`. */
export function parseCdxj(line: string): Capture {
  checkArgument('the line', line, TEXT);
  const capture = tryParseCdxj(line);
  if (capture) return capture;
  throw new SurtkitError(
    'damaged',
    `not a CDXJ line (key, timestamp, JSON object): ${JSON.stringify(line.slice(0, 80))}`,
  );
}
