// Whether one page holds the terms of a search.
import { BYTE_ORDER_MARK } from '../../cdx/line.js';
import type { ByteString } from '../../core/byte-string.js';
import { readBlocks } from '../../html/page-text.js';
import { decodeText, encodingOf } from '../../http/charset.js';
import { nodeRuntime } from '../../node/runtime.js';
import { fold, unfoldedPosition } from './fold.js';
import { prefilterFor } from './prefilter.js';
import { BLOCK_END, snippetAt, type Snippet } from './snippet.js';
import { parseTerms, type Term } from './terms.js';

/** Blocks are searched once they add up to this many bytes, so that a page is parsed little beyond its match. */
const PASSAGE_LENGTH = 1024;

function asUtf8(bytes: Uint8Array, contentType: string | undefined): ByteString {
  const isUtf8 = encodingOf(bytes, contentType).toLowerCase() === 'utf-8';
  const source = nodeRuntime.toText(isUtf8 ? bytes : Buffer.from(decodeText(bytes, contentType)));
  return source.startsWith(BYTE_ORDER_MARK) ? source.slice(BYTE_ORDER_MARK.length) : source;
}

/** The search of one page, which is given its text in passages. */
class PageSearch {
  #missing: readonly Term[];
  #snippet: Snippet | undefined;

  constructor(private readonly terms: readonly Term[]) {
    this.#missing = terms;
  }

  /** The first place of the first term, once all terms have been found. */
  get result(): Snippet | undefined {
    return this.#missing.length === 0 ? this.#snippet : undefined;
  }

  read(passage: string): void {
    const folded = fold(passage);
    const first = this.#snippet ? undefined : this.terms[0].pattern.exec(folded);
    if (first) {
      const start = unfoldedPosition(passage, first.index);
      this.#snippet = snippetAt(passage, start, unfoldedPosition(passage, first.index + first[0].length));
    }
    this.#missing = this.#missing.filter(({ pattern }) => !pattern.test(folded));
  }
}

/** Each method gives a snippet if the page holds all terms. */
export class TextMatcher {
  readonly #terms: readonly Term[];
  readonly #prefilter: (source: ByteString) => boolean;

  constructor(readonly search: string) {
    this.#terms = parseTerms(search);
    this.#prefilter = prefilterFor(this.#terms);
  }

  inText(text: string): Snippet | undefined {
    const search = new PageSearch(this.#terms);
    search.read(text);
    return search.result;
  }

  /** `source` is in UTF-8. */
  inHtml(source: ByteString): Snippet | undefined {
    const search = new PageSearch(this.#terms);
    let passage: ByteString = '';
    function searchPassage(): boolean {
      search.read(Buffer.from(passage, 'latin1').toString());
      passage = '';
      return search.result !== undefined;
    }
    readBlocks(source, (block) => {
      passage += block + BLOCK_END;
      return passage.length >= PASSAGE_LENGTH && searchPassage();
    });
    searchPassage();
    return search.result;
  }

  inPayload(bytes: Uint8Array, contentType: string | undefined, isHtml: boolean): Snippet | undefined {
    if (!isHtml) return this.inText(decodeText(bytes, contentType));
    const source = asUtf8(bytes, contentType);
    return this.#prefilter(source) ? this.inHtml(source) : undefined;
  }
}
