import { decodeHTMLAttribute, decodeXML } from 'entities/decode';
import { QuoteType, Tokenizer, type TokenizerCallbacks } from 'htmlparser2';
import {
  ATTRIBUTE_EDITS,
  impliedAttributes,
  isRefresh,
  parseRefresh,
  READ_ATTRIBUTES,
  type StartTag,
} from './attributes.js';
import { CssRewriter } from './css.js';
import type { Links } from './links.js';
import { requireHoldable, type Rewriter } from './rewriter.js';

export interface MarkupOptions {
  readonly url: string;
  readonly links: Links;
  readonly isXml: boolean;
  readonly isSaved?: boolean;
  readonly textOf: (units: string) => string;
  /** How many `srcdoc` attributes the document is nested in. */
  readonly depth?: number;
}

/** An attribute, with its positions in the document. */
interface WrittenAttribute {
  readonly name: string;
  readonly start: number;
  end: number;
  valueStart: number;
  valueEnd: number;
  quote: string;
}

/** This much source is held back, since the tokenizer reports a name only at its end. No relevant name is longer. */
const LOOK_BEHIND = 32;
const MAX_SRCDOC_DEPTH = 3;
const UNSAFE_IN_VALUE = /[&<"'\u0080-\u{10ffff}]/gu;
const REFERENCES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '"': '&quot;', "'": '&#39;' };

const ignore = (): void => undefined;

/** Quotes an attribute value and escapes it to ASCII, so that it is valid in any encoding. */
function quoted(value: string, quote = '"'): string {
  if (value.search(UNSAFE_IN_VALUE) === -1) return quote + value + quote;
  const otherQuote = quote === '"' ? "'" : '"';
  const escape = (character: string): string =>
    character === otherQuote ? character : (REFERENCES[character] ?? `&#${character.codePointAt(0)};`);
  return quote + value.replace(UNSAFE_IN_VALUE, escape) + quote;
}

/** Rewrites HTML, XHTML or SVG. It copies the source, and splices in only the attributes and styles that change. */
export class MarkupRewriter implements Rewriter, TokenizerCallbacks, StartTag {
  /** The name of the last start tag. */
  name = '';
  /** The delay and the rewritten URL of the first `<meta>` refresh. */
  refresh: { seconds: number; url: string } | undefined;
  readonly #tokenizer: Tokenizer;
  /** The source from the position `#released` on. */
  #held = '';
  #released = 0;
  #output = '';
  #isInTag = false;
  /** Where the name of the last start tag ends. */
  #nameEnd = 0;
  /** The last start tag's attributes that are in `READ_ATTRIBUTES`, and the one that is being read. */
  #attributes: WrittenAttribute[] = [];
  #attribute: WrittenAttribute | undefined;
  #style: CssRewriter | undefined;

  constructor(private readonly options: MarkupOptions) {
    // Without `recognizeSelfClosing`, the `<title/>` of an inline SVG would hide the rest of the page.
    this.#tokenizer = new Tokenizer(
      { xmlMode: options.isXml, decodeEntities: false, recognizeSelfClosing: true },
      this,
    );
  }

  write(units: string): string {
    this.#held += units;
    this.#tokenizer.write(units);
    this.#copyTo(this.#isInTag ? this.#nameEnd : this.#released + this.#held.length - LOOK_BEHIND);
    requireHoldable(this.#held);
    const output = this.#output;
    this.#output = '';
    return output;
  }

  end(): string {
    return this.#output + (this.#style ? this.#style.end(this.#held) : this.#held);
  }

  get(name: string): string | undefined {
    const attribute = this.#attributes.find((other) => other.name === name);
    return attribute && this.#valueOf(attribute);
  }

  #source(start: number, end: number): string {
    return this.#held.slice(start - this.#released, end - this.#released);
  }

  #nameAt(start: number, end: number): string {
    return end - start < LOOK_BEHIND ? this.#source(start, end).toLowerCase() : '';
  }

  #valueOf({ valueStart, valueEnd }: WrittenAttribute): string {
    const text = valueStart === -1 ? '' : this.options.textOf(this.#source(valueStart, valueEnd));
    return text.includes('&') ? decodeHTMLAttribute(text) : text;
  }

  #take(end: number): string {
    if (end <= this.#released) return '';
    const source = this.#source(this.#released, end);
    this.#held = this.#held.slice(source.length);
    this.#released = end;
    return source;
  }

  #copyTo(end: number): void {
    const source = this.#take(end);
    this.#output += this.#style ? this.#style.write(source) : source;
  }

  #closeStyle(end: number): void {
    if (this.#style) this.#output += this.#style.end(this.#take(end));
    this.#style = undefined;
  }

  #openStyle(): void {
    const { links, isXml, textOf } = this.options;
    const rewrite = (url: string): string => links.rewrite(url, 'style');
    this.#style = new CssRewriter(rewrite, isXml ? (units) => decodeXML(textOf(units)) : textOf, isXml);
  }

  #rewriteSrcdoc(html: string): string | undefined {
    const { links, depth = 0 } = this.options;
    if (depth === MAX_SRCDOC_DEPTH) return undefined;
    const textOf = (text: string): string => text;
    const inner = new MarkupRewriter({
      ...this.options,
      links: links.nested(),
      isXml: false,
      textOf,
      depth: depth + 1,
    });
    return inner.write(html) + inner.end();
  }

  /** What to write in the place of an attribute, if it changes. */
  #edit(attribute: WrittenAttribute, implied: string | undefined): string | undefined {
    const { name, start, quote } = attribute;
    const edit = name === 'srcdoc' ? (html: string) => this.#rewriteSrcdoc(html) : ATTRIBUTE_EDITS.get(name);
    if (!edit) return undefined;
    const value = this.#valueOf(attribute);
    const edited = edit(implied ?? value, this, this.options.links);
    if (edited === value) return undefined;
    return edited === undefined ? '' : `${this.#source(start, start + name.length)}=${quoted(edited, quote)}`;
  }

  #noteRefresh(): void {
    const refresh = isRefresh(this) ? parseRefresh(this.get('content') ?? '') : undefined;
    if (!refresh) return;
    this.refresh ??= { seconds: refresh.seconds, url: this.options.links.rewrite(refresh.url, 'navigation') };
  }

  #finishTag(): void {
    this.#isInTag = false;
    // Most tags have nothing to edit, and are copied later together with their neighbours.
    if (this.#attributes.length === 0 && this.name !== 'form') return;
    this.#copyTo(this.#nameEnd);
    const { links, url, isSaved = false } = this.options;
    const implied = impliedAttributes(this, url, isSaved);
    for (const [name, value] of implied) {
      if (this.get(name) !== undefined) continue;
      this.#output += ` ${name}=${quoted(ATTRIBUTE_EDITS.get(name)!(value, this, links)!)}`;
    }
    const edits = this.#attributes.map((attribute) => this.#edit(attribute, implied.get(attribute.name)));
    const base = this.name === 'base' ? this.get('href') : undefined;
    if (base !== undefined) links.setBase(base);
    this.#noteRefresh();
    for (const [i, { start, end }] of this.#attributes.entries()) {
      if (edits[i] === undefined) continue;
      this.#output += this.#take(start) + edits[i];
      this.#take(end);
    }
  }

  onopentagname(start: number, end: number): void {
    this.name = this.#nameAt(start, end);
    this.#closeStyle(end);
    this.#nameEnd = end;
    this.#attributes = [];
    this.#isInTag = true;
  }

  onattribname(start: number, end: number): void {
    const name = this.#nameAt(start, end);
    this.#attribute = undefined;
    if (!READ_ATTRIBUTES.has(name)) return;
    this.#attribute = { name, start, end, valueStart: -1, valueEnd: -1, quote: '"' };
    this.#attributes.push(this.#attribute);
  }

  onattribdata(start: number, end: number): void {
    const attribute = this.#attribute;
    if (!attribute) return;
    if (attribute.valueStart === -1) attribute.valueStart = start;
    attribute.valueEnd = end;
  }

  onattribend(quote: QuoteType, end: number): void {
    const attribute = this.#attribute;
    if (!attribute) return;
    attribute.end = end;
    if (quote === QuoteType.Single) attribute.quote = "'";
  }

  onopentagend(end: number): void {
    this.#finishTag();
    if (this.name !== 'style') return;
    this.#copyTo(end + 1);
    this.#openStyle();
  }

  onselfclosingtag(): void {
    this.#finishTag();
  }

  onclosetag(start: number): void {
    this.#closeStyle(start - '</'.length);
  }

  onattribentity = ignore;
  oncdata = ignore;
  oncomment = ignore;
  ondeclaration = ignore;
  onend = ignore;
  onprocessinginstruction = ignore;
  ontext = ignore;
  ontextentity = ignore;
}
