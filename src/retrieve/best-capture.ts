// Chooses among the captures of a URL; all features share this code. See docs/content.md.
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
/** One chooser reads the records of at most this many captures, and judges any others by their index lines. */
const MAX_INSPECTED = 64;
/** Browsers follow no more redirects than this. */
const MAX_REDIRECTS = 20;
/** A crawler writes the metadata record of a response within this many milliseconds of it. */
const NOTES_DELAY = 60_000;

const isSpelledAs = (url: string, capture: Capture): boolean => exactUrl(capture.url) === exactUrl(completeUrl(url));
const isBetter = (a: Holding, b: Holding): boolean => HOLDINGS.indexOf(a) < HOLDINGS.indexOf(b);

/** A TimeMap gives only a capture's URL and time, so its memento must tell whether it is a page. */
const isFromTimeMap = ({ status, mime, filename }: Capture): boolean => (status ?? mime ?? filename) === undefined;

/** Leaves out crawler metadata records, which have the URL and nearly the time of a response, but no status. */
function withoutNotes(captures: readonly Capture[]): Capture[] {
  const isResponse = (capture: Capture): boolean =>
    capture.status !== undefined || isRevisit(capture) || isFromTimeMap(capture);
  const timeOf = ({ timestamp }: Capture): number => toDate(timestamp).getTime();
  const isBeside = (capture: Capture, other: Capture): boolean =>
    isResponse(other) && Math.abs(timeOf(other) - timeOf(capture)) <= NOTES_DELAY;
  return captures.filter((capture) => isResponse(capture) || !captures.some((other) => isBeside(capture, other)));
}

interface Choice {
  readonly capture: Capture;
  readonly holding: Holding;
}

/**
 * Whether there is just one capture, a 2xx and no revisit. It is chosen whatever it holds, so its record is not read.
 */
const isUnrivalled = (captures: readonly Capture[]): boolean =>
  captures.length === 1 && !isRevisit(captures[0]) && isSuccess(captures[0].status);

/** Where a chain of archived redirects leads. */
interface RedirectChain {
  /** Its redirects in order. */
  readonly links: readonly Capture[];
  /** The index in `links` at which the chain starts to loop, if it does. */
  readonly loopStart?: number;
}

/**
 * Chooses captures for one query. With a retriever it judges them by their records, and otherwise by their index lines.
 */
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
    if (this.retriever && this.index.servers.length > 0 && isFromTimeMap(capture) && this.#inspected < MAX_INSPECTED) {
      this.#inspected++;
      return { ...capture, status: await this.retriever.statusOf(capture) };
    }
    return isRevisit(capture) && !capture.extra?.revisit ? this.#resolver.resolve(capture) : capture;
  }

  /** Tells how complete a capture's response is. `listed` is the same capture before its revisit was resolved. */
  async #holdingOf(capture: Capture, listed: Capture): Promise<Holding> {
    if (capture.status === undefined) return 'no-status';
    if ((fieldText(capture, 'method') ?? this.#method) !== this.#method) return 'other-method';
    this.#inspected++;
    const mayRead = this.#inspected <= MAX_INSPECTED;
    const holding = mayRead ? await this.retriever?.inspect(capture, this.#method, this.#resolver) : undefined;
    if (holding) return holding;
    if (capture.status === 206) return 'part';
    // A "not modified" revisit may have the empty digest although its original has content, so only a 2xx counts.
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

  /** Returns the most complete successful capture of a URL, and among equals the first in the query's order. */
  async good(url: string): Promise<Capture | undefined> {
    if (this.retriever) {
      const firstTwo = await this.index.lookup(url, { ...this.#query, limit: 2 }).toArray();
      if (isUnrivalled(firstTwo)) return firstTwo[0];
    }
    return (await this.#best(url, this.#query))?.capture;
  }

  /** Like `good`, but chooses among given captures of one URL, which are in order of preference. */
  async goodAmong(captures: readonly Capture[]): Promise<Capture | undefined> {
    return isUnrivalled(captures) ? captures[0] : (await this.#bestAmong(captures, captures[0].url))?.capture;
  }

  async #candidates(url: string, query: Query): Promise<Capture[]> {
    return withoutNotes(await this.index.lookup(url, { ...query, limit: CANDIDATES }).toArray());
  }

  /** Returns the first capture in the query's order, or a more complete one if the first is partial or empty. */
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
    // A redirect or an error is a valid result for that time, unless it is a 304 or answers another method.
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

  /**
   * Finds a capture of a URL that escapes a redirect loop: a successful one, or else any that does not lead into a
   * loop.
   */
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
   * Returns what a URL served at the query's time, which may be a redirect or an error. `isEndless` marks a redirect
   * into a loop that no other capture of its URLs escapes.
   */
  async nearest(url: string): Promise<{ capture: Capture; isEndless: boolean } | undefined> {
    const capture = await this.#first(url, this.#query);
    if (!capture) return undefined;
    const { links, loopStart } = await this.#chainFrom(capture);
    if (loopStart === undefined) return { capture, isEndless: false };
    // A site may set a cookie, redirect back, and only then serve the page. The loop is broken at its first URL that
    // has a better capture, and the redirects that lead there are kept.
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
 * Returns the earliest good capture of a URL, or with `closest` the nearest. A good capture has a 2xx status, and is
 * not a revisit whose original is missing. A partial response (206), an empty one (which may answer HEAD), or a capture
 * without a status (which may be crawler metadata) is chosen only if there is no other.
 */
export async function bestCapture(index: Index, url: string | URL, query: Query = {}): Promise<Capture | undefined> {
  checkArgument('the index', index, INDEX);
  checkQuery(query);
  return new CaptureChooser(index, query).good(urlText(url));
}
