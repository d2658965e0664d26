import type { IndexLine } from '../../cdx/line.js';
import { decodeUtf8 } from '../../core/byte-string.js';
import { surt } from '../../url/keys.js';
import { cut } from '../../url/parts.js';
import { speller, type Spelling } from '../../url/spellings.js';

const METHOD_ARGUMENT = /[?&]__wb_method=/i;

/** The query arguments that `key` has beyond those of `own`, or `undefined` if the keys differ in any other way. */
function surplusArguments(key: string, own: string): string[] | undefined {
  const [base, query = ''] = cut(key, '?');
  const [ownBase, ownQuery = ''] = cut(own, '?');
  const surplus = query.split('&');
  for (const argument of ownQuery === '' ? [] : ownQuery.split('&')) {
    const at = surplus.indexOf(argument);
    if (at === -1) return undefined;
    surplus.splice(at, 1);
  }
  return base === ownBase ? surplus : undefined;
}

/** A line's key, and the ways in which its URL could have led to it. */
export class LineKey {
  readonly key: string;
  readonly url: string;
  #spell: ((spelling: Spelling) => string) | undefined;

  constructor(line: IndexLine) {
    this.key = decodeUtf8(line.key);
    this.url = line.field('url') ?? '';
  }

  /** Whether the key holds a method and a body, which its URL does not give. */
  get hasRequest(): boolean {
    return this.key.includes('__wb_method=') && METHOD_ARGUMENT.test(this.key) && !METHOD_ARGUMENT.test(this.url);
  }

  /** The URL's key in the default dialect. If it equals `key`, that same string is returned, as it compares faster. */
  #defaultKey(): string {
    const key = surt(this.url);
    return key === this.key ? this.key : key;
  }

  /** The URL that gives this key in `spelling`, with the request part of a POST key, or `undefined` if none does. */
  keyedUrl(spelling: Spelling): string | undefined {
    this.#spell ??= speller(this.url, this.#defaultKey());
    const own = this.#spell(spelling);
    if (own === this.key) return this.url;
    if (!this.hasRequest || spelling.name === 'warcio-no-query') return undefined;
    const request = surplusArguments(this.key, cut(own, '#')[0]);
    const [url] = cut(this.url, '#');
    // The request part was appended with an `&` even to an empty query, which left an empty argument.
    if (url.endsWith('?') && request?.[0] === '') request.shift();
    return request && `${url}${url.includes('?') ? '&' : '?'}${request.join('&')}`;
  }
}
