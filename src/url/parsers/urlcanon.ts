import { decodeUtf8, encodeUtf8, lowercaseAscii, type ByteString } from '../../core/byte-string.js';
import { stripWww } from '../host.js';
import { cut, splitUrl } from '../parts.js';
import { collapseSegments, removeDotSegments, stripTrailingSlash } from '../path.js';
import { escapeMinimally, fullyDecode } from '../percent.js';
import { keepArguments, sortWholeArguments } from '../query.js';
import { isLongSessionId, stripAspNetIds, stripWholeSessionIds } from '../session-ids.js';
import { parseHost } from './whatwg.js';

const DEFAULT_PORTS = new Set(['http:80', 'ftp:21', 'ws:80', 'wss:443', 'gopher:70']);

/** Decodes a text fully, replaces invalid UTF-8 with U+FFFD, and escapes it again. */
const normalize = (text: ByteString): string => escapeMinimally(encodeUtf8(decodeUtf8(fullyDecode(text))));

/** Normalizes a host as urlcanon does, which lets an IPv6 address end in a lone colon, or in any notation of IPv4. */
function normalizeHost(host: ByteString): string {
  const repaired = host
    .replace(/(?<=^\[[\da-f:]{1,32}:)\d+\.[\d.]*(?=\]$)/i, (ipv4) => parseHost(ipv4) ?? ipv4)
    .replace(/(?<=\w):\]$/, '::]');
  return parseHost(repaired.replace(/\.{2,}/g, '.')) ?? normalize(lowercaseAscii(host));
}

function normalizeQuery(query: ByteString): string {
  if (query === '') return query;
  const args = query.split('&').map((argument) => {
    const [name, value] = cut(argument, '=');
    return value === undefined
      ? normalize(name)
      : `${normalize(name)}=${normalize(value).replaceAll('&', '%26').replaceAll('=', '%3d')}`;
  });
  const withoutIds = stripWholeSessionIds(lowercaseAscii(args.join('&')));
  return sortWholeArguments(keepArguments(withoutIds, (argument) => argument !== '' && !isLongSessionId(argument)));
}

/** The aggressive form of urlcanon's Java version, on which OutbackCDX falls back. */
export function aggressiveUrl(url: ByteString): string {
  const isSpecial = /^(?:https?|ftp|wss?|gopher):/i.test(url);
  const parts = splitUrl(
    isSpecial ? url.replace(/^[^?#]*/, (path) => path.replaceAll('\\', '/')).replace(/:\/*/, '://') : url,
  );
  const scheme = lowercaseAscii(parts.scheme).replace(/^https$/, 'http');
  let path = stripAspNetIds(lowercaseAscii(normalize(parts.path)));
  if (path.startsWith('/') || isSpecial) path = isSpecial ? collapseSegments(path) : removeDotSegments(path);
  const query = normalizeQuery(parts.query ?? '');
  const resource = stripTrailingSlash(path) + (query && `?${query}`);
  if (parts.host === undefined) return `${scheme}:${resource}`;

  const [, host, port] = /^(\[[^\]]*\]|[^:]*)(.*)$/s.exec(parts.host.slice(parts.host.lastIndexOf('@') + 1))!;
  const name = isSpecial || host.startsWith('[') ? normalizeHost(host) : normalize(host);
  return `${scheme}://${stripWww(name)}${DEFAULT_PORTS.has(scheme + port) ? '' : normalize(port)}${resource}`;
}
