import type { DialectName } from './dialects.js';
import { sortWholeArguments } from './query.js';

/** A URL that all dialects treat alike, but for a trailing slash and the order of arguments. Most URLs are. */
export interface PlainUrl {
  /** In the `pywb` dialect. */
  readonly key: string;
  readonly host: string;
  readonly hasSlash: boolean;
  readonly query: string | undefined;
}

const MAX_LENGTH = 4096;
/** A lower-case name that is no address, and a path and query with nothing to decode, escape, resolve or strip. */
const PLAIN_URL =
  /^https?:\/\/(?:www\d*\.)?(?!www\d*\.)((?:(?!xn--)[a-z\d-]{1,63}\.){1,8}(?!xn--)[a-z][a-z\d-]{0,62})(?:\/[\w~,=+-][\w~,=+.-]*){0,32}\/?(?:\?([\w.-]+=[\w.-]*(?:&[\w.-]+=[\w.-]*){0,32}))?$/;
const SESSION_HINT = /sid=|session|cfid=/i;

export function parsePlainUrl(url: string, key: string | undefined): PlainUrl | undefined {
  const match = key !== undefined && url.length < MAX_LENGTH ? PLAIN_URL.exec(url) : null;
  if (!match) return undefined;
  const [, host, query] = match as unknown as [string, string, string | undefined];
  if (query !== undefined && SESSION_HINT.test(query)) return undefined;
  const last = url.length - (query === undefined ? 1 : query.length + 2);
  return { key: key!, host, query, hasSlash: url.charCodeAt(last) === 0x2f && url.indexOf('/', 8) !== last };
}

export function plainKey({ key, hasSlash, query }: PlainUrl, dialect: DialectName): string {
  const slash = hasSlash && (dialect === 'warcio' || dialect === 'cobalt') ? '/' : '';
  if (query === undefined) return key + slash;
  const sortsByName = dialect === 'pywb' || dialect === 'wayback' || dialect === 'cobalt';
  if (sortsByName && !slash) return key;
  const byName = key.slice(-query.length);
  return `${key.slice(0, -query.length - 1)}${slash}?${sortsByName ? byName : sortWholeArguments(byName)}`;
}
