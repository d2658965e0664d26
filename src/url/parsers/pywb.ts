import { encodeUtf8, isWhitespace, trim, trimEnd } from '../../core/byte-string.js';
import { cut, hasScheme, removeLineBreaks, splitUrl, type UrlParts } from '../parts.js';

const isColon = (code: number): boolean => code === 0x3a;

const isPort = (text: string): boolean => /^\d+$/.test(text) && Number(text) <= 65535;

/** Keeps only the last scheme of an opening run such as `http://https://`. */
function dropRepeatedSchemes(url: string): string {
  const scheme = /https?:\/\//y;
  let last = 0;
  for (let match = scheme.exec(url); match; match = scheme.exec(url)) last = match.index;
  return url.slice(last);
}

/** Drops leading zeros. A port of 0 counts as none. */
const normalizePort = (text: string | undefined): string | undefined =>
  Number(text) ? String(Number(text)) : undefined;

function splitHostAndPort(authority: string): [string, string | undefined] {
  const hostAndPort = trimEnd(authority.slice(authority.lastIndexOf('@') + 1), isColon);
  const [, bracketed] = cut(hostAndPort, '[');
  if (bracketed === undefined) return cut(hostAndPort, ':');
  const [host, rest = ''] = cut(bracketed, ']');
  return [host, cut(rest, ':')[1]];
}

/** Parses as Python's `surt` package does. Where that throws, the key is the URL. */
export function parsePywb(url: string): UrlParts | string {
  if (url.startsWith('filedesc')) return url;
  const text = removeLineBreaks(trim(encodeUtf8(url), isWhitespace));
  if (text === '') return url;

  const {
    scheme,
    host: authority = '',
    path,
    query: queryText,
    fragment,
  } = splitUrl(dropRepeatedSchemes(hasScheme(text) ? text : `http://${text}`));
  // An empty query is kept only if the whole URL ends in `?`, even if that `?` is in the fragment.
  const query = queryText || (text.endsWith('?') ? '' : undefined);
  const [host, portText] = splitHostAndPort(authority);
  if (portText && !isPort(portText)) return url;
  const port = normalizePort(portText);

  if (host === '' && path !== '' && scheme.startsWith('http')) {
    const [first, rest = ''] = cut(path.replace(/^\/+/, ''), '/');
    return { scheme, userinfo: undefined, host: first || undefined, port, path: `/${rest}`, query, fragment };
  }
  return { scheme, userinfo: undefined, host: host || undefined, port, path, query, fragment };
}
