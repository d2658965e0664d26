import { decodeText, encodingOf } from '../../http/charset.js';
import { titleOf } from '../page-text.js';
import { parseRefresh } from './attributes.js';
import { Links } from './links.js';
import { MarkupRewriter } from './markup.js';

/** A page's title and refresh. The outer window applies them, since a page in a sandboxed frame cannot. */
export interface PageHead {
  readonly title: string;
  /** The delay and the target of a refresh. The URL is the original one, not its address in the archive. */
  readonly refresh?: { readonly seconds: number; readonly url: string };
}

/** `start` is the start of an HTML page, and `header` its `Refresh` header. */
export function headOf(start: Uint8Array, url: string, contentType: string, header = ''): PageHead {
  const text = decodeText(start, contentType);
  const links = new Links(url, encodingOf(start, contentType), (original) => original);
  const stated = parseRefresh(header);
  const ofHeader = stated && { seconds: stated.seconds, url: links.rewrite(stated.url, 'navigation') };
  const markup = new MarkupRewriter({ url, links, isXml: false, textOf: (units) => units });
  if (/refresh/i.test(text)) markup.write(text);
  return { title: titleOf(text), refresh: ofHeader ?? markup.refresh };
}
