import { encodeUtf8 } from '../../core/byte-string.js';
import { reverseLabels } from '../host.js';
import { cut, splitUrl, trimControls, type UrlParts } from '../parts.js';

const KNOWN_SCHEME = /^(?:https?|ftp|mms|rtsp|wais):\/\//i;

/** Java's `Integer.parseInt`, or `undefined` where it throws. */
export function parseJavaInteger(text: string): number | undefined {
  return /^[+-]?\d+$/.test(text) && Number(text) === (Number(text) | 0) ? Number(text) : undefined;
}

/** Parses as webarchive-commons does. Where that throws, the key is the URL. */
export function parseWayback(url: string): UrlParts | string {
  if (url.startsWith('filedesc') || url.startsWith('warcinfo') || url === 'dns:') return url;
  if (url.startsWith('dns:')) return `${reverseLabels(url.slice('dns:'.length))})`;
  const text = trimControls(url).replace(/[\t\r\n\u0085\u2028\u2029]/g, '');
  if (/^(?:dns|filedesc|warcinfo):/.test(text)) return url.slice(url.indexOf('(') + 1);

  const absolute = (KNOWN_SCHEME.test(text) ? text : `http://${text}`).replace(/^(https?:\/\/)\/+/, '$1');
  const { scheme, host: authority = '', path, query, fragment } = splitUrl(encodeUtf8(absolute));
  const hostAndPort = authority.slice(authority.indexOf('@') + 1);
  const addressEnd = authority.startsWith('[') ? hostAndPort.indexOf(']') + 1 : 0;
  const [rest, portText] = cut(hostAndPort.slice(addressEnd), ':');
  const host = hostAndPort.slice(0, addressEnd) + rest;
  const number = portText ? parseJavaInteger(portText) : -1;
  if (/^\.*$/.test(host) || number === undefined) return url;
  const port = number === -1 || (number === 0 && !/^https?$/i.test(scheme)) ? undefined : String(number);
  return { scheme, userinfo: undefined, host, port, path, query, fragment };
}
