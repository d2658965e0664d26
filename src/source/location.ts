import { decodeUtf8, encodeUtf8 } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';
import { decodeOnce } from '../url/percent.js';

/** Whether a location is remote: the URL of a file, or a server that stands in for an index. */
export const isUrl = (location: string): boolean => /^(?:(?:cdxj?\+|memento\+)?https?|s3):\/\//i.test(location);

/** Whether a location is `cdx+URL` or `memento+URL`. */
export const isServer = (location: unknown): location is `${string}+${string}` =>
  typeof location === 'string' && /^\w+\+/.test(location) && isUrl(location);

/** A location as it may be shown: a URL loses its user info and query, which can hold credentials. */
export function displayName(location: string): string {
  if (!isUrl(location) || location.startsWith('s3:')) return location;
  return location.replace(/\/\/[^/]*@/, '//').replace(/[?#].*/s, '');
}

/** Returns a URL's scheme, host and port, or for S3 its scheme and bucket. */
export function originOf(location: string): string {
  if (location.startsWith('s3:') || !URL.canParse(location)) return location.split('/', 3).join('/');
  return new URL(location).origin;
}

/** Matches the query of a presigned URL, which is valid for one path only and makes a request for any other fail. */
const SIGNATURE_OF_PATH = /[?&]x-(?:amz|goog)-signature=/i;

/** Copies the query of `base`, which may hold an access token, to a URL on the same origin that has no query. */
function withQueryOf(base: string, location: string): string {
  if (!/^https?:/i.test(base) || !URL.canParse(base) || !URL.canParse(location)) return location;
  const { origin, search } = new URL(base);
  const url = new URL(location);
  if (url.origin !== origin || url.search !== '' || SIGNATURE_OF_PATH.test(search)) return location;
  url.search = search;
  return url.href;
}

/** Resolves a path, whose characters are all literal, against the URL of a file or a folder ending in `/`. */
export function resolveUrl(base: string, path: string): string {
  if (isUrl(path)) return withQueryOf(base, path);
  if (base.startsWith('s3:'))
    return (
      (path.startsWith('/') ? originOf(base) : base.slice(0, base.lastIndexOf('/') + 1)) + path.replace(/^\.\//, '')
    );
  const escaped = path.split('/').map(encodeURIComponent).join('/');
  if (!URL.canParse(escaped, base))
    throw new SurtkitError('bad-option', 'not a valid URL', { file: displayName(base) });
  return withQueryOf(base, new URL(escaped, base).href);
}

/** The unescaped path of a URL. */
export function pathOfUrl(location: string): string {
  const path = displayName(location).replace(/^\w+:\/\//, '');
  return location.startsWith('s3:') ? path : decodeUtf8(decodeOnce(encodeUtf8(path)));
}

/** What follows the last slash or backslash. */
export const lastSegment = (path: string): string => path.replace(/^.*[/\\]/s, '');

/** Ends a location's path with a slash, which in a URL goes before the query. */
export function asFolder(location: string): string {
  if (/^https?:\/\//i.test(location)) return location.replace(/\/?(?=[?#]|$)/, '/');
  return location.endsWith('/') ? location : `${location}/`;
}
