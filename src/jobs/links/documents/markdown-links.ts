import { parse, postprocess, preprocess } from 'micromark';
import { gfmAutolinkLiteral } from 'micromark-extension-gfm-autolink-literal';
import { gfmFootnote } from 'micromark-extension-gfm-footnote';
import { HtmlLinkFinder } from './html-links.js';
import { textLinks } from './text-links.js';
import { blanked, type LinkSpan, type LinkSyntax } from './written-link.js';

type Events = ReturnType<typeof postprocess>;

const SYNTAX_OF_TOKEN = new Map<string, LinkSyntax>([
  ['resourceDestinationString', 'destination'],
  ['definitionDestinationString', 'destination'],
  ['autolinkProtocol', 'bare'],
  ['literalAutolinkHttp', 'bare'],
]);
/** An inline element that is left open ends with one of these. */
const TEXT_BLOCKS = new Set(['content', 'atxHeading', 'setextHeading']);
const TABLE_ROW = /^[ \t>]*\|.*/gm;
/** Matches a tag by which Jekyll reads the content of an element as Markdown. */
const MARKDOWN_ELEMENT = /^ *<\w+ (?![^<>\n]*:\/\/)[^<>\n]*\bmarkdown=["']?(?:1|block|span)\b[^<>\n]*>/gm;
/** GitHub's rule for bare URLs knows only ASCII punctuation, and neither footnotes nor templates. */
const MAY_RUN_ON = /[^\0-\x7f]|["}]|\[\^/;

/** Rewrites, at the same length, what CommonMark does not know. A no-break space ends a URL, and indents nothing. */
function toCommonMark(markdown: string): string {
  return markdown.replace(TABLE_ROW, (row) => row.replace(/(?<!\\)\|/g, '\xa0')).replace(MARKDOWN_ELEMENT, blanked);
}

/** The `>` that starts a quoted line would end a tag that goes over several lines. */
function withoutQuoteMarkers(markdown: string, events: Events): string {
  let unmarked = '';
  for (const [kind, { type, start }] of events) {
    if (kind === 'enter' && type === 'blockQuoteMarker')
      unmarked += `${markdown.slice(unmarked.length, start.offset)} `;
  }
  return unmarked + markdown.slice(unmarked.length);
}

/** The links of CommonMark with GitHub's bare URLs and footnotes. `offset` is the place of the text in its document. */
export function markdownLinks(written: string, offset: number): LinkSpan[] {
  const markdown = toCommonMark(written);
  const parser = parse({ extensions: [gfmAutolinkLiteral(), gfmFootnote()] });
  const events = postprocess(parser.document().write(preprocess()(markdown, undefined, true)));
  const source = withoutQuoteMarkers(markdown, events);
  let html = new HtmlLinkFinder();
  const spans: LinkSpan[][] = [];
  for (const [kind, { type, start, end }] of events) {
    if (kind === 'exit') {
      if (TEXT_BLOCKS.has(type)) html = new HtmlLinkFinder();
      continue;
    }
    const text = source.slice(start.offset, end.offset);
    const place = { start: offset + start.offset, end: offset + end.offset };
    if (type === 'htmlFlow' || type === 'htmlText') spans.push(html.read(text, place.start));
    const syntax = SYNTAX_OF_TOKEN.get(type);
    const isLabel = syntax === 'bare' && html.isInAnchor;
    if (!syntax || isLabel || html.isInCode) continue;
    const mayRunOn = type === 'literalAutolinkHttp' && MAY_RUN_ON.test(text) && !text.includes('{');
    spans.push(mayRunOn ? textLinks(text, place.start) : [{ ...place, syntax }]);
  }
  return spans.flat();
}
