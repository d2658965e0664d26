import { decodeUtf8, encodeUtf8 } from '../url/byte-string.js';
import { decodeOnce } from '../url/percent.js';

export const isUrl = (location: string): boolean => /^(?:https?|s3):\/\//i.test(location);

/** A location as it may be shown: a URL loses its user info and query, which can hold credentials. */
export function displayName(location: string): string {
  if (!isUrl(location) || location.startsWith('s3:')) return location;
  return location.replace(/\/\/[^/]*@/, '//').replace(/[?#].*/s, '');
}

/** Scheme, host and port; for S3, the bucket. */
export const originOf = (location: string): string =>
  location.startsWith('s3:') ? location.split('/', 3).join('/') : new URL(location).origin;

/** Resolves a path, whose characters are all literal, against the URL of a file or a folder ending in `/`. */
export function resolveUrl(base: string, path: string): string {
  if (isUrl(path)) return path;
  if (base.startsWith('s3:'))
    return (
      (path.startsWith('/') ? originOf(base) : base.slice(0, base.lastIndexOf('/') + 1)) + path.replace(/^\.\//, '')
    );
  return new URL(path.split('/').map(encodeURIComponent).join('/'), base).href;
}

/** The unescaped path of a URL. */
export function pathOfUrl(location: string): string {
  const path = displayName(location).replace(/^\w+:\/\//, '');
  return location.startsWith('s3:') ? path : decodeUtf8(decodeOnce(encodeUtf8(path)));
}

/** What follows the last slash or backslash. */
export const lastSegment = (path: string): string => path.replace(/^.*[/\\]/s, '');

export const asFolder = (location: string): string => (location.endsWith('/') ? location : `${location}/`);
