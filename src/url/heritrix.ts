// The SURT forms that Heritrix uses for crawl scopes. They hardly canonicalize a URL, so they are not index keys.
import { encodeUtf8, isAscii, lowercaseAscii } from '../core/byte-string.js';
import { checkArgument, TEXT, urlText } from '../core/options.js';
import { isDefaultPort, isDottedQuad, reverseLabels } from './host.js';
import { hostToAscii } from './idna2003.js';
import { cut, removeLineBreaks, splitUrl, trimControls } from './parts.js';
import { removeDotSegments } from './path.js';
import { escaper } from './percent.js';
import { lowercaseText } from './unicode.js';

const URI = /^(\w+:\/\/)(?:([-\w.!~*'()%;:&=+$,]+)@)?(.[^/]*)(\/.*)?$/s;
const SURT_URI = /^(\w+:\/\/)\(([^/]*?)(:\d+)?(?:@([^/@]*))?\)(\/.*)?$/s;
const MAX_REPAIRED_LENGTH = 2083;

/** Lowercases one letter at a time, as Heritrix does, so `Σ` never becomes a final `ς` and `İ` becomes a plain `i`. */
const lowercaseLetters = (text: string): string => lowercaseText(text.replaceAll('Σ', 'σ').replaceAll('İ', 'i'));

const escapePath = /* @__PURE__ */ escaper(/[^-\w~.*/=&+,:;@$!()%|']/);
const escapeQuery = /* @__PURE__ */ escaper(/[^-\w~.*/=&+,:;@$!()%|'{}[\]^?]/);

/**
 * Heritrix's SURT form of a URL. Text that is not shaped like a URL comes back as it is.
 *
 * @example
 * ```ts
 * toHeritrixSurt('http://me@www.Example.com:81/a?b#c'); // 'http://(com,example,www,:81@me)/a?b#c'
 * ```
 */
export function toHeritrixSurt(url: string | URL): string {
  const text = urlText(url);
  const match = /[ \t-\r]/.test(text) ? null : URI.exec(text);
  if (!match) return text;
  const [, scheme, userinfo, authority, rest = ''] = match;
  const port = /(?<=.):\d+$/s.exec(authority)?.[0] ?? '';
  const host = authority.slice(0, authority.length - port.length);
  // A dot at the very end stays with the last label.
  const reversed = host.slice(0, -1).split('.').reverse();
  reversed[0] += host.slice(-1);
  const labels = isDottedQuad(host) ? host : `${reversed.join(',')},`;
  return lowercaseLetters(`${scheme}(${labels}${port}${userinfo ? `@${userinfo}` : ''})${rest}`);
}

/** The inverse of {@link toHeritrixSurt}, except that letter case is not restored. */
export function fromHeritrixSurt(surt: string): string {
  checkArgument('the SURT', surt, TEXT);
  const match = SURT_URI.exec(surt);
  if (!match) return surt;
  const [, scheme, labels, port = '', userinfo, rest = ''] = match;
  return `${scheme}${userinfo ? `${userinfo}@` : ''}${labels.replace(/,$/, '').split(',').reverse().join('.')}${port}${rest}`;
}

/** A port with its colon, nothing for the default one, or `undefined` if Heritrix refuses it. */
function repairPort(text: string, scheme: string): string | undefined {
  if (text && !(/^-?\d+$/.test(text) && Number(text) !== 0 && Number(text) <= 65535)) return undefined;
  const digits = text.replace(/^0+/, '');
  return !digits || digits === '-1' || isDefaultPort(digits, scheme) ? '' : `:${digits}`;
}

/** User info, host and port as Heritrix repairs them, or `undefined` if it refuses them. */
function repairAuthority(text: string, scheme: string): string | undefined {
  const authority = text.replace(/(?:%20){1,64}$/, '');
  const userinfo = authority.slice(0, authority.indexOf('@') + 1);
  const [name, portText] = cut(authority.slice(userinfo.length), ':');
  const host = (isAscii(name) ? name : hostToAscii(name, 'java'))?.toLowerCase();
  if (!host || !/^[-\w.]+$/.test(host) || /^\.|\.\./.test(host)) return undefined;
  const port = repairPort(portText ?? '', scheme);
  if (port === undefined) return undefined;
  return escapePath(encodeUtf8(userinfo)) + (portText === undefined ? host.replace(/\.$/, '') : host) + port;
}

/** Heritrix's repair of a URL that it meets in a crawl, or `undefined` where that fails. */
function repair(url: string): string | undefined {
  const [resource, query] = cut(cut(removeLineBreaks(trimControls(url.replaceAll('\xa0', ' '))), '#')[0], '?');
  const parts = splitUrl(resource.replaceAll('\\', '/').replace(/^(https?:\/\/)\/+/i, '$1'));
  const scheme = lowercaseAscii(parts.scheme);
  const tail = query ? `?${escapeQuery(encodeUtf8(query))}` : '';
  if (!/^[a-z][a-z0-9+.-]*$/.test(scheme) || !resource.includes(':')) return undefined;
  if (parts.host === '' && parts.path === '' && query !== undefined) return `${scheme}:/${tail}`;
  if (!parts.host)
    return /^https?$/.test(scheme) ? undefined : `${scheme}:${escapePath(encodeUtf8(parts.path))}${tail}`;
  const authority = repairAuthority(parts.host, scheme);
  if (authority === undefined) return undefined;
  const path = escapePath(encodeUtf8(removeDotSegments(parts.path)));
  const repaired = `${scheme}://${authority}${path}${tail}`;
  return repaired.length > MAX_REPAIRED_LENGTH ? undefined : repaired;
}

const withScheme = (url: string): string => (/^[^.:]*:/.test(url) ? url : `http://${url}`);

export const repairedSurt = (url: string): string =>
  toHeritrixSurt(repair(withScheme(url)) ?? url).replace(/^https:/, 'http:');

/** Matches an http(s) URL that needs no repair, and captures its host, and its path with the query. */
const SOUND_URL =
  /^https?:\/\/((?:[\w-]+\.)+[a-z][\w-]*)((?:\/(?!\.)[-\w~.*=&+,:;@$!()%|']*)*(?:\?[-\w~.*/=&+,:;@$!()%|'{}[\]^?]+)?)$/;

/** A fast {@link repairedSurt}, with `end` appended. It returns `undefined` for a URL that may need repair. */
export function soundSurt(url: string, end: string): string | undefined {
  const match = url.length < MAX_REPAIRED_LENGTH ? SOUND_URL.exec(url) : null;
  if (!match) return undefined;
  return ('http://(' + reverseLabels(match[1]) + (match[2][0] === '/' ? ',)' : ',)/') + match[2] + end).toLowerCase();
}

/** What Heritrix compares with its prefixes: the repaired URL in SURT form, with `https` as `http`. */
export const comparableSurt = (url: string): string => soundSurt(url, '') ?? repairedSurt(url);

/**
 * The SURT prefix that Heritrix derives from a seed. A bare host covers its subdomains, and any other URL its folder.
 *
 * @example
 * ```ts
 * toSurtPrefix('example.com'); // 'http://(com,example,'
 * toSurtPrefix('https://example.com/docs/index.html'); // 'http://(com,example,)/docs/'
 * ```
 */
export function toSurtPrefix(seed: string | URL): string {
  const url = withScheme(urlText(seed));
  const repaired = repair(url) ?? url;
  let prefix = toHeritrixSurt(repaired.endsWith('/') && !url.endsWith('/') ? repaired.slice(0, -1) : repaired);
  const slashes = prefix.indexOf('//');
  if (slashes !== -1 && prefix.lastIndexOf('/') > slashes + 1) prefix = prefix.slice(0, prefix.lastIndexOf('/') + 1);
  const bracket = prefix.endsWith('/') ? -1 : prefix.lastIndexOf(')');
  return (bracket === -1 ? prefix : prefix.slice(0, bracket) + prefix.slice(bracket + 1)).replace(
    /^https:\/\//,
    'http://',
  );
}
