import { encodeUtf8, trim } from '../../core/byte-string.js';
import { hasScheme, removeLineBreaks, splitUrl, type UrlParts } from '../parts.js';

/** Parses as jwarc does: nothing is repaired, and a port is whatever digits follow the last colon. */
export function parseJwarc(url: string): UrlParts | string {
  if (url.startsWith('filedesc')) return url;
  const text = removeLineBreaks(trim(encodeUtf8(url), (code) => code === 0x20));
  if (text === '') return '';
  const parts = splitUrl(hasScheme(text) ? text : `http://${text}`);
  if (parts.host === undefined) return parts;

  let host = parts.host.slice(parts.host.indexOf('@') + 1);
  const colon = host.lastIndexOf(':');
  const hasPort = colon !== -1 && /^\d*$/.test(host.slice(colon + 1));
  const port = (hasPort && host.slice(colon + 1)) || undefined;
  if (hasPort) host = host.slice(0, colon);
  return { ...parts, host: host.startsWith('[') ? host.slice(1, -1) : host, port };
}
