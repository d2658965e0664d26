import { encodeUtf8, lowercaseAscii } from '../../core/byte-string.js';
import { parseIpv6 } from '../ipv6.js';
import { formatKey } from '../layout.js';
import { cut, hasScheme, removeLineBreaks, splitUrl, trimControls, type UrlParts } from '../parts.js';
import { aggressiveUrl } from './urlcanon.js';
import { parseJavaInteger } from './wayback.js';

const JAVA_SCHEME = /^(?:https?|ftp|file|mailto|jrt|jmod):/i;

/** Parses as `java.net.URL` does, and gives `undefined` where that throws. */
function parseJavaUrl(text: string): UrlParts | undefined {
  if (!JAVA_SCHEME.test(text)) return undefined;
  const parts = splitUrl(text);
  const scheme = lowercaseAscii(parts.scheme);
  const authority = parts.host ?? '';
  const hostAndPort =
    authority.indexOf('@') === authority.lastIndexOf('@') ? authority.slice(authority.indexOf('@') + 1) : '';
  const addressEnd = hostAndPort.startsWith('[') ? hostAndPort.indexOf(']') + 1 : 0;
  const [rest, portText] = cut(hostAndPort.slice(addressEnd), ':');
  if (hostAndPort.startsWith('[') && (rest !== '' || !parseIpv6(hostAndPort.slice(1, addressEnd - 1))))
    return undefined;
  const port = portText ? parseJavaInteger(portText) : -1;
  if (port === undefined || port < -1 || /[\0-\x1f\x7f]/.test(hostAndPort)) return undefined;
  return {
    ...parts,
    scheme,
    host: hostAndPort.slice(0, addressEnd) + rest,
    port: port === -1 ? undefined : String(port),
  };
}

/**
 * Makes the key of a URL that Java refuses: it is canonicalized as by urlcanon and parsed again, and no steps are run.
 */
function fallbackKey(text: string): string {
  const url = aggressiveUrl(text);
  const parts = parseJavaUrl(url);
  return parts ? formatKey(parts, { portAfterHost: true }) : url;
}

/** Parses as OutbackCDX does. A label such as `youtube-dl:` before an http(s) URL is kept in `prefix`. */
export function parseOutbackcdx(url: string): UrlParts | string {
  const labelled = /^([^/]+):(https?:\/\/.*)$/i.exec(url);
  const text = removeLineBreaks(encodeUtf8(trimControls(labelled ? labelled[2] : url)));
  const absolute = hasScheme(text) ? text : `http://${text}`;
  const parts = parseJavaUrl(absolute) ?? fallbackKey(absolute);
  if (!labelled) return parts;
  const prefix = `${lowercaseAscii(labelled[1]).replace(/^urn:transclusions$/, 'youtube-dl')}:`;
  return typeof parts === 'string' ? prefix + parts : { ...parts, prefix: encodeUtf8(prefix) };
}
