// The one rule for which capture of a URL is meant. See docs/content.md.
import { fieldText, type Capture } from '../cdx/capture.js';
import { hasEmptyDigest } from '../cdx/empty-digest.js';
import { checkArgument, urlText } from '../core/options.js';
import { toDate } from '../core/timestamp.js';
import type { Index } from '../lookup/index.js';
import type { Captures } from '../lookup/memory-index.js';
import { checkQuery, INDEX } from '../lookup/option-tables.js';
import { exactUrl, isRedirect, isRevisit, isSameRecord, isSuccess } from '../lookup/originals.js';
import type { Query } from '../lookup/query.js';
import { completeUrl } from '../lookup/ranges.js';
import type { RevisitResolver } from '../lookup/revisits.js';
import { HOLDINGS, type Holding } from './answers.js';
import type { Retriever } from './retriever.js';

/** The nearest capture is chosen from this many. */
const CANDIDATES = 32;
/** One choice reads the records of this many captures at most, and judges any others by their lines. */
const MAX_INSPECTED = 64;
/** Browsers follow no more redirects than this. */
const MAX_REDIRECTS = 20;
/** A crawler writes its notes on a response within this many milliseconds of it. */
const NOTES_DELAY = 60_000;

const isSpelledAs = (url: string, capture: Capture): boolean => exactUrl(capture.url) === exactUrl(completeUrl(url));
const isBetter = (a: Holding, b: Holding): boolean => HOLDINGS.indexOf(a) < HOLDINGS.indexOf(b);

/** Leaves out a crawler's notes, which have the URL and nearly the time of a response, but no status. */
function withoutNotes(captures: readonly Capture[]): Capture[] {
  const isResponse = (capture: Capture): boolean => capture.status !== undefined || isRevisit(capture);
  const timeOf = ({ timestamp }: Capture): number => toDate(timestamp).getTime();
  const isBeside = (capture: Capture, other: Capture): boolean =>
    isResponse(other) && Math.abs(timeOf(other) - timeOf(capture)) <= NOTES_DELAY;
  return captures.filter((capture) => isResponse(capture) || !captures.some((other) => isBeside(capture, other)));
}

interface Choice {
  readonly capture: Capture;
  readonly holding: Holding;
}

/** A capture without rivals is chosen whatever it holds, so its record need not be read. */
const isUnrivalled = (captures: readonly Capture[]): boolean =>
  captures.length === 1 && !isRevisit(captures[0]) && isSuccess(captures[0].status);

/** Where a chain of archived redirects leads. */
interface RedirectChain {
  /** Its redirects in order. */
  readonly links: readonly Capture[];
  /** The position of the link at which it starts to go round, if it does. */
  readonly loopStart?: number;
}

/** Makes the choices for one question. With a retriever it judges captures by their records, and else by their lines. */
export class CaptureChooser {
  readonly #query: Query;
  readonly #resolver: RevisitResolver;
  readonly #method: string;
  #inspected = 0;

  constructor(
    private readonly index: Index,
    query: Query,
    private readonly retriever?: Retriever,
  ) {
    const resolveRevisits = retriever?.readReference ?? (query.resolveRevisits || true);
    this.#resolver = index.revisitResolver({ ...query, resolveRevisits });
    // Revisits are resolved one by one as they come up, unless a filter must see them resolved.
    const isFiltered = query.filter !== undefined;
    this.#query = { match: 'exact', ...query, limit: undefined, resolveRevisits: isFiltered && resolveRevisits };
    this.#method = query.method?.toUpperCase() ?? (query.body === undefined ? 'GET' : 'POST');
  }

  async #resolved(capture: Capture): Promise<Capture> {
    return isRevisit(capture) && !capture.extra?.revisit ? this.#resolver.resolve(capture) : capture;
  }

  /** `listed` is the capture as the index has it, before a revisit is resolved. */
  async #holdingOf(capture: Capture, listed: Capture): Promise<Holding> {
    if (capture.status === undefined) return 'no-status';
    if ((fieldText(capture, 'method') ?? this.#method) !== this.#method) return 'other-method';
    this.#inspected++;
    const mayRead = this.#inspected <= MAX_INSPECTED;
    const holding = mayRead ? await this.retriever?.inspect(capture, this.#method, this.#resolver) : undefined;
    if (holding) return holding;
    if (capture.status === 206) return 'part';
    // A revisit that the server called unchanged may have the digest of nothing, although its original is a page.
    const isEmpty = hasEmptyDigest(listed) && isSuccess(listed.status);
    return isEmpty || capture.status === 204 ? 'nothing' : 'whole';
  }

  /** The captures with a status of 2xx or none, less the revisits whose originals are lost. */
  async *#goodCaptures(captures: Captures): AsyncGenerator<{ capture: Capture; listed: Capture }> {
    for await (const listed of captures) {
      if (listed.status !== 304 && !isSuccess(listed.status ?? 200)) continue;
      const capture = await this.#resolved(listed);
      if (!isRevisit(capture) && isSuccess(capture.status ?? 200)) yield { capture, listed };
    }
  }

  #best(url: string, query: Query): Promise<Choice | undefined> {
    return this.#bestAmong(this.index.lookup(url, query), url);
  }

  async #bestAmong(captures: Captures, url: string): Promise<Choice | undefined> {
    let best: Choice | undefined;
    for await (const { capture, listed } of this.#goodCaptures(captures)) {
      if (best?.holding === 'whole' && capture.timestamp !== best.capture.timestamp) break;
      const holding = await this.#holdingOf(capture, listed);
      if (holding === 'whole' && isSpelledAs(url, capture)) return { capture, holding };
      if (!best || isBetter(holding, best.holding)) best = { capture, holding };
    }
    return best;
  }

  /** The first good capture in the query's order, of those that hold the most. */
  async good(url: string): Promise<Capture | undefined> {
    if (this.retriever) {
      const firstTwo = await this.index.lookup(url, { ...this.#query, limit: 2 }).toArray();
      if (isUnrivalled(firstTwo)) return firstTwo[0];
    }
    return (await this.#best(url, this.#query))?.capture;
  }

  /** As `good`, among the captures of one URL in the order of preference. */
  async goodAmong(captures: readonly Capture[]): Promise<Capture | undefined> {
    return isUnrivalled(captures) ? captures[0] : (await this.#bestAmong(captures, captures[0].url))?.capture;
  }

  async #candidates(url: string, query: Query): Promise<Capture[]> {
    return withoutNotes(await this.index.lookup(url, { ...query, limit: CANDIDATES }).toArray());
  }

  /** The first capture in the query's order, unless it holds less than another. */
  async #first(url: string, query: Query): Promise<Capture | undefined> {
    const captures = await this.#candidates(url, query);
    if (captures.length <= 1) return captures.length === 0 ? undefined : this.#resolved(captures[0]);
    // `http://a` often redirects to `https://a` under the same key, and that redirect is no answer for `https://a`.
    const nearest = captures.find((capture) => isSpelledAs(url, capture) || !isRedirect(capture.status)) ?? captures[0];
    const equals = captures.filter((capture) => capture.timestamp === nearest.timestamp && isSpelledAs(url, capture));
    const page = equals.find(({ status }) => isSuccess(status)) ?? equals.find(({ status }) => !isRedirect(status));
    const listed = page ?? equals.at(0) ?? nearest;
    const capture = await this.#resolved(listed);
    if (capture.status === undefined || isRevisit(capture)) return capture;
    const holding = await this.#holdingOf(capture, listed);
    // A redirect or an error is what the URL gave at that time, unless it answers another method.
    const isAnswer = isSuccess(capture.status)
      ? holding === 'whole'
      : holding !== 'other-method' && capture.status !== 304;
    if (isAnswer) return capture;
    const best = await this.#best(url, query);
    return best && (isBetter(best.holding, holding) || capture.status === 304) ? best.capture : capture;
  }

  async #chainFrom(start: Capture): Promise<RedirectChain> {
    const links: Capture[] = [];
    let capture: Capture | undefined = start;
    while (capture && isRedirect(capture.status)) {
      const link: Capture = capture;
      const position = links.findIndex((other) => isSameRecord(other, link));
      if (position !== -1 || links.length === MAX_REDIRECTS) return { links, loopStart: Math.max(position, 0) };
      links.push(link);
      const target = await this.retriever?.redirectTarget(link);
      capture = target === undefined ? undefined : await this.#first(target, this.#around(link));
    }
    return { links };
  }

  /** The query that a client makes when it follows a redirect. */
  #around({ timestamp }: Capture): Query {
    const { dialect, signal } = this.#query;
    return { match: 'exact', closest: timestamp, dialect, signal };
  }

  /** A page of the URL, or else another of its captures that does not lead into a loop. */
  async #wayOut(url: string, query: Query): Promise<Capture | undefined> {
    const page = await this.#best(url, query);
    if (page && page.holding !== 'no-status') return page.capture;
    for (const listed of await this.#candidates(url, query)) {
      const capture = await this.#resolved(listed);
      if ((await this.#chainFrom(capture)).loopStart === undefined) return capture;
    }
    return undefined;
  }

  /**
   * What a URL gave at the query's time, which may be a redirect or an error. `isEndless` marks a redirect into a loop
   * from which no URL has a way out.
   */
  async nearest(url: string): Promise<{ capture: Capture; isEndless: boolean } | undefined> {
    const capture = await this.#first(url, this.#query);
    if (!capture) return undefined;
    const { links, loopStart } = await this.#chainFrom(capture);
    if (loopStart === undefined) return { capture, isEndless: false };
    // A site that sets a cookie sends the client back, and gives the page only then. The first URL of the loop that has
    // a way out takes it, and the redirects that lead there stay as they are.
    for (const link of [...links.slice(loopStart), ...links.slice(0, loopStart)]) {
      const wayOut = await (link === capture
        ? this.#wayOut(url, this.#query)
        : this.#wayOut(link.url, this.#around(link)));
      if (wayOut) return { capture: link === capture ? wayOut : capture, isEndless: false };
    }
    return { capture, isEndless: true };
  }
}

/**
 * The earliest good capture of a URL, or with `closest` the nearest: one with a status of 2xx that is no revisit whose
 * original is lost. A part (206), a capture with no payload, which may answer HEAD, or one with no status, which may be
 * a crawler's notes, counts only if there is no other.
 */
export async function bestCapture(index: Index, url: string | URL, query: Query = {}): Promise<Capture | undefined> {
  checkArgument('the index', index, INDEX);
  checkQuery(query);
  return new CaptureChooser(index, query).good(urlText(url));
}
