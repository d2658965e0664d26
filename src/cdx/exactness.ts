import { decodeUtf8, replaceStrayBytes, type ByteString } from '../core/byte-string.js';

/** The pattern of printable ASCII without blanks, quotes and backslashes. */
export const PLAIN_TEXT = /[!#-[\]-~]+/.source;
const TEXT = `"${PLAIN_TEXT}"`;
/** Matches the JSON escape of a non-ASCII character, in ranges that have no whitespace, controls or surrogates. */
const LETTER_ESCAPE =
  /\\u(?:00[b-f][\da-f]|(?:0[1-9a-f]|1[0-57-9a-f]|30(?!00)|3[1-9a-f]|[4-9a-c][\da-f]|d[0-7])[\da-f]{2})/.source;
const URL_TEXT = `"[a-z]${PLAIN_TEXT}(?:${LETTER_ESCAPE}(?:${PLAIN_TEXT})?){0,256}"`;
const DAY = /(?:0[1-9]|1[0-2])(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])(?:29|30)|(?:0[13578]|1[02])31/.source;
/** The pattern of a valid 14-digit timestamp. It leaves out 29 February, whose validity depends on the year. */
export const TIMESTAMP = `[12]\\d{3}(?:${DAY})(?:[01]\\d|2[0-3])[0-5]\\d[0-5]\\d`;
const OWN_NAMES = 'urlkey|timestamp|url|mime|mime-detected|status|digest|length|offset|filename';

/**
 * Builds the pattern of a typical capture's JSON fields. `blank` follows colons and commas; `quote` encloses numbers.
 */
function ordinaryMembers(blank: string, quote: string): string {
  const optional = (name: string, value: string): string => `(?:,${blank}"${name}":${blank}${value})?`;
  const number = `${quote}(?:0|[1-9]\\d{0,14})${quote}`;
  return [
    `"url":${blank}${URL_TEXT}`,
    optional('mime', TEXT),
    optional('mime-detected', TEXT),
    optional('status', `${quote}[1-9]\\d\\d${quote}`),
    optional('digest', '"(?:sha\\d+:)?[\\w=]+"'),
    optional('length', number),
    optional('offset', number),
    optional('filename', TEXT),
    // Further fields are allowed if no name is repeated.
    `(?:,${blank}"(?!(?:${OWN_NAMES})")([\\w:.-]+)":${blank}${TEXT}(?!.*"\\1":)){0,16}`,
  ].join('');
}

const ORDINARY_CDXJ = new RegExp(`^${PLAIN_TEXT} ${TIMESTAMP} \\{${ordinaryMembers(' ', '"')}\\}$`);
const ORDINARY_JSON = new RegExp(`^\\{"urlkey":${TEXT},"timestamp":"${TIMESTAMP}",${ordinaryMembers('', '')}\\}$`);

/** Whether a line is well-formed CDXJ that converts to every format without loss. This fast check passes nearly all. */
export const isOrdinaryCdxj = (text: ByteString): boolean => ORDINARY_CDXJ.test(text);

/** Whether a line is a well-formed JSON capture whose values every format can hold. */
export const isOrdinaryJson = (text: ByteString): boolean => ORDINARY_JSON.test(text);

export const REPEATED_NAME = 'of the fields that share a name, only the last was kept';
export const STRAY_BYTES = 'bytes that are not UTF-8 were percent-encoded';

/**
 * Percent-encodes invalid UTF-8 bytes, which would otherwise all decode to U+FFFD. In the key, escapes are lower case.
 */
export function escapeStrayBytes(text: ByteString): ByteString {
  const escape = (byte: string): string => `%${byte.charCodeAt(0).toString(16)}`;
  const keyEnd = text.indexOf(' ') + 1;
  const rest = replaceStrayBytes(text.slice(keyEnd), (byte) => escape(byte).toUpperCase());
  return replaceStrayBytes(text.slice(0, keyEnd), escape) + rest;
}

/** The numbers and colons of valid JSON, outside its strings. */
function numbersAndColons(json: string): string[] {
  const withoutStrings = json.replace(/\\[^]/g, '').replace(/"[^"]*"/g, '');
  return withoutStrings.match(/-?\d[\d.e+-]*|:/gi) ?? [];
}

/** Says what would change if a valid JSON object were parsed and written again, apart from its layout. */
export function lossInJson(json: string): string | undefined {
  const tokens = numbersAndColons(json);
  const inexact = tokens.find((token) => token !== ':' && String(Number(token)) !== token);
  if (inexact !== undefined) return `the number ${inexact.slice(0, 40)} became ${JSON.stringify(Number(inexact))}`;
  // A control character is whitespace between tokens or, in CDXJ, part of a string. A space is valid in both places.
  const fields = JSON.parse(json.replace(/[\x01-\x1f]/g, ' ')) as Record<string, unknown>;
  if (numbersAndColons(JSON.stringify(fields)).length < tokens.length) return REPEATED_NAME;
  return fields.url === '' ? 'an empty url was left out' : undefined;
}

/** Says what would change if a well-formed CDXJ line were parsed and written again. */
export const lossInCdxj = (text: ByteString): string | undefined =>
  lossInJson(decodeUtf8(text.slice(text.indexOf(' {') + 1)));
