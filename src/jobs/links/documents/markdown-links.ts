import { parse, postprocess, preprocess } from 'micromark';
import { gfmAutolinkLiteral } from 'micromark-extension-gfm-autolink-literal';
import { gfmFootnote } from 'micromark-extension-gfm-footnote';
import { HtmlLinkFinder } from './html-links.js';
import type { LinkSpan, LinkSyntax } from './written-link.js';

const SYNTAX_OF_TOKEN = new Map<string, LinkSyntax>([
  ['resourceDestinationString', 'destination'],
  ['definitionDestinationString', 'destination'],
  ['autolinkProtocol', 'bare'],
  ['literalAutolinkHttp', 'bare'],
]);

/** The links of CommonMark with GitHub's bare URLs and footnotes. `offset` is the place of the text in its document. */
export function markdownLinks(markdown: string, offset: number): LinkSpan[] {
  const parser = parse({ extensions: [gfmAutolinkLiteral(), gfmFootnote()] });
  const events = postprocess(parser.document().write(preprocess()(markdown, undefined, true)));
  const html = new HtmlLinkFinder();
  const spans: LinkSpan[] = [];
  for (const [kind, { type, start, end }] of events) {
    if (kind !== 'enter') continue;
    if (type === 'htmlFlow' || type === 'htmlText') {
      for (const span of html.read(markdown.slice(start.offset, end.offset), offset + start.offset)) spans.push(span);
    }
    const syntax = SYNTAX_OF_TOKEN.get(type);
    const isLabel = syntax === 'bare' && html.isInAnchor;
    if (syntax && !isLabel && !html.isInCode)
      spans.push({ start: offset + start.offset, end: offset + end.offset, syntax });
  }
  return spans;
}
