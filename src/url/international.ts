import { hostToAscii } from './idna2003.js';
import { MAX_LENGTH, ordinaryKey } from './shortcut.js';

const ORIGIN = /^(https?:\/\/)([-.\d_a-z]*[^\0-\x7f][-.\w\x80-\uffff]*)(?![^#/:?])/;
const PLAIN_HOST = /^[-.\d_a-z]+$/;
/** Matches text of which `encodeURI` escapes only what is not ASCII, and the percent sign. */
const TAME_TEXT = /^[!#-;=?-Z_a-z~\x80-\ud7ff\ue000-\uffff]*$/;

/** Escaping does not change a key, and the engine does it several times as fast as the steps would. */
const escapeText = (text: string): string => (TAME_TEXT.test(text) ? encodeURI(text).replaceAll('%25', '%') : text);

/** The `pywb` key of an http(s) URL that is ordinary but for an international host. That is the key of its ASCII form. */
export function internationalKey(url: string): string | undefined {
  const match = url.length <= MAX_LENGTH ? ORIGIN.exec(url) : null;
  if (!match) return undefined;
  const [origin, scheme, host] = match;
  const ascii = hostToAscii(host, 'python');
  if (ascii === undefined || !PLAIN_HOST.test(ascii)) return undefined;
  return ordinaryKey(scheme + ascii + escapeText(url.slice(origin.length)));
}
