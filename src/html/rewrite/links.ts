import { percentEncodeAfterEncoding } from '@exodus/bytes/whatwg.js';
import { isAscii } from '../../core/byte-string.js';

/**
 * How a document uses a URL: as a link to follow, as the content of a frame, or as a subresource. A `style` is any
 * subresource that a `<link>` or a style sheet names, so it may be a font or load one.
 */
export type LinkRole = 'navigation' | 'frame' | 'resource' | 'style';

/** Gives the address in the archive of an absolute URL. It must be ASCII. */
export type Addresser = (url: string, role: LinkRole) => string;

const ARCHIVED_SCHEMES = new Set(['http:', 'https:', 'ftp:']);
/** These are left alone without being parsed, since a `data:` URL can be very long. */
const LOCAL_REFERENCE = /^\s*(?:#|data:)/i;
const QUERY = /^([^?#]*\?)([^#]*)/;
const UTF8_QUERIES = /^(?:utf-|replacement)/;

/** Rewrites the URLs of one document to their addresses in the archive. */
export class Links {
  #hasBaseElement = false;

  constructor(
    private base: string,
    private readonly encoding: string,
    private readonly addressOf: Addresser,
    /** Whether the archive holds a URL whose scheme is not HTTP, HTTPS or FTP, such as a `cid:` URL in MHTML. */
    private readonly holds?: (url: string) => boolean,
  ) {}

  /** The links of a document that is embedded in this one by `srcdoc`. */
  nested(): Links {
    const addressOf: Addresser = (url, role) => this.addressOf(url, role === 'navigation' ? 'frame' : role);
    return new Links(this.base, 'utf-8', addressOf, this.holds);
  }

  /** Encodes a query in the page's charset, since browsers request it, and crawlers archive it, in that form. */
  #encodeQuery(reference: string): string {
    if (isAscii(reference) || UTF8_QUERIES.test(this.encoding)) return reference;
    const encode = (query: string): string => percentEncodeAfterEncoding(this.encoding, query, ' "#\'<>');
    return reference.trim().replace(QUERY, (_, start: string, query: string) => start + encode(query));
  }

  #resolve(reference: string): URL | undefined {
    const url = URL.parse(this.#encodeQuery(reference), this.base);
    return url && (ARCHIVED_SCHEMES.has(url.protocol) || this.holds?.(url.href)) ? url : undefined;
  }

  /** Only the first `<base>` with a URL counts. */
  setBase(reference: string): void {
    if (!this.#hasBaseElement) this.base = this.#resolve(reference)?.href ?? this.base;
    this.#hasBaseElement = true;
  }

  /** The archive address of a reference, or the unchanged reference if it names nothing that an archive could hold. */
  rewrite(reference: string, role: LinkRole): string {
    if (LOCAL_REFERENCE.test(reference) || (role !== 'navigation' && reference.trim() === '')) return reference;
    const url = this.#resolve(reference);
    return url ? this.addressOf(url.href, role) : reference;
  }
}
