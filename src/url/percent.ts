import { replaceStrayBytes, type ByteString } from '../core/byte-string.js';

const PERCENT = 0x25;
const ESCAPES = /* @__PURE__ */ Array.from(
  { length: 256 },
  (_, byte) => `%${byte.toString(16).toUpperCase().padStart(2, '0')}`,
);

function hexValue(code: number): number {
  if (code >= 0x30 && code <= 0x39) return code - 0x30;
  const letter = code | 0x20;
  return letter >= 0x61 && letter <= 0x66 ? letter - 0x57 : -1;
}

/** Replaces each `%XX` by its byte. */
export function decodeOnce(text: ByteString): ByteString {
  let decoded = '';
  let copied = 0;
  for (let at = text.indexOf('%'); at !== -1; at = text.indexOf('%', at + 1)) {
    const byte = (hexValue(text.charCodeAt(at + 1)) << 4) | hexValue(text.charCodeAt(at + 2));
    if (byte < 0) continue;
    decoded += text.slice(copied, at) + String.fromCharCode(byte);
    copied = at + 3;
  }
  return copied === 0 ? text : decoded + text.slice(copied);
}

/** Decodes until nothing changes, in linear time however deep the escapes are nested. */
export function fullyDecode(text: ByteString): ByteString {
  const once = decodeOnce(text);
  if (!once.includes('%')) return once;
  // A decoded byte can only complete an escape that ends with it or after it, so one pass over a stack is enough.
  const stack: number[] = [];
  for (let i = 0; i < once.length; i++) {
    let code = once.charCodeAt(i);
    while (stack.length >= 2 && stack[stack.length - 2] === PERCENT) {
      const byte = (hexValue(stack[stack.length - 1]) << 4) | hexValue(code);
      if (byte < 0) break;
      stack.length -= 2;
      code = byte;
    }
    stack.push(code);
  }
  return stack.map((code) => String.fromCharCode(code)).join('');
}

export const escapeByte = (byte: string): string => ESCAPES[byte.charCodeAt(0)];

/** Makes a function that writes `%XX` for each byte that `unsafe`, a character class, matches. */
export function escaper(unsafe: RegExp): (text: ByteString) => ByteString {
  const isUnsafe = Array.from({ length: 256 }, (_, byte) => unsafe.test(String.fromCharCode(byte)));
  return (text) => {
    const first = text.search(unsafe);
    if (first === -1) return text;
    let escaped = '';
    let copied = 0;
    for (let at = first; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code > 0xff || !isUnsafe[code]) continue;
      escaped += text.slice(copied, at) + ESCAPES[code];
      copied = at + 1;
    }
    return escaped + text.slice(copied);
  };
}

/** The escaping that the Wayback family applies after decoding. */
export const escapeMinimally = /* @__PURE__ */ escaper(/[\0- #%\x7f-\xff]/);

/** Escapes what would break an index line or shift its columns. Works on text as well as on bytes. */
export const escapeBlanks = /* @__PURE__ */ escaper(/[\0- \x7f]/);

/** Decodes as a program that works on text does: an escape that is not valid UTF-8 stays an escape. */
export function fullyDecodeToText(text: ByteString): ByteString {
  return text.includes('%') ? replaceStrayBytes(fullyDecode(text), (byte) => escapeByte(byte).toLowerCase()) : text;
}

/** Moves the escapes that are not valid UTF-8 to the front of their run of escapes, as jwarc and OutbackCDX do. */
export function hoistStrayEscapes(text: ByteString): ByteString {
  if (!/%[89a-f]/i.test(text)) return text;
  return text.replace(/(?:%[0-9a-f]{2}){2,65536}/gi, (run) => {
    let strays = '';
    const rest = replaceStrayBytes(decodeOnce(run), (byte) => {
      strays += escapeByte(byte);
      return '';
    });
    return strays ? strays + rest.replace(/./gs, escapeByte) : run;
  });
}

const FORM_ESCAPERS = { python: /* @__PURE__ */ escaper(/[^-\w.~ ]/), browser: /* @__PURE__ */ escaper(/[^-\w.* ]/) };

/** Encodes one name or value for `application/x-www-form-urlencoded`. */
export const formEncode = (text: ByteString, flavour: keyof typeof FORM_ESCAPERS): string =>
  FORM_ESCAPERS[flavour](text).replaceAll(' ', '+');
