// Lists the captures of a URL through the CDX API of pywb, Common Crawl, the Wayback Machine or OutbackCDX, to the end.
import type { Capture } from '../../cdx/capture.js';
import { encodeUtf8, fromBytes, type ByteString } from '../../core/byte-string.js';
import { readCdxAnswer, readPageCount, type CdxAnswer, type CdxApi } from './cdx-answer.js';
import type { ServerConnection } from './connection.js';
import type { ListRequest, Lister } from './listing.js';

type CdxParameters = Readonly<Record<string, string | number | undefined>>;

/** Without a limit pywb stops at 100,000 rows, and OutbackCDX takes a limit of 0 literally. */
const NO_LIMIT = 1_000_000_000;
/** The Wayback Machine is asked for few rows first, since often no more are needed. */
const FIRST_ROWS = 1000;
const MAX_ROWS = 25_000;
/** Servers can be set to cut answers without a sign. Such a cap is a multiple of this. */
const ROUND_COUNT = 100;

export const WAYBACK_PATH = /\/(?:cdx\/search|web\/timemap)\/cdx\/?$/;

const positionOf = ({ urlkey, timestamp }: Capture): ByteString => `${encodeUtf8(urlkey)} ${timestamp}`;

/**
 * The Wayback Machine's key resumes after the second of the last row, which would skip that second's other captures. So
 * a key that is the form-encoded place after that row is moved back to it.
 */
function resumeKeyOf({ captures, resumeKey }: CdxAnswer): string | undefined {
  const last = captures.at(-1);
  if (!last || resumeKey === undefined || positionOf(captures[0]) === positionOf(last)) return resumeKey;
  const isPlace = new URLSearchParams(`key=${resumeKey}`).get('key')!.startsWith(`${last.urlkey} `);
  return isPlace ? encodeURIComponent(`${last.urlkey} ${last.timestamp}`) : resumeKey;
}

export class CdxClient implements Lister {
  #api: CdxApi | undefined;
  /** How many blocks make a page of a pywb, or 0 if it has no pages. The first count of pages tells. */
  #pageSize: number | undefined;
  /** Whether the endpoint is known to be that of a collection that exists. */
  #isProven = false;

  constructor(private readonly connection: ServerConnection) {
    if (WAYBACK_PATH.test(connection.endpoint.pathname)) this.#api = 'wayback';
  }

  get takesEmptyQuery(): boolean {
    return this.#api !== 'wayback';
  }

  #urlWith(parameters: CdxParameters): URL {
    const url = new URL(this.connection.endpoint);
    for (const [name, value] of Object.entries({ ...parameters, output: 'json' })) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    return url;
  }

  #ask(parameters: CdxParameters): Promise<CdxAnswer> {
    return this.connection.list(this.#urlWith(parameters), readCdxAnswer);
  }

  async *#resumedPages(parameters: CdxParameters): AsyncGenerator<Capture[], void> {
    const used = new Set<string>();
    let resumeKey: string | undefined;
    for (let limit = FIRST_ROWS; ; limit = Math.min(MAX_ROWS, 5 * limit)) {
      const answer = await this.#ask({ ...parameters, limit, showResumeKey: 'true', resumeKey });
      yield answer.captures;
      resumeKey = resumeKeyOf(answer);
      if (resumeKey === undefined) return;
      if (used.has(resumeKey)) throw this.connection.failure('the pages of the answer go round in a circle');
      used.add(resumeKey);
    }
  }

  async *#linkedPages(first: URL): AsyncGenerator<Capture[], void> {
    const used = new Set<string>();
    for (let url: URL | undefined = first; url;) {
      if (used.has(url.href)) throw this.connection.failure('the pages of the answer go round in a circle');
      used.add(url.href);
      const answer: CdxAnswer = await this.connection.list(url, readCdxAnswer);
      yield answer.captures;
      url = answer.next;
    }
  }

  /** Counts the pages of a pywb. With a ZipNum it answers with the first, and does not say that there are more. */
  async #countPages(request: ListRequest, parameters: CdxParameters, rows: number): Promise<number> {
    if (this.#pageSize === 0) return 1;
    // If another page follows, every block of the first page but one is full of matching rows.
    const isWholeUrl = request.match === 'exact' && (request.from ?? request.to) === undefined;
    if (isWholeUrl && rows < (this.#pageSize ?? 0) - 1) return 1;
    const count = await this.connection.list(this.#urlWith({ ...parameters, showNumPages: 'true' }), readPageCount);
    this.#pageSize = count?.pageSize ?? 0;
    return count?.pages ?? 1;
  }

  /** pywb answers for a collection that does not exist as for a URL without captures. Only its other pages tell. */
  async #requireCollection(url: string): Promise<void> {
    const { connection } = this;
    const collection = /^(\/.+)\/cdx\/?$/.exec(connection.endpoint.pathname)?.[1];
    if (collection === undefined) return;
    const { reply, body } = await connection.memento(connection.addressOf(`${collection}/timemap/link/`, url));
    if (reply.status === 404 && /Collection not found/i.test(fromBytes(body)))
      throw connection.failure('the server has no such collection', 404);
  }

  /** Whether OutbackCDX has a matching row after the last key of an answer. */
  async #hasLaterKey(request: ListRequest, captures: readonly Capture[]): Promise<boolean> {
    const { urlkey } = captures.at(-1)!;
    const limit = captures.filter((capture) => capture.urlkey === urlkey).length + 1;
    const onward = await this.#ask({ urlkey, matchType: 'range', limit });
    return onward.captures.some((capture) => capture.urlkey !== urlkey && request.matches(capture));
  }

  /** Throws if an answer with a round number of rows proves to have been cut. */
  async #refuseCut(request: ListRequest, parameters: CdxParameters, captures: readonly Capture[]): Promise<void> {
    const last = captures.at(-1);
    if (!last || captures.length % ROUND_COUNT !== 0) return;
    // OutbackCDX reads only one key backwards.
    const isByKey = this.#api === 'outbackcdx' && request.match !== 'exact';
    const backwards = await this.#ask({
      ...(isByKey ? { urlkey: last.urlkey } : parameters),
      sort: 'reverse',
      limit: 1,
    });
    const hasLaterRow = backwards.captures.some((capture) => positionOf(capture) > positionOf(last));
    if (hasLaterRow || (isByKey && (await this.#hasLaterKey(request, captures))))
      throw this.connection.failure(`the server cuts its answers at ${captures.length} rows; ask for less`);
  }

  async *pages(request: ListRequest): AsyncGenerator<Capture[], void> {
    const parameters = { url: request.url, matchType: request.match, from: request.from, to: request.to };
    if (this.#api === 'wayback') return yield* this.#resumedPages(parameters);
    const first = await this.#ask({ ...parameters, limit: NO_LIMIT });
    this.#api = first.api ?? this.#api;
    // The Wayback Machine says that it has cut an answer only if it is asked for a resume key.
    if (first.api === 'wayback') return yield* this.#resumedPages(parameters);
    if (first.next) {
      yield first.captures;
      return yield* this.#linkedPages(first.next);
    }
    await this.#refuseCut(request, parameters, first.captures);
    yield first.captures;
    const count = first.api === 'pywb' ? await this.#countPages(request, parameters, first.captures.length) : 1;
    if (first.api === 'pywb' && first.captures.length === 0 && this.#pageSize === 0 && !this.#isProven)
      await this.#requireCollection(request.url);
    this.#isProven = true;
    for (let page = 1; page < count; page++) {
      const { captures } = await this.#ask({ ...parameters, limit: NO_LIMIT, page });
      await this.#refuseCut(request, { ...parameters, page }, captures);
      yield captures;
    }
  }
}
