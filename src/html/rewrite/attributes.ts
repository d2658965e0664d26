// How the attributes of a start tag are rewritten. docs/replay.md lists the edits.
import { CssRewriter } from './css.js';
import type { LinkRole, Links } from './links.js';

export interface StartTag {
  /** The tag's name in lower case. Attribute names are in lower case too. */
  readonly name: string;
  /** The value of the first attribute with this name, which must be one of {@link READ_ATTRIBUTES}. */
  get(name: string): string | undefined;
}

/** Gives the new value of an attribute, or `undefined` to drop it. */
type AttributeEdit = (value: string, tag: StartTag, links: Links) => string | undefined;

const NAVIGATING = new Set(['a', 'area', 'base']);
const FRAMING = new Set(['iframe', 'frame', 'embed', 'object']);
const LAZY_ELEMENTS = new Set(['img', 'source', 'iframe']);
/** For `src` and `srcset`, the attributes from which common lazy-loading scripts copy the value. */
const LAZY_SOURCES = Object.entries({
  src: ['data-src', 'data-lazy-src', 'data-original'],
  srcset: ['data-srcset', 'data-lazy-srcset'],
});
const BLOCKING_PRAGMA = /^\s*content-security-policy\s*$/i;
/** The separators before an image candidate, its URL, and its descriptors. */
const CANDIDATE = /([\t\n\f\r ,]*)([^\t\n\f\r ]*[^\t\n\f\r ,])?((?:[\t\n\f\r ][^,]*)?)/g;
const REFRESH = /^(\s*([\d.]+)(?:\s*[;,]|\s)\s*(?:url\s*=\s*)?)(?:"([^"]*)|'([^']*)|(.*))/is;

/** The delay and the URL of a `Refresh`, if it names a URL. `start` is all that comes before the URL and its quote. */
export function parseRefresh(content: string): { start: string; seconds: number; url: string } | undefined {
  const [, start, delay, doubleQuoted, singleQuoted, bare] = REFRESH.exec(content) ?? [];
  const url = doubleQuoted ?? singleQuoted ?? bare;
  return url ? { start, seconds: Math.floor(parseFloat(delay)) || 0, url } : undefined;
}

export const isRefresh = (tag: StartTag): boolean =>
  tag.name === 'meta' && tag.get('http-equiv')?.toLowerCase() === 'refresh';

function roleOf({ name }: StartTag): LinkRole {
  if (NAVIGATING.has(name)) return 'navigation';
  if (name === 'link') return 'style';
  return FRAMING.has(name) ? 'frame' : 'resource';
}

const reference: AttributeEdit = (value, tag, links) => links.rewrite(value, roleOf(tag));
const navigation: AttributeEdit = (value, _, links) => links.rewrite(value, 'navigation');
const drop: AttributeEdit = () => undefined;
const style: AttributeEdit = (value, _, links) => new CssRewriter((url) => links.rewrite(url, 'resource')).end(value);

const candidates: AttributeEdit = (value, _, links) =>
  value.replace(CANDIDATE, (whole, before: string, url: string | undefined, descriptors: string) =>
    url === undefined ? whole : before + links.rewrite(url, 'resource') + descriptors,
  );

const content: AttributeEdit = (value, tag, links) => {
  const refresh = isRefresh(tag) ? parseRefresh(value) : undefined;
  return refresh ? refresh.start + links.rewrite(refresh.url, 'navigation') : value;
};

const each = (names: string, edit: AttributeEdit): [string, AttributeEdit][] =>
  names.split(' ').map((name) => [name, edit]);

export const ATTRIBUTE_EDITS: ReadonlyMap<string, AttributeEdit> = new Map<string, AttributeEdit>([
  ...each('href xlink:href src poster background', reference),
  ...each('action formaction', navigation),
  ...each('srcset imagesrcset', candidates),
  ...each('style fill stroke filter mask clip-path marker-start marker-mid marker-end', style),
  ...each('integrity crossorigin ping target formtarget', drop),
  ['data', (value, tag, links) => (tag.name === 'object' ? reference(value, tag, links) : value)],
  ['http-equiv', (value) => (BLOCKING_PRAGMA.test(value) ? undefined : value)],
  ['content', content],
  ['shadowrootmode', (value) => value],
]);

/** All attributes that are edited, or that affect the edit of another. */
export const READ_ATTRIBUTES: ReadonlySet<string> = new Set([
  ...ATTRIBUTE_EDITS.keys(),
  ...LAZY_SOURCES.flatMap(([, sources]) => sources),
  'srcdoc',
  'shadowmode',
]);

const NONE: ReadonlyMap<string, string> = new Map();

/** Attribute values to set on a tag, such as a lazy image's real `src`. Their URLs are not rewritten yet. */
export function impliedAttributes(tag: StartTag, documentUrl: string, isSaved: boolean): ReadonlyMap<string, string> {
  if (tag.name === 'form' && !tag.get('action')) return new Map([['action', documentUrl]]);
  // In MHTML, Chromium marks a shadow tree with `shadowmode`, but in HTML it obeys only `shadowrootmode`.
  const shadowMode = isSaved && tag.name === 'template' ? tag.get('shadowmode') : undefined;
  if (shadowMode !== undefined) return new Map([['shadowrootmode', shadowMode]]);
  if (isSaved || !LAZY_ELEMENTS.has(tag.name)) return NONE;
  const implied = new Map<string, string>();
  for (const [name, sources] of LAZY_SOURCES) {
    const value = sources.map((source) => tag.get(source)).find(Boolean);
    if (value !== undefined) implied.set(name, value);
  }
  return implied;
}
