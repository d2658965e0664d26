import { tokenizer, TokenType, type CSSToken } from '@csstools/css-tokenizer';
import { requireHoldable, type Rewriter } from './rewriter.js';

/** A string directly inside one of these is a URL. */
const URL_FUNCTIONS = new Set(['url', 'src', 'image-set', '-webkit-image-set']);
const UNSAFE_IN_URL = /[\\"'()<\s]/g;
const UNSAFE_IN_XML_URL = /[\\"'()<\s&]/g;
const MAY_HAVE_URL = /[(@]/;

const escapeCharacter = (character: string): string => `\\${character.charCodeAt(0).toString(16)} `;

/** Replaces the URL in a token, and keeps `url(`, `)`, any white space and the quotes. */
function withUrl(token: CSSToken, url: string, isInXml: boolean): string {
  const [type, written] = token;
  const escaped = url.replace(isInXml ? UNSAFE_IN_XML_URL : UNSAFE_IN_URL, escapeCharacter);
  if (type === TokenType.String) return written[0] + escaped + written[0];
  const opening = /^[^(]*\([ \t\n\f\r]*/.exec(written)![0];
  const inner = written.slice(0, -1);
  const closing = written.endsWith(')') ? written.slice(inner.trimEnd().length) : '';
  return opening + escaped + closing;
}

/** The URL in a token. The charset is decoded before the CSS escapes, since those stand for characters, not bytes. */
function urlOf(token: CSSToken, textOf: (units: string) => string): string {
  const text = textOf(token[1]);
  const decoded = text === token[1] ? token : tokenizer({ css: text }).nextToken();
  return decoded[0] === TokenType.URL || decoded[0] === TokenType.String ? decoded[4].value : '';
}

/** Tracks the enclosing functions and at-rule, which decide whether the next token is a URL. */
class CssPosition {
  readonly #functions: string[] = [];
  /** The at-rule whose prelude this is, if any. */
  #rule = '';

  isUrl([type]: CSSToken): boolean {
    if (this.#rule === 'namespace') return false;
    if (type !== TokenType.String) return type === TokenType.URL;
    const inside = this.#functions.at(-1);
    return inside === undefined ? this.#rule === 'import' : URL_FUNCTIONS.has(inside);
  }

  /** Moves past a token. Returns true at `;`, `{` and `}`, after which the rest can be tokenized on its own. */
  pass(token: CSSToken): boolean {
    const [type] = token;
    if (token[0] === TokenType.Function) this.#functions.push(token[4].value.toLowerCase());
    else if (token[0] === TokenType.AtKeyword) this.#rule = token[4].value.toLowerCase();
    else if (type === TokenType.OpenParen) this.#functions.push('');
    else if (type === TokenType.CloseParen) this.#functions.pop();
    if (type !== TokenType.Semicolon && type !== TokenType.OpenCurly && type !== TokenType.CloseCurly) return false;
    this.#rule = '';
    this.#functions.length = 0;
    return true;
  }
}

/** Rewrites the URLs of a style sheet, a `<style>` or a `style` attribute. */
export class CssRewriter implements Rewriter {
  #held = '';
  /** The tokenizer cannot resume, so held text is tokenized again only at this doubled length, to keep time linear. */
  #nextAttempt = 0;

  constructor(
    private readonly rewriteUrl: (url: string) => string,
    private readonly textOf: (units: string) => string = (units) => units,
    private readonly isInXml = false,
  ) {}

  write(units: string): string {
    this.#held += units;
    const output = this.#held.length < this.#nextAttempt ? '' : this.#release(false);
    requireHoldable(this.#held);
    return output;
  }

  end(units = ''): string {
    this.#held += units;
    return MAY_HAVE_URL.test(this.#held) ? this.#release(true) : this.#held;
  }

  /** Rewrites and returns the held text up to the end of the last whole declaration or rule. */
  #release(isLast: boolean): string {
    const css = this.#held;
    const tokens = tokenizer({ css });
    const position = new CssPosition();
    let output = '';
    let copied = 0;
    let settled = { output, copied, end: 0 };
    for (let token = tokens.nextToken(); token[0] !== TokenType.EOF; token = tokens.nextToken()) {
      const edited = position.isUrl(token) ? this.#edit(token) : undefined;
      if (edited !== undefined) {
        output += css.slice(copied, token[2]) + edited;
        copied = token[3] + 1;
      }
      if (position.pass(token)) settled = { output, copied, end: token[3] + 1 };
    }
    if (isLast) settled = { output, copied, end: css.length };
    this.#held = css.slice(settled.end);
    this.#nextAttempt = 2 * this.#held.length;
    return settled.output + css.slice(settled.copied, settled.end);
  }

  #edit(token: CSSToken): string | undefined {
    const url = urlOf(token, this.textOf);
    const rewritten = this.rewriteUrl(url);
    return rewritten === url ? undefined : withUrl(token, rewritten, this.isInXml);
  }
}
