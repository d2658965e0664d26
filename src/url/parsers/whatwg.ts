// The URL Standard's parser, for URLs with a host. The platform's `URL` is not used, since it changes between versions.
import { decodeUtf8, encodeUtf8, isAscii, lowercaseAscii, type ByteString } from '../../core/byte-string.js';
import { joinIpv4, parseOctalOrDecimal } from '../ipv4.js';
import { formatIpv6, parseIpv6 } from '../ipv6.js';
import { cut, removeLineBreaks, trimControls, type UrlParts } from '../parts.js';
import { removeDotSegments } from '../path.js';
import { decodeOnce, escaper } from '../percent.js';
import { uts46ToAscii } from '../uts46.js';

const FORBIDDEN_IN_HOST = /[\0- #%/:<>?@[\\\]^|\x7f]/;
const ESCAPED_DOT_SEGMENT = /\/(?:\.|%2e){1,2}(?=\/|$)/gi;
const NUMBER = /^(?:\d+|0x[0-9a-f]*)$/;
/** Longer international hosts are refused, since Punycode takes quadratic time and no real name is near this long. */
const MAX_UNICODE_HOST = 1024;

const escapePath = /* @__PURE__ */ escaper(/[\0- "#<>?`{}\x7f-\xff]/);
const escapeQuery = /* @__PURE__ */ escaper(/[\0- "#<>'\x7f-\xff]/);

function parseNumber(label: string): number {
  if (!NUMBER.test(label)) return NaN;
  return label.startsWith('0x') ? parseInt(label.slice(2) || '0', 16) : parseOctalOrDecimal(label);
}

function domainToAscii(domain: ByteString): string | undefined {
  if (isAscii(domain) && !/xn--/i.test(domain)) return lowercaseAscii(domain);
  if (domain.length > MAX_UNICODE_HOST) return undefined;
  return uts46ToAscii(decodeUtf8(domain));
}

export function parseHost(text: ByteString): string | undefined {
  if (text.startsWith('[')) {
    const groups = text.endsWith(']') ? parseIpv6(text.slice(1, -1)) : undefined;
    return groups && formatIpv6(groups);
  }
  const domain = domainToAscii(decodeOnce(text));
  if (!domain || FORBIDDEN_IN_HOST.test(domain)) return undefined;
  const name = domain.endsWith('.') ? domain.slice(0, -1) : domain;
  return NUMBER.test(name.slice(name.lastIndexOf('.') + 1)) ? joinIpv4(name.split('.').map(parseNumber)) : domain;
}

/**
 * Parses a URL that starts with one of the standard's special schemes, such as `http:`. Returns `undefined` if invalid.
 */
export function parseWhatwg(url: string): UrlParts | undefined {
  const [located, fragment] = cut(removeLineBreaks(encodeUtf8(trimControls(url))), '#');
  const [resource, query] = cut(located, '?');
  const [scheme, rest = ''] = cut(resource, ':');
  const [authority, path = ''] = cut(rest.replaceAll('\\', '/').replace(/^\/+/, ''), '/');
  const hostAndPort = authority.slice(authority.lastIndexOf('@') + 1);
  const colon = hostAndPort.indexOf(':', hostAndPort.startsWith('[') ? hostAndPort.indexOf(']') : 0);
  const host = parseHost(colon === -1 ? hostAndPort : hostAndPort.slice(0, colon));
  const port = colon === -1 ? '' : hostAndPort.slice(colon + 1);
  if (host === undefined || !/^\d*$/.test(port) || Number(port) > 65535) return undefined;
  return {
    scheme,
    userinfo: undefined,
    host,
    port: port ? String(Number(port)) : undefined,
    path: escapePath(removeDotSegments(`/${path}`.replace(ESCAPED_DOT_SEGMENT, decodeOnce))),
    query: query && escapeQuery(query),
    fragment,
  };
}
