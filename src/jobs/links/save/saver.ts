import type { Capture } from '../../../cdx/capture.js';
import { collectBytes } from '../../../core/bytes.js';
import { SurtkitError } from '../../../core/errors.js';
import { RecentCache } from '../../../core/recent-cache.js';
import { toTimestamp } from '../../../core/timestamp.js';
import { syntaxOf } from '../../../html/rewrite/document.js';
import type { StoredBody } from '../../../http/chunked.js';
import { decodeBody } from '../../../http/codings.js';
import type { Index } from '../../../lookup/index.js';
import { exactUrl, isRevisit, isSuccess } from '../../../lookup/originals.js';
import { nodeRuntime } from '../../../node/runtime.js';
import { ArchivedPages } from '../archived-pages.js';
import { storedBodyOf, type Exchange } from '../fetching/exchange.js';
import { DEFAULT_MAX_SIZE, isMissing, toRequestUrl, type Fetcher } from '../fetching/fetcher.js';
import type { LinkState, SaveLinksOptions } from '../options.js';
import { partsOf } from './page-parts.js';
import { digestOf, recordsOf } from './records.js';
import type { WarcShelf } from './warc-shelf.js';

const DEFAULT_RECENT = 7 * 86_400_000;
/** These bound what one listed URL can make us fetch, counting the parts of its style sheets too. */
const MAX_PARTS = 2000;
const MAX_IMPORT_DEPTH = 5;
/** The open WARC is not in the index yet, so this many URLs of this run are remembered. */
const MAX_REMEMBERED = 50_000;

/** What became of a URL. One that was not saved has the state that it was found in. */
export type SaveOutcome = 'saved' | 'unchanged' | 'skipped' | Exclude<LinkState, 'ok' | 'moved'>;

/** How deep a URL lies below a listed one, and how many more parts that one may have. */
interface Descent {
  readonly depth: number;
  readonly budget: { parts: number };
}

/** Saves pages with their parts. A page is written after its parts, and a redirect after its target. */
export class Saver {
  failedParts = 0;
  readonly #pages: ArchivedPages;
  readonly #listed = new RecentCache<true>({ maxSize: MAX_REMEMBERED });
  readonly #parts = new RecentCache<Promise<void>>({ maxSize: MAX_REMEMBERED });

  constructor(
    private readonly index: Index,
    private readonly shelf: WarcShelf,
    private readonly fetcher: Fetcher,
    private readonly options: SaveLinksOptions,
  ) {
    this.#pages = new ArchivedPages(index, {});
  }

  /** The capture that makes fetching a URL needless. For a part, one that found it missing will do. */
  async #recentCapture(url: URL, isPart: boolean): Promise<Capture | undefined> {
    const { recent = DEFAULT_RECENT } = this.options;
    if (recent === 0) return undefined;
    const from = toTimestamp(new Date(Math.max(0, Date.now() - recent)));
    for await (const capture of this.index.lookup(url, { match: 'exact', from })) {
      // Another URL may have the same key, as short links that differ only in letter case do.
      if (exactUrl(capture.url) !== url.href) continue;
      const page = await this.#pages.find(url.href, { from });
      return page ?? (isPart && isMissing(capture.status) ? capture : undefined);
    }
    return undefined;
  }

  async #originalOf({ url, status, body }: Exchange, digest: string): Promise<Capture | undefined> {
    if (status !== 200 || body!.length === 0) return undefined;
    const query = { match: 'exact', reverse: true, filter: ['status=200', `digest=${digest}`] } as const;
    for await (const capture of this.index.lookup(url, query)) if (!isRevisit(capture)) return capture;
    return undefined;
  }

  /** Returns whether it was written as a revisit. */
  async #write(exchange: Exchange): Promise<boolean> {
    const digest = digestOf(exchange.body!);
    const original = await this.#originalOf(exchange, digest);
    await this.shelf.append(await recordsOf(exchange, digest, original));
    return original !== undefined;
  }

  #notePartFailure(message: string): void {
    this.failedParts++;
    this.options.onWarning?.(message);
  }

  async #partsOf(url: string, body: StoredBody, { depth, budget }: Descent): Promise<string[]> {
    const contentType = body.headers?.get('content-type') ?? '';
    const isCss = syntaxOf(contentType) === 'css';
    if (!syntaxOf(contentType) || (depth > 0 && !isCss)) return [];
    const { maxSize = DEFAULT_MAX_SIZE } = this.options;
    try {
      const bytes = await collectBytes(decodeBody(body, nodeRuntime), maxSize, url);
      const parts = partsOf(bytes, url, contentType, isCss);
      const taken = parts.slice(0, depth > MAX_IMPORT_DEPTH ? 0 : budget.parts);
      budget.parts -= taken.length;
      if (taken.length < parts.length) {
        const limits = `${MAX_PARTS} parts and ${MAX_IMPORT_DEPTH} nested style sheets`;
        this.#notePartFailure(`${url} passes the limits of ${limits}, so some parts were not saved`);
      }
      return taken;
    } catch (error) {
      if (!(error instanceof SurtkitError)) throw error;
      this.#notePartFailure(`the parts of ${url} were not saved: ${error.reason}`);
      return [];
    }
  }

  /** It is `undefined` if the capture cannot be read. */
  async #archivedPartsOf(capture: Capture, descent: Descent): Promise<string[] | undefined> {
    if (isMissing(capture.status)) return [];
    const memento = await this.#pages.retriever.follow(capture).catch((error: unknown) => {
      if (!(error instanceof SurtkitError)) throw error;
    });
    if (!memento) return undefined;
    return this.#partsOf(capture.url, memento.body, descent).finally(() => memento.close());
  }

  async #saveParts(urls: readonly string[], descent: Descent): Promise<void> {
    await Promise.all(urls.map((url) => this.#savePart(url, { ...descent, depth: descent.depth + 1 })));
  }

  /** A style sheet does not wait for a part that is under way, since two may import each other. */
  async #savePart(url: string, descent: Descent): Promise<void> {
    const underWay = this.#parts.get(url);
    if (underWay) return descent.depth === 1 ? underWay : undefined;
    const saving = this.#save(url, descent).then((outcome) => {
      if (outcome === 'error') this.failedParts++;
    });
    this.#parts.set(url, saving);
    return saving;
  }

  async #save(text: string, descent: Descent): Promise<SaveOutcome> {
    const url = toRequestUrl(text);
    const capture = url && (await this.#recentCapture(url, descent.depth > 0));
    const archivedParts = capture && (await this.#archivedPartsOf(capture, descent));
    if (archivedParts) {
      // Some may have failed when the page was saved.
      await this.#saveParts(archivedParts, descent);
      return 'skipped';
    }
    const held: Exchange[] = [];
    let parts: string[] = [];
    let isUnchanged = false;
    let excess: string | undefined;
    const onExchange = async (exchange: Exchange): Promise<void> => {
      excess = exchange.excess;
      if (excess !== undefined) return;
      const body = storedBodyOf(exchange, exchange.body!);
      parts = isSuccess(exchange.status) ? await this.#partsOf(exchange.url.href, body, descent) : [];
      if (parts.length > 0 || !isSuccess(exchange.status)) held.unshift(exchange);
      else isUnchanged = await this.#write(exchange);
    };
    const { state, reason = excess } = await this.fetcher.visit(text, { wantsBody: () => true, onExchange });
    await this.#saveParts(parts, descent);
    for (const exchange of held) isUnchanged = (await this.#write(exchange)) || isUnchanged;
    if (reason === undefined) return isUnchanged ? 'unchanged' : 'saved';
    this.options.onWarning?.(`${descent.depth > 0 ? 'the part ' : ''}${url?.href ?? text} was not saved: ${reason}`);
    return state === 'ok' || state === 'moved' ? 'error' : state;
  }

  async saveListed(text: string): Promise<SaveOutcome> {
    const url = toRequestUrl(text)?.href ?? text;
    if (this.#listed.has(url)) return 'skipped';
    this.#listed.set(url, true);
    return this.#save(text, { depth: 0, budget: { parts: MAX_PARTS } });
  }
}
