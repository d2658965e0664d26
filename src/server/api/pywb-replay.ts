// Supports pywb as a client, set up with `api_url: …/cdx?url={url}&closest={closest}&sort=closest&alt={alt_url}`.
import { IndexLine, unpackaged } from '../../cdx/line.js';
import { decodeUtf8, encodeUtf8 } from '../../core/byte-string.js';
import { SurtkitError } from '../../core/errors.js';
import type { ArchiveFinder, PackageEntry } from '../../retrieve/archive-finder.js';
import { decodeOnce } from '../../url/percent.js';
import type { KeyedRequest } from '../../url/request.js';
import type { RequestContext } from '../request-context.js';

/** pywb does not escape the URL in `alt`, so the value extends to the `limit` and `matchType` that pywb appends. */
const ALT_URL = /&alt=([^&/?]*[/?].*?)((?:&limit=\d+)?(?:&matchType=\w+)?)$/s;
const METHOD_AND_BODY = /[?&]__wb_method=(\w+)(?:&(.*))?$/s;
const FORM = 'application/x-www-form-urlencoded';

/** Takes the URL in `alt` out of a request, so that none of its arguments is taken for a parameter. */
export function splitAltUrl(context: RequestContext, queryString: string): { context: RequestContext; alt: string } {
  const found = context.parameters.has('alt') && ALT_URL.exec(queryString);
  if (!found) return { context, alt: '' };
  const [, alt, appended] = found;
  const parameters = new URLSearchParams(queryString.slice(0, found.index) + appended);
  parameters.append('alt', '');
  // If `alt` has a stray percent sign, pywb's HTTP library escapes every one in the query, so `url` is escaped twice.
  const url = parameters.get('url') ?? '';
  if (/^\w+%3A/.test(url)) parameters.set('url', decodeUtf8(decodeOnce(encodeUtf8(url))));
  return { context: { ...context, parameters }, alt };
}

/**
 * The request method and body that pywb has appended to the URL in `alt` as query arguments, if any. Percent escapes
 * there are ambiguous. pywb leaves a form's body unescaped, so its escapes were added in transit, while other bodies
 * have escapes of their own. A lookup tells which reading the index has.
 */
export async function requestInAlt({ lease, signal }: RequestContext, url: string, alt: string): Promise<KeyedRequest> {
  const found = METHOD_AND_BODY.exec(alt);
  if (!found || METHOD_AND_BODY.test(url)) return {};
  const [, method, written = ''] = found;
  const asForm = (text: string): KeyedRequest => ({ method, body: text.replaceAll('+', '%2B'), contentType: FORM });
  if (!written.includes('%')) return asForm(written);
  const withOwnEscapes = asForm(written.replaceAll('%', '%25'));
  const isFiled = await lease.index.lookup(url, { ...withOwnEscapes, match: 'exact', signal }).first();
  return isFiled ? withOwnEscapes : asForm(written);
}

/** Rewrites lines to give a record's offset in the whole WACZ. pywb cannot open a WACZ, but can read at an offset. */
export class PackageOffsets {
  readonly #entries = new Map<string, PackageEntry | undefined>();

  constructor(private readonly finder: ArchiveFinder) {}

  async #entryOf(line: IndexLine, filename: string): Promise<PackageEntry | undefined> {
    if (this.#entries.has(filename)) return this.#entries.get(filename);
    const entry = await this.finder.packageEntryOf(line.capture).catch((error: unknown) => {
      // One missing package must not hide the captures in the others.
      if (error instanceof SurtkitError) return undefined;
      throw error;
    });
    this.#entries.set(filename, entry);
    return entry;
  }

  async #translate(stored: IndexLine): Promise<IndexLine> {
    const line = unpackaged(stored);
    const filename = line.field('filename');
    const entry = filename?.includes('#') ? await this.#entryOf(line, filename) : undefined;
    const { offset } = line.capture;
    if (!entry || offset === undefined) return line;
    const capture = { ...line.capture, filename: entry.packageName, offset: entry.offset + offset };
    return IndexLine.of(capture, { name: line.origin.name });
  }

  readonly translate = async (lines: IndexLine[]): Promise<IndexLine[]> => {
    const translated: IndexLine[] = [];
    for (const line of lines) {
      const mayBePackaged = line.origin.package !== undefined || line.text.includes('#');
      translated.push(mayBePackaged ? await this.#translate(line) : line);
    }
    return translated;
  };
}
