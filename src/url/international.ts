import { hostToAscii } from './idna2003.js';
import { MAX_LENGTH, ordinaryKey } from './shortcut.js';

const ORIGIN = /^(https?:\/\/)([-.\d_a-z]*[^\0-\x7f][-.\w\x80-\uffff]*)(?![^#/:?])/;
const PLAIN_HOST = /^[-.\d_a-z]+$/;
/** Matches text of which `encodeURI` escapes only what is not ASCII, and the percent sign. */
const TAME_TEXT = /^[!#-;=?-Z_a-z~\x80-\ud7ff\ue000-\uffff]*$/;

/** Escapes non-ASCII text in advance. The key stays the same, and `encodeURI` is several times as fast as the steps. */
const escapeText = (text: string): string => (TAME_TEXT.test(text) ? encodeURI(text).replaceAll('%25', '%') : text);

/** The fast path for the `pywb` key of a URL with an international host. It passes the ASCII form to `ordinaryKey`. */
export function internationalKey(url: string): string | undefined {
  const match = url.length <= MAX_LENGTH ? ORIGIN.exec(url) : null;
  if (!match) return undefined;
  const [origin, scheme, host] = match;
  const ascii = hostToAscii(host, 'python');
  if (ascii === undefined || !PLAIN_HOST.test(ascii)) return undefined;
  // `+` would give a rope, and once `ordinaryKey` has met one, V8 makes it a tenth slower for every URL.
  return ordinaryKey([scheme, ascii, escapeText(url.slice(origin.length))].join(''));
}
