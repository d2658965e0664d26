import { Tokenizer, type TokenizerCallbacks } from 'htmlparser2';
import { encodeUtf8, type ByteString } from '../core/byte-string.js';

/** What a reader sees of a page. */
export interface PageText {
  /** Empty if the page has none. */
  readonly title: string;
  /** A line for each block, without the title. */
  readonly text: string;
}

const namesIn = (list: string): ReadonlySet<string> => new Set(list.split(/\s+/));

const UNSEEN = namesIn('script style template title desc metadata iframe noembed noframes');
const UNSEEN_ONLY_IN_SVG = namesIn('desc metadata');
const BLOCKS = namesIn(`address article aside blockquote body br caption center dd details dialog dir div dl dt fieldset
  figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol optgroup option p
  plaintext pre search section summary table textarea tr ul xmp`);
/** These share a line with their neighbours, but no word. */
const BOXES = namesIn('td th button select input img svg text');
const PREFORMATTED = namesIn('pre listing plaintext textarea xmp');
/** A single space is not matched, since replacing each one would take most of the time. */
const WHITE_SPACE = /[\t\n\f\r\u00a0][\t\n\f\r\u00a0 ]*| [\t\n\f\r\u00a0 ]+/g;

const collapse = (text: string): string => text.replace(WHITE_SPACE, ' ').trim();
const ignore = (): void => undefined;

/** Reads tokens and keeps no stack of elements, since searching one takes quadratic time on a deeply nested page. */
class TextCollector implements TokenizerCallbacks {
  title: string | undefined;
  hasBodyBegun = false;
  readonly lines: string[] = [];
  readonly #tokenizer: Tokenizer = new Tokenizer({}, this);
  #line = '';
  #tagName = '';
  /** The outermost open element whose content is not shown, and how many of that name are open. */
  #unseenName = '';
  #unseenDepth = 0;
  #svgDepth = 0;
  #preformattedDepth = 0;
  #isInTitle = false;

  constructor(
    private readonly html: string,
    private readonly stopsAt: 'title' | 'body' | 'end',
    /** With this, the page and its text are UTF-8 bytes, and no `lines` are kept. Reading stops once it returns true. */
    private readonly takeBlock?: (text: ByteString) => boolean,
  ) {}

  read(): this {
    this.#tokenizer.write(this.html);
    this.#tokenizer.end();
    return this;
  }

  #add(text: string): void {
    if (this.#isInTitle) this.title += text;
    else if (this.#unseenDepth === 0 && this.stopsAt === 'end') this.#line += text;
  }

  #endLine(): void {
    if (this.#line === '') return;
    if (!this.takeBlock) this.#keepLines(this.#line);
    else if (this.takeBlock(this.#line)) this.#tokenizer.pause();
    this.#line = '';
  }

  #keepLines(block: string): void {
    const parts = this.#preformattedDepth > 0 ? block.split(/[\r\n]/) : [block];
    for (const part of parts) {
      const line = collapse(part);
      if (line !== '') this.lines.push(line);
    }
  }

  #endTitle(): void {
    this.#isInTitle = false;
    if (this.stopsAt === 'title' || this.takeBlock?.(this.title!)) this.#tokenizer.pause();
  }

  #separate(name: string): void {
    if (name === 'br' && this.takeBlock) this.#add('\n');
    else if (BLOCKS.has(name)) this.#endLine();
    else if (BOXES.has(name)) this.#add(' ');
  }

  #open(name: string): void {
    if (this.#unseenDepth > 0) {
      if (name === this.#unseenName) this.#unseenDepth++;
    } else if (UNSEEN.has(name)) {
      this.#openUnseen(name);
    } else {
      this.#separate(name);
      this.hasBodyBegun ||= BLOCKS.has(name);
      if (this.hasBodyBegun && this.stopsAt === 'body') this.#tokenizer.pause();
      if (PREFORMATTED.has(name)) this.#preformattedDepth++;
      // A block of HTML ends a drawing that was left open.
      if (name === 'svg') this.#svgDepth++;
      else if (this.#svgDepth > 0 && BLOCKS.has(name)) this.#svgDepth = 0;
    }
  }

  #openUnseen(name: string): void {
    if (this.#svgDepth === 0 && UNSEEN_ONLY_IN_SVG.has(name)) return;
    this.#unseenName = name;
    this.#unseenDepth = 1;
    this.#isInTitle = name === 'title' && this.#svgDepth === 0 && this.title === undefined;
    if (this.#isInTitle) this.title = '';
  }

  #close(name: string): void {
    if (name === 'svg' && this.#svgDepth > 0) {
      this.#svgDepth--;
      this.#unseenDepth = 0;
    }
    if (this.#unseenDepth === 0) {
      this.#separate(name);
      if (this.#preformattedDepth > 0 && PREFORMATTED.has(name)) this.#preformattedDepth--;
    } else if (name === this.#unseenName) {
      this.#unseenDepth--;
      if (this.#isInTitle) this.#endTitle();
    }
  }

  ontext(start: number, end: number): void {
    // The tokenizer gives a start of -1 for a tag that the end of the input cuts short.
    // If it is cut within its name, it gives that name as text.
    const isCutName = end === this.html.length && this.html[start - 1] === '<' && /[a-z]/i.test(this.html[start]);
    if (start >= 0 && !isCutName) this.#add(this.html.slice(start, end));
  }

  ontextentity(codePoint: number): void {
    const character = String.fromCodePoint(codePoint);
    this.#add(this.takeBlock ? encodeUtf8(character) : character);
  }

  onopentagname(start: number, end: number): void {
    this.#tagName = this.html.slice(start, end).toLowerCase();
  }

  onopentagend(): void {
    this.#open(this.#tagName);
  }

  /** The slash closes an element of SVG, and means nothing in HTML. */
  onselfclosingtag(): void {
    this.#open(this.#tagName);
    if (this.#svgDepth > 0) this.#close(this.#tagName);
  }

  onclosetag(start: number, end: number): void {
    this.#close(this.html.slice(start, end).toLowerCase());
  }

  onend(): void {
    if (this.#isInTitle) this.#endTitle();
    this.#endLine();
  }

  isInForeignContext(): boolean {
    return this.#svgDepth > 0;
  }

  readonly onattribdata = ignore;
  readonly onattribentity = ignore;
  readonly onattribend = ignore;
  readonly onattribname = ignore;
  readonly oncdata = ignore;
  readonly oncomment = ignore;
  readonly ondeclaration = ignore;
  readonly onprocessinginstruction = ignore;
}

/** The title and the plain text of a page, as a browser without scripts and style sheets would show it. */
export function pageTextOf(html: string): PageText {
  const { title = '', lines } = new TextCollector(html, 'end').read();
  return { title: collapse(title), text: lines.join('\n') };
}

/**
 * Gives `take` the title and each block of text, with their white space as it is written, until it returns true. A line
 * break does not end a block. The page and its text are UTF-8 bytes, so that no markup has to be decoded.
 */
export function readBlocks(html: ByteString, take: (text: ByteString) => boolean): void {
  // The tokenizer gives the start of a name such as `script` as text, if the page is cut short within it.
  const cutTag = /<[a-z]+$/i.exec(html.slice(-'<plaintext'.length))?.[0] ?? '';
  new TextCollector(html.slice(0, html.length - cutTag.length), 'end', take).read();
}

/** The title that {@link pageTextOf} gives. It reads no further than that. */
export function titleOf(html: string): string {
  // A search is many times faster than taking a page without a title apart.
  if (!/<title/i.test(html)) return '';
  return collapse(new TextCollector(html, 'title').read().title ?? '');
}

/** Whether the start of a page reaches past its head, where a title belongs. */
export const reachesBody = (html: string): boolean => new TextCollector(html, 'body').read().hasBodyBegun;
