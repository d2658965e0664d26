import type { UrlParts } from './parts.js';

/** One change to a parsed URL. It returns new parts, or its argument if there is nothing to change. */
export type Step = (url: UrlParts) => UrlParts;

export type Rewrite<Result = string | undefined> = (value: string, url: UrlParts) => Result;

type PartName = 'host' | 'port' | 'path' | 'query' | 'fragment';

/** Maps each built-in step to the URL part that it changes and its rewrite function, for the fast paths. */
export const partRewrites = new WeakMap<Step, { readonly part: PartName; readonly rewrite: Rewrite }>();

/** Makes a step from a rewrite of one part. An absent part is passed over, and `undefined` removes the part. */
function onPart(part: PartName, read: (url: UrlParts) => string | undefined, rewrite: Rewrite): Step {
  const step: Step = (url) => {
    const before = read(url);
    const after = before === undefined ? undefined : rewrite(before, url);
    if (after === before) return url;
    // Spelled out, this copy is several times faster than a spread.
    const { prefix, scheme, userinfo, host, port, path, query, fragment } = url;
    const changed: Record<keyof UrlParts, string | undefined> = {
      prefix,
      scheme,
      userinfo,
      host,
      port,
      path,
      query,
      fragment,
    };
    changed[part] = after;
    return changed as UrlParts;
  };
  partRewrites.set(step, { part, rewrite });
  return step;
}

export const onHost = (rewrite: Rewrite): Step => onPart('host', (url) => url.host, rewrite);
export const onPort = (rewrite: Rewrite): Step => onPart('port', (url) => url.port, rewrite);
export const onPath = (rewrite: Rewrite<string>): Step => onPart('path', (url) => url.path, rewrite);
export const onQuery = (rewrite: Rewrite): Step => onPart('query', (url) => url.query, rewrite);
export const onFragment = (rewrite: Rewrite): Step => onPart('fragment', (url) => url.fragment, rewrite);
/** Makes a step that rewrites path segments. It skips a URL without a host, whose path is opaque text. */
export const onSegments = (rewrite: (path: string) => string): Step =>
  onPath((path, url) => (url.host === undefined ? path : rewrite(path)));

export const lowercaseEscapes = (text: string): string =>
  text.includes('%') ? text.replace(/(?:%[0-9A-F]{2}){1,1024}/g, (escapes) => escapes.toLowerCase()) : text;
