// Finds the styles, images and fonts that a page or a style sheet needs, with the code that rewrites them for replay.
import { decodeHTMLAttribute } from 'entities/decode';
import { ATTRIBUTE_EDITS, impliedAttributes, type StartTag } from '../../../html/rewrite/attributes.js';
import { CssRewriter } from '../../../html/rewrite/css.js';
import { Links } from '../../../html/rewrite/links.js';
import { readTags } from '../../../html/tags.js';
import { decodeText, encodingOf } from '../../../http/charset.js';

const IMAGE_ATTRIBUTES = new Map([
  ['img', ['src', 'srcset']],
  ['source', ['srcset']],
  ['video', ['poster']],
  ['image', ['href', 'xlink:href']],
  ['use', ['href', 'xlink:href']],
]);
const NEEDED_LINK = /(?:^|\s)(?:stylesheet|icon)(?:\s|$)/i;

function attributesWithParts(tag: StartTag): string[] {
  if (tag.name === 'link') return NEEDED_LINK.test(tag.get('rel') ?? '') ? ['href'] : [];
  if (tag.name === 'input' && tag.get('type')?.toLowerCase() === 'image') return ['src'];
  return IMAGE_ATTRIBUTES.get(tag.name) ?? [];
}

function readCss(css: string, links: Links): void {
  new CssRewriter((reference) => links.rewrite(reference, 'style')).end(css);
}

function readHtml(html: string, url: string, links: Links): void {
  readTags(html, {
    onOpen({ name, values }) {
      function get(attribute: string): string | undefined {
        const span = values.get(attribute);
        return span && decodeHTMLAttribute(html.slice(span.start, span.end));
      }
      const tag = { name, get };
      if (name === 'base' && values.has('href')) links.setBase(get('href')!);
      const implied = impliedAttributes(tag, url, false);
      for (const attribute of [...attributesWithParts(tag), 'style', 'background']) {
        const value = implied.get(attribute) ?? get(attribute);
        if (value !== undefined) ATTRIBUTE_EDITS.get(attribute)!(value, tag, links);
      }
    },
    onStyle: (css) => readCss(css, links),
  });
}

/** The http(s) URLs, without fragments, of the parts of a decoded page or style sheet. */
export function partsOf(bytes: Uint8Array, url: string, contentType: string, isCss: boolean): string[] {
  const parts = new Set<string>();
  const links = new Links(url, isCss ? 'utf-8' : encodingOf(bytes, contentType), (part) => {
    if (part.startsWith('http')) parts.add(part.split('#', 1)[0]);
    return part;
  });
  const text = decodeText(bytes, contentType);
  if (isCss) readCss(text, links);
  else readHtml(text, url, links);
  parts.delete(url);
  return [...parts];
}
