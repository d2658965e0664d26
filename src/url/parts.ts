import { trim, type ByteString } from '../core/byte-string.js';

/**
 * A URL taken apart, without its delimiters. A part that is absent is `undefined`, which is not the same as empty.
 * Each character stands for one byte of the URL's UTF-8 form.
 */
export interface UrlParts {
  /** A label before the URL itself, such as `youtube-dl:`, which the `outbackcdx` dialect keeps in front of the key. */
  readonly prefix?: string;
  readonly scheme: string;
  readonly userinfo: string | undefined;
  readonly host: string | undefined;
  readonly port: string | undefined;
  readonly path: string;
  readonly query: string | undefined;
  readonly fragment: string | undefined;
}

/** Takes a URL apart, or returns the finished key of a URL that the dialect leaves alone or cannot parse. */
export type Parser = (url: string) => UrlParts | string;

const SCHEME = /^[a-z][a-z0-9+.-]*:/i;

export const hasScheme = (url: string): boolean => SCHEME.test(url);

export const trimControls = (url: string): string => trim(url, (code) => code <= 0x20);

export const removeLineBreaks = (url: string): string => url.replace(/[\t\r\n]/g, '');

/** Splits at the first `delimiter`; the second half is `undefined` if there is none. */
export function cut(text: string, delimiter: string): [string, string | undefined] {
  const at = text.indexOf(delimiter);
  return at === -1 ? [text, undefined] : [text.slice(0, at), text.slice(at + 1)];
}

/** The generic split of RFC 3986 appendix B, for a URL with a scheme. The whole authority is left in `host`. */
export function splitUrl(url: ByteString): UrlParts {
  const [located, fragment] = cut(url, '#');
  const [resource, query] = cut(located, '?');
  const [scheme, rest = ''] = cut(resource, ':');
  let host: string | undefined;
  let path = rest;
  if (rest.startsWith('//')) {
    const slash = rest.indexOf('/', 2);
    host = slash === -1 ? rest.slice(2) : rest.slice(2, slash);
    path = rest.slice(2 + host.length);
  }
  return { scheme, userinfo: undefined, host, port: undefined, path, query, fragment };
}
