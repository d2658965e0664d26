import { hostToAscii } from './idna2003.js';
import { MAX_LENGTH, ordinaryKey } from './shortcut.js';

const ORIGIN = /^(https?:\/\/)([-.\d_a-z]*[^\0-\x7f][-.\w\x80-\uffff]*)(?![^#/:?])/;
const PLAIN_HOST = /^[-.\d_a-z]+$/;

/** The `pywb` key of an http(s) URL that is ordinary but for an international host. That is the key of its ASCII form. */
export function internationalKey(url: string): string | undefined {
  const match = url.length <= MAX_LENGTH ? ORIGIN.exec(url) : null;
  if (!match) return undefined;
  const [origin, scheme, host] = match;
  const ascii = hostToAscii(host, 'python');
  if (ascii === undefined || !PLAIN_HOST.test(ascii)) return undefined;
  return ordinaryKey(scheme + ascii + url.slice(origin.length));
}
