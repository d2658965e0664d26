import type { Capture } from '../../../cdx/capture.js';
import { SurtkitError } from '../../../core/errors.js';
import { isSuccess } from '../../../lookup/originals.js';
import { toDigits } from '../../../lookup/query.js';
import { ArchivedPages } from '../archived-pages.js';
import { mapAsReady } from '../as-ready.js';
import { storedBodyOf, type Exchange } from '../fetching/exchange.js';
import { DEFAULT_MAX_SIZE, Fetcher, LOOK_AHEAD, toRequestUrl } from '../fetching/fetcher.js';
import type { CheckLinksOptions, DatedUrl, LinkCheck } from '../options.js';

type Comparison = Pick<LinkCheck, 'content' | 'similarity' | 'comparisonFailure'>;

class Checker {
  readonly fetcher: Fetcher;
  readonly #pages: ArchivedPages | undefined;
  readonly #closest: string | undefined;
  /** Lookups take turns, since the index may be another's server. */
  #lastLookup: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: CheckLinksOptions) {
    this.fetcher = new Fetcher(options);
    this.#pages = options.index && new ArchivedPages(options.index, options);
    this.#closest = toDigits('closest', options.closest);
  }

  async #captureOf({ url, timestamp }: DatedUrl): Promise<Capture | undefined> {
    const pages = this.#pages;
    if (!pages || !toRequestUrl(url)) return undefined;
    const closest = this.#closest ?? toDigits('timestamp', timestamp);
    const lookup = this.#lastLookup.then(() => {
      this.fetcher.signal.throwIfAborted();
      return pages.find(url, { closest });
    });
    this.#lastLookup = lookup.catch(() => undefined);
    return lookup;
  }

  async #compare(exchange: Exchange, capture: Capture): Promise<Comparison> {
    if (!exchange.body) return { comparisonFailure: exchange.excess };
    const { compareWithCapture } = await import('./comparison.js');
    const { maxSize = DEFAULT_MAX_SIZE } = this.options;
    try {
      return await compareWithCapture(storedBodyOf(exchange, exchange.body), capture, this.#pages!.retriever, maxSize);
    } catch (error) {
      if (error instanceof SurtkitError) return { comparisonFailure: error.message };
      throw error;
    }
  }

  async check(link: DatedUrl): Promise<LinkCheck> {
    const capture = await this.#captureOf(link);
    let comparison: Comparison | undefined;
    const reading = capture && {
      wantsBody: isSuccess,
      onExchange: async (exchange: Exchange) => {
        if (isSuccess(exchange.status)) comparison = await this.#compare(exchange, capture);
      },
    };
    const { state, status, finalUrl, reason } = await this.fetcher.visit(link.url, reading);
    const timestamps = { timestamp: capture?.timestamp ?? link.timestamp, listedTimestamp: link.timestamp };
    return { url: link.url, state, status, finalUrl, reason, ...timestamps, ...comparison };
  }
}

export async function* check(links: AsyncIterable<DatedUrl>, options: CheckLinksOptions): AsyncGenerator<LinkCheck> {
  const checker = new Checker(options);
  let isAnyGone = false;
  try {
    const results = mapAsReady(links, LOOK_AHEAD, (link) => checker.check(link), checker.fetcher.signal);
    for await (const result of results) {
      isAnyGone ||= result.state === 'gone';
      yield result;
    }
  } finally {
    await checker.fetcher.close();
  }
  if (isAnyGone && !checker.fetcher.hasHeardAnswer) {
    options.onWarning?.('no host at all answered, so this network may be at fault, and not the links');
  }
}
