/** A string with one character for each byte. Keys are computed on bytes, and an ASCII URL already is one. */
export type ByteString = string;

const NON_ASCII = /[^\0-\x7f]/;
const CHARACTERS_PER_CALL = 8192;
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

/** One well-formed multi-byte UTF-8 sequence (RFC 3629 section 4). */
const SEQUENCE =
  /[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f])[\x80-\xbf]|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2}/g;
const SEQUENCE_OR_STRAY_BYTE = /* @__PURE__ */ new RegExp(`${SEQUENCE.source}|([\\x80-\\xff])`, 'g');

export const isAscii = (text: string): boolean => !NON_ASCII.test(text);

export function fromBytes(bytes: Uint8Array, start = 0, end = bytes.length): ByteString {
  let text = '';
  for (let at = start; at < end; at += CHARACTERS_PER_CALL) {
    // A plain array is spread much faster than a typed one.
    const codes = new Array<number>(Math.min(CHARACTERS_PER_CALL, end - at));
    for (let i = 0; i < codes.length; i++) codes[i] = bytes[at + i];
    text += String.fromCharCode.apply(null, codes);
  }
  return text;
}

export function toBytes(text: ByteString): Uint8Array {
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** Returns the UTF-8 bytes of a text. On a short string this is several times faster than a `TextEncoder`. */
export const encodeUtf8 = (text: string): ByteString =>
  isAscii(text) ? text : unescape(encodeURIComponent(text.toWellFormed()));

export const decodeUtf8 = (bytes: ByteString): string => (isAscii(bytes) ? bytes : decoder.decode(toBytes(bytes)));

/** Rewrites each byte that is not part of a well-formed UTF-8 sequence. */
export function replaceStrayBytes(bytes: ByteString, replace: (byte: string) => string): ByteString {
  if (isUtf8(bytes)) return bytes;
  return bytes.replace(SEQUENCE_OR_STRAY_BYTE, (sequence, stray?: string) => (stray ? replace(stray) : sequence));
}

export const isUtf8 = (bytes: ByteString): boolean => isAscii(bytes.replace(SEQUENCE, ''));

export function lowercaseAscii(text: string): string {
  return isAscii(text) ? text.toLowerCase() : text.replace(/[A-Z]+/g, (capitals) => capitals.toLowerCase());
}

export const isWhitespace = (code: number): boolean => code === 0x20 || (code >= 0x09 && code <= 0x0d);

/** Removes characters from both ends. A pattern such as `/x+$/` would take quadratic time. */
export function trim(text: string, isPadding: (code: number) => boolean): string {
  let start = 0;
  while (start < text.length && isPadding(text.charCodeAt(start))) start++;
  return trimEnd(text.slice(start), isPadding);
}

export function trimEnd(text: string, isPadding: (code: number) => boolean): string {
  let end = text.length;
  while (end > 0 && isPadding(text.charCodeAt(end - 1))) end--;
  return text.slice(0, end);
}

/** Copies a substring, so that it no longer keeps its large parent string in memory. The copy also compares faster. */
export const detach = (text: string): string => [text.charAt(0), text.slice(1)].join('');
