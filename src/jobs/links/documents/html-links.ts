import { toTimestamp } from '../../../core/timestamp.js';
import { readTags, type Tag } from '../../../html/tags.js';
import type { LinkSpan } from './written-link.js';

/** The attribute that holds an element's link. Scripts, style sheets and metadata are no part of what an author cites. */
const LINK_ATTRIBUTES = new Map([
  ...['a', 'area'].map((name) => [name, 'href'] as const),
  ...['img', 'iframe', 'embed', 'video', 'audio', 'source'].map((name) => [name, 'src'] as const),
  ...['blockquote', 'q'].map((name) => [name, 'cite'] as const),
]);
const CODE_ELEMENTS = new Set(['code', 'samp', 'kbd']);

/** Bookmarks count from 1970 in seconds, or in some exports in milliseconds or microseconds. */
function bookmarkTimeOf(html: string, { values }: Tag): string | undefined {
  const span = values.get('add_date') ?? values.get('time_added');
  const seconds = span && /^([1-9]\d{8,9})(?:\d{3}|\d{6})?$/.exec(html.slice(span.start, span.end))?.[1];
  return seconds && toTimestamp(new Date(1000 * Number(seconds)));
}

/** Finds the links in HTML, which may come in several pieces, as it does within Markdown. */
export class HtmlLinkFinder {
  #codeDepth = 0;
  #isInAnchor = false;

  get isInCode(): boolean {
    return this.#codeDepth > 0;
  }

  get isInAnchor(): boolean {
    return this.#isInAnchor;
  }

  /** `offset` is the place of the piece in its document. */
  read(html: string, offset = 0): LinkSpan[] {
    const spans: LinkSpan[] = [];
    readTags(html, {
      onOpen: (tag) => {
        if (CODE_ELEMENTS.has(tag.name)) this.#codeDepth++;
        if (tag.name === 'a') this.#isInAnchor = tag.values.has('href');
        const value = tag.values.get(LINK_ATTRIBUTES.get(tag.name) ?? '');
        if (!value || this.isInCode) return;
        const addedAt = bookmarkTimeOf(html, tag);
        spans.push({ start: offset + value.start, end: offset + value.end, syntax: 'attribute', addedAt });
      },
      onClose: (name) => {
        if (CODE_ELEMENTS.has(name) && this.isInCode) this.#codeDepth--;
        if (name === 'a') this.#isInAnchor = false;
      },
    });
    return spans;
  }
}
