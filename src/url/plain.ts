import type { DialectName } from './dialects.js';
import { sortWholeArguments } from './query.js';

/**
 * A URL whose key is the same in all dialects, apart from a trailing slash, the order of arguments and the fragment.
 * Most URLs are plain.
 */
export interface PlainUrl {
  /** The key in the `pywb` dialect. */
  readonly key: string;
  readonly host: string;
  readonly hasSlash: boolean;
  readonly query: string | undefined;
  /** The fragment with its `#`, or else empty. */
  readonly fragment: string;
}

const MAX_LENGTH = 4096;
/** Matches a host name in lower case, but no IP address. */
const HOST = String.raw`(?:(?!xn--)[a-z\d-]{1,63}\.){1,8}(?!xn--)[a-z][a-z\d-]{0,62}`;
// No dialect would decode, escape, resolve or strip anything in a segment, argument or fragment that matches these.
const SEGMENT = String.raw`(?![.(])(?:[!$&-.:=@\w~]|%20)+`;
const ARGUMENT = String.raw`(?:[!$(-;=@-\]_a-~]|%20)+`;
const FRAGMENT = String.raw`#[!$&-/:;=@\w~]+`;
const PLAIN_URL = /* @__PURE__ */ new RegExp(
  String.raw`^https?://(?:www\d*\.)?(?!www\d*\.)(${HOST})(?::80|:443)?(?:(?:/${SEGMENT})+(/)?|/)?(?:\?(${ARGUMENT}(?:&${ARGUMENT})*))?(${FRAGMENT})?$`,
);
const SESSION_HINT = /sid=|session|cfid=/i;

export function parsePlainUrl(url: string, key: string | undefined): PlainUrl | undefined {
  if (key === undefined || url.length >= MAX_LENGTH) return undefined;
  const match = PLAIN_URL.exec(url) as [string, string, ...(string | undefined)[]] | null;
  if (!match) return undefined;
  const [, host, slash, query, fragment = ''] = match;
  const keepsPort = key[host.length] !== ')';
  if (keepsPort || (query !== undefined && SESSION_HINT.test(query))) return undefined;
  return { key, host, query, fragment, hasSlash: slash !== undefined };
}

export function plainKey({ key, hasSlash, query, fragment }: PlainUrl, dialect: DialectName): string {
  const slash = hasSlash && (dialect === 'warcio' || dialect === 'cobalt') ? '/' : '';
  const ending = dialect === 'jwarc' ? fragment : '';
  if (query === undefined) return key + slash + ending;
  const sortsByName = dialect === 'pywb' || dialect === 'wayback' || dialect === 'cobalt';
  if (sortsByName && !slash) return key;
  const byName = key.slice(-query.length);
  return `${key.slice(0, -query.length - 1)}${slash}?${sortsByName ? byName : sortWholeArguments(byName)}${ending}`;
}
