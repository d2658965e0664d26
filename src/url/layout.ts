import { decodeUtf8 } from '../core/byte-string.js';
import { DOT_IN_LABEL, isBareIpv6, isDottedQuad, reverseLabels } from './host.js';
import type { UrlParts } from './parts.js';
import { escapeBlanks } from './percent.js';

/** How canonical parts are written as a key. */
export interface Layout {
  /** Start with `scheme://(`. Default: false. */
  readonly withScheme?: boolean;
  /** End the host with `,)`. Default: false. */
  readonly trailingComma?: boolean;
  /** With false, write `example.com/path` for `com,example)/path`. Default: true. */
  readonly reverseHost?: boolean;
  /** With false, keep an IPv4 address in order. Default: true. */
  readonly reverseIpAddress?: boolean;
  /** Leave out a path of `/` when no query follows. Default: false. */
  readonly stripEmptyPath?: boolean;
  /**
   * Put the port after the `)`, and write an IPv4 address unreversed and without `)`, as OutbackCDX does. Default:
   * false.
   */
  readonly portAfterHost?: boolean;
}

function formatResource({ path, query, fragment }: UrlParts): string {
  return (
    (path || (query ? '/' : '')) +
    (query === undefined ? '' : `?${query}`) +
    (fragment === undefined ? '' : `#${fragment}`)
  );
}

/** Writes a key as OutbackCDX does, with the port after the `)`. */
function outbackcdxKey(url: UrlParts, host: string, opening: string, portAndResource: string): string {
  // OutbackCDX cannot parse an IPv6 address in which it has written `::` twice, and then uses the URL as the key.
  if (/^\[[^]*?::[^:]+(?::[^:]+)*::/.test(host.slice(0, 48))) return formatUrl(url);
  return (url.prefix ?? '') + opening + (isDottedQuad(host) ? host : `${reverseLabels(host)})`) + portAndResource;
}

export function formatKey(url: UrlParts, layout: Layout): string {
  const { scheme, host } = url;
  let resource = formatResource(url);
  if (layout.stripEmptyPath && resource === '/') resource = '';
  if (host === undefined) return `${scheme}:${resource}`;

  const opening = layout.withScheme ? `${scheme}:${scheme === 'dns' ? '' : '//'}` : '';
  const port = url.port === undefined ? '' : `:${url.port}`;
  if (layout.reverseHost === false) return opening + host + port + resource;
  if (layout.portAfterHost) return outbackcdxKey(url, host, opening, port + resource);
  const labels =
    layout.reverseIpAddress === false && isDottedQuad(host) ? host : reverseLabels(host).replaceAll(DOT_IN_LABEL, '.');
  return `${opening && `${opening}(`}${labels}${port}${layout.trailingComma ? ',)' : ')'}${resource}`;
}

/**
 * Formats canonical parts as a key. A string, which a parser returns for a URL that it does not split, is only escaped.
 */
export function keyOfParts(parts: UrlParts | string, layout: Layout = {}): string {
  return escapeBlanks(typeof parts === 'string' ? parts : decodeUtf8(formatKey(parts, layout))) || '-';
}

export function formatUrl(url: UrlParts): string {
  const { host, port } = url;
  const scheme = url.scheme.toLowerCase();
  if (host === undefined) return `${scheme}:${formatResource(url)}`;
  return `${url.prefix ?? ''}${scheme}://${isBareIpv6(host) ? `[${host}]` : host}${port === undefined ? '' : `:${port}`}${formatResource(url)}`;
}
