// Finds the original of a revisit; all features share this code. See WARC 1.1, section 6.7, and docs/content.md.
import { setField, type Capture } from '../cdx/capture.js';
import { hasEmptyDigest } from '../cdx/empty-digest.js';
import { IndexLine } from '../cdx/line.js';
import { comparableDigest } from '../core/digest.js';
import { parseDate } from '../core/timestamp.js';
import { Candidates, type Searcher } from './candidates.js';
import { exactUrl, gradeOf, isRedirect, isRevisit, isSameRecord, isSuccess } from './originals.js';
import type { Evidence, Reference } from './query.js';
import { captureOf } from './results.js';

export { isRevisit };

/** The search for one original passes through no more revisits than this. */
const MAX_REVISITS = 32;

/** All that is known of the original that one revisit stands for. */
interface Wanted extends Reference {
  readonly revisit: Capture;
  readonly url: string;
  /** The payload digest, normalized by `comparableDigest`. */
  readonly digest: string | undefined;
  /** The revisits that the search has passed through. */
  readonly visited: Capture[];
}

/** What the fields of an index line say of a revisit's original. */
function referenceIn({ extra = {}, status }: Capture): Reference {
  function field(name: string): string | undefined {
    const value = Object.entries(extra).find(([key]) => key.toLowerCase() === name)?.[1];
    return typeof value === 'string' ? value : undefined;
  }
  return {
    url: field('warc-refers-to-target-uri')?.replace(/^<(.*)>$/, '$1'),
    timestamp: parseDate(field('warc-refers-to-date') ?? ''),
    isNotModified: status === 304 || field('warc-profile')?.includes('server-not-modified'),
    status,
  };
}

/** Compares a candidate's digest with the wanted one. It is `unknown` if one is missing or the algorithms differ. */
function compareDigests({ digest }: Wanted, candidate: Capture): 'same' | 'different' | 'unknown' {
  const theirs = candidate.digest && comparableDigest(candidate.digest);
  if (digest === undefined || theirs?.length !== digest.length) return 'unknown';
  return theirs === digest ? 'same' : 'different';
}

/** Whether a candidate can be the original, judging by its digest, URL, status and the evidence of its record. */
function canHold(wanted: Wanted, candidate: Capture, evidence: Evidence): boolean {
  const digests = compareDigests(wanted, candidate);
  if (evidence === 'unfit' || digests === 'different') return false;
  if (digests === 'same' || evidence === 'named') return true;
  if (evidence === 'other' || exactUrl(candidate.url) !== exactUrl(wanted.url)) return false;
  // A capture without a status may be a resource or crawler metadata, and only its record tells which.
  if (candidate.status === undefined) return evidence !== 'unread' || isRevisit(candidate);
  return hasFittingStatus(wanted, candidate) && (evidence !== 'unread' || !hasEmptyDigest(candidate));
}

function hasFittingStatus({ status, isNotModified }: Wanted, candidate: Capture): boolean {
  if (status !== undefined && !isNotModified) return candidate.status === status;
  return isSuccess(candidate.status) && candidate.status !== 206;
}

/** Gives a revisit its original's media type and `orig.*` fields, and its status if the revisit has none or a 304. */
function addOriginal(revisit: Capture, original: Capture): void {
  revisit.mime = original.mime;
  if (revisit.status === undefined || revisit.status === 304) revisit.status = original.status;
  for (const name of ['url', 'timestamp', 'length', 'offset', 'filename'] as const) {
    setField(revisit, `orig.${name}`, String(original[name] ?? '-'));
  }
}

const evidenceOf = async ({ weigh }: Wanted, candidate: Capture): Promise<Evidence> =>
  (await weigh?.(candidate)) ?? 'unread';

/** Finds the originals of revisits. Reuse one resolver for many revisits, since it caches what it reads. */
export class RevisitResolver {
  readonly #candidates: Candidates;

  constructor(
    searcher: Searcher,
    private readonly readReference?: (revisit: Capture) => Promise<Reference | undefined>,
  ) {
    this.#candidates = new Candidates(searcher);
  }

  async #wantedBy(revisit: Capture, visited: Capture[], given?: Reference): Promise<Wanted> {
    const indexed = referenceIn(revisit);
    const reference = { ...indexed, ...(given ?? (await this.readReference?.(revisit))) };
    // For a "not modified" reply, crawlers record the digest of the empty body, which says nothing about the original.
    const digest = reference.isNotModified && hasEmptyDigest(revisit) ? undefined : revisit.digest;
    visited.push(revisit);
    return {
      ...reference,
      revisit,
      visited,
      url: reference.url ?? indexed.url ?? revisit.url,
      timestamp: reference.timestamp ?? indexed.timestamp,
      digest: digest ? comparableDigest(digest) : undefined,
    };
  }

  /** Returns the candidate, or the candidate's own original if it is a revisit too. */
  async #holderOf(candidate: Capture, wanted: Wanted): Promise<Capture | undefined> {
    if (!isRevisit(candidate)) return candidate;
    const { visited } = wanted;
    if (visited.length >= MAX_REVISITS || visited.some((other) => isSameRecord(other, candidate))) return undefined;
    const holder = await this.#find(await this.#wantedBy(candidate, visited));
    return holder && compareDigests(wanted, holder) !== 'different' ? holder : undefined;
  }

  /**
   * Picks the original among the captures at `timestamp`, by record ID, validators, digest and URL. A tie gives none.
   */
  async #byDate(wanted: Wanted, timestamp: string): Promise<Capture | undefined> {
    const fitting: { holder: Capture; score: number }[] = [];
    for (const candidate of await this.#candidates.at(wanted.url, timestamp, wanted.revisit)) {
      // A candidate that is a revisit may have the empty digest, so its original's digest is compared instead.
      const claim = isRevisit(candidate) ? { ...candidate, digest: undefined, status: undefined } : candidate;
      if (compareDigests(wanted, claim) === 'different') continue;
      const evidence = await evidenceOf(wanted, candidate);
      const holder = canHold(wanted, claim, evidence) ? await this.#holderOf(candidate, wanted) : undefined;
      if (!holder) continue;
      if (evidence === 'named') return holder;
      const isCertain = evidence === 'validated' || compareDigests(wanted, holder) === 'same';
      fitting.push({ holder, score: (isCertain ? 8 : 0) + (holder.url === wanted.url ? 4 : 0) + gradeOf(holder) });
    }
    const [best, ...others] = fitting.sort((a, b) => b.score - a.score);
    const isAmbiguous = others.some(
      ({ holder, score }) =>
        score === best.score && compareDigests(wanted, holder) !== 'same' && holder.digest !== best.holder.digest,
    );
    return isAmbiguous ? undefined : best?.holder;
  }

  async #byDigest(wanted: Wanted, digest: string): Promise<Capture | undefined> {
    const isEmpty = hasEmptyDigest(wanted.revisit);
    for await (const candidate of this.#candidates.withDigest(digest, wanted.url, wanted.revisit)) {
      // All empty responses share one digest, so a 2xx revisit must not resolve to an empty redirect or error.
      if (isEmpty && isSuccess(wanted.status) && !isSuccess(candidate.status)) continue;
      if ((await evidenceOf(wanted, candidate)) !== 'unfit') return candidate;
    }
    return undefined;
  }

  /** Yields the earlier successful captures of exactly this URL that can be the original, the latest first. */
  async *#earlierPages(wanted: Wanted): AsyncGenerator<{ page: Capture; evidence: Evidence }> {
    const url = exactUrl(wanted.url);
    for await (const page of this.#candidates.before(wanted.url, wanted.revisit)) {
      if (exactUrl(page.url) !== url || isSameRecord(page, wanted.revisit)) continue;
      const evidence = await evidenceOf(wanted, page);
      if (canHold(wanted, page, evidence)) yield { page, evidence };
    }
  }

  /** Finds the earlier capture with the revisit's record ID, ETag or Last-Modified, or the latest if it gives none. */
  async #byHistory(wanted: Wanted): Promise<Capture | undefined> {
    // If the revisit refers to a date and nothing was found there, the latest capture is not its original.
    const mayTakeLatest = wanted.isNotModified === true && wanted.timestamp === undefined;
    let latestUnread: Capture | undefined;
    for await (const { page, evidence } of this.#earlierPages(wanted)) {
      if (evidence === 'named' || evidence === 'validated') return this.#holderOf(page, wanted);
      if (!mayTakeLatest || evidence === 'unconfirmed') continue;
      if (!latestUnread && evidence === 'possible') return this.#holderOf(page, wanted);
      // Without their records, pages that may differ cannot be told apart.
      if (latestUnread && (page.digest === undefined || page.digest !== latestUnread.digest)) return undefined;
      latestUnread ??= page;
    }
    return latestUnread && this.#holderOf(latestUnread, wanted);
  }

  /**
   * Whether a revisit is ambiguous: with no status and the empty digest, it may mean an empty body or "not modified".
   */
  async #isOfUnknownProfile({ revisit, url, status, isNotModified }: Wanted): Promise<boolean> {
    if (isNotModified !== undefined || status !== undefined || !hasEmptyDigest(revisit)) return false;
    for await (const page of this.#candidates.before(url, revisit)) {
      if (!hasEmptyDigest(page)) return true;
    }
    return false;
  }

  async #find(wanted: Wanted): Promise<Capture | undefined> {
    const { timestamp, digest, weigh, isNotModified } = wanted;
    // Without a WARC-Profile, the empty digest may describe the revisit's own empty body rather than the original's.
    const mayBeOwnDigest = isNotModified === undefined && hasEmptyDigest(wanted.revisit);
    const atDate = mayBeOwnDigest ? { ...wanted, digest: undefined } : wanted;
    const dated = timestamp === undefined ? undefined : await this.#byDate(atDate, timestamp);
    if (dated || (await this.#isOfUnknownProfile(wanted))) return dated;
    const identical = digest === undefined ? undefined : await this.#byDigest(wanted, digest);
    if (identical) return identical;
    return weigh || isNotModified ? this.#byHistory(wanted) : undefined;
  }

  /** The capture that holds a revisit's payload. `reference` saves reading the revisit's record. */
  async originalOf(revisit: Capture, reference?: Reference): Promise<Capture | undefined> {
    return this.#find(await this.#wantedBy(revisit, [], reference));
  }

  /** Lists the revisits that lead to the original, and then the original. The list is empty if none is found. */
  async pathToOriginal(revisit: Capture, reference: Reference): Promise<Capture[]> {
    const visited: Capture[] = [];
    const original = await this.#find(await this.#wantedBy(revisit, visited, reference));
    return original ? [...visited.slice(1), original] : [];
  }

  /**
   * Returns a copy of a revisit with its original's details, and the field `revisit` set to `resolved` or `unresolved`.
   */
  async resolve(revisit: Capture): Promise<Capture> {
    const wanted = await this.#wantedBy(revisit, []);
    const original = await this.#find(wanted);
    // A redirect needs no original, since only its own headers matter.
    const isResolved = original !== undefined || isRedirect(wanted.status);
    const capture: Capture = {
      ...revisit,
      status: revisit.status ?? wanted.status,
      extra: { ...revisit.extra, revisit: isResolved ? 'resolved' : 'unresolved' },
    };
    if (original) addOriginal(capture, original);
    return capture;
  }

  async resolveLine(line: IndexLine): Promise<IndexLine> {
    const capture = await this.resolve(captureOf(line));
    // The line's origin names the package.
    delete capture.package;
    return IndexLine.of(capture, line.origin);
  }
}
