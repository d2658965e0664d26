// Gives a verdict on each of many captures. A payload is searched once, however many revisits stand for it.
import type { ArchiveRecord } from '../../archive/record.js';
import type { Capture } from '../../cdx/capture.js';
import { hasEmptyDigest } from '../../cdx/empty-digest.js';
import { comparableDigest } from '../../core/digest.js';
import { Pace, type Stop } from '../../core/pace.js';
import { RecentCache } from '../../core/recent-cache.js';
import { isRevisit, isSuccess } from '../../lookup/originals.js';
import type { RevisitResolver } from '../../lookup/revisits.js';
import { referenceOf } from '../../retrieve/reference.js';
import type { Retriever } from '../../retrieve/retriever.js';
import { placeOf } from '../extract/archive-order.js';
import { isOfRecord } from '../extract/extraction.js';
import { mayBePage } from '../extract/to-text.js';
import { TextMatcher } from './matcher.js';
import { suitsThreads, type Searched } from './threaded-search.js';
import { NO_PAGE, verdictOn, type Verdict } from './verdict.js';

const MAX_REMEMBERED = 50_000;
const NOT_MODIFIED = 304;

export interface SearcherOptions {
  readonly search: string;
  readonly retriever: Retriever;
  /** Whether error pages and redirects count as pages too. */
  readonly takesAnyStatus?: boolean;
  /** Without this, or where it gives no verdict, the retriever reads each page on the calling thread. */
  readonly inThreads?: (captures: readonly Capture[]) => AsyncIterable<Searched[]>;
  /** Is told the stored size of each record that has been searched. */
  readonly onRead?: (bytes: number) => void;
  readonly signal?: Stop;
}

/** The capture whose record holds the payload of another, and for a revisit the status that it had itself. */
interface Holder {
  readonly capture: Capture;
  readonly ownStatus?: number;
}

/** Turns an error that concerns one record into a verdict. Any other, such as a missing archive, ends the search. */
function verdictOfFailure(error: unknown): Verdict {
  if (!isOfRecord(error)) throw error;
  return { kind: 'unread', cause: error.reason };
}

/** Sorts in archive order. The URL and time are part of it, since a wrong index may put two captures in one place. */
const recordIdOf = (capture: Capture): string => `${placeOf(capture)} ${capture.timestamp} ${capture.url}`;

export class PageSearcher {
  readonly #matcher: TextMatcher;
  readonly #resolver: RevisitResolver | undefined;
  readonly #remembered = new RecentCache<Verdict>({ maxSize: MAX_REMEMBERED });
  readonly #pace: Pace;

  constructor(private readonly options: SearcherOptions) {
    this.#matcher = new TextMatcher(options.search);
    this.#resolver = options.retriever.newResolver();
    this.#pace = new Pace(options.signal);
  }

  #takesStatus(status = 200): boolean {
    return this.options.takesAnyStatus === true || isSuccess(status);
  }

  /** Whether a capture could be a page, going by its index line. No other is read. */
  mayBePage(capture: Capture): boolean {
    if (capture.status !== NOT_MODIFIED && !this.#takesStatus(capture.status)) return false;
    return mayBePage({ ...capture, mime: capture.mime?.split(/[;\s]/, 1)[0], status: undefined });
  }

  /** An equal digest settles it. Weighing candidates by their records would read an original again for each revisit. */
  async #originalOf(revisit: Capture, record: ArchiveRecord): Promise<Capture | undefined> {
    const { digest } = revisit;
    if (digest && !hasEmptyDigest(revisit)) {
      const found = await this.#resolver?.originalOf(revisit, referenceOf(record));
      if (found?.digest && comparableDigest(found.digest) === comparableDigest(digest)) return found;
    }
    return this.#resolver?.originalOf(revisit, this.options.retriever.referenceOf(revisit, record));
  }

  async #holderOfRevisit(revisit: Capture): Promise<Holder | Verdict> {
    const { retriever } = this.options;
    const { record, close } = await retriever.open(revisit);
    await close();
    if (record.type !== 'revisit') return { capture: revisit };
    const ownStatus = record.http?.status === NOT_MODIFIED ? undefined : record.http?.status;
    const original = await this.#originalOf(revisit, record);
    const mime = original ? original.mime : record.http?.headers.get('content-type');
    if (!this.mayBePage({ ...revisit, mime, status: ownStatus })) return NO_PAGE;
    // Without an original, following the revisit gives the reason.
    if (!original) return { capture: revisit };
    await retriever.admit(original);
    return { capture: original, ownStatus };
  }

  async #holderOf(capture: Capture): Promise<Holder | Verdict> {
    if (this.#pace.isDue) await this.#pace.pause();
    if (isRevisit(capture) || capture.extra?.revisit !== undefined) return this.#holderOfRevisit(capture);
    await this.options.retriever.admit(capture);
    return { capture };
  }

  async #searchHere(capture: Capture): Promise<Verdict> {
    if (this.#pace.isDue) await this.#pace.pause();
    const memento = await this.options.retriever.follow(capture, this.#resolver);
    return verdictOn(memento, this.#matcher).finally(memento.close);
  }

  /** The verdicts on some records, by their IDs. */
  async #searchAll(records: ReadonlyMap<string, Capture>): Promise<Map<string, Verdict>> {
    const verdicts = new Map<string, Verdict>();
    const wanted = new Map<Capture, string>();
    for (const id of [...records.keys()].sort()) {
      const known = this.#remembered.get(id);
      if (known) verdicts.set(id, known);
      else wanted.set(records.get(id)!, id);
    }
    const note = (capture: Capture, verdict: Verdict): void => {
      const id = wanted.get(capture)!;
      wanted.delete(capture);
      verdicts.set(id, verdict);
      this.#remembered.set(id, verdict);
      this.options.onRead?.(capture.length ?? 0);
    };
    for await (const batch of this.options.inThreads?.([...wanted.keys()].filter(suitsThreads)) ?? []) {
      for (const { capture, verdict } of batch) if (verdict) note(capture, verdict);
    }
    for (const capture of wanted.keys()) note(capture, await this.#searchHere(capture).catch(verdictOfFailure));
    return verdicts;
  }

  /** Gives a verdict for each capture, in their order. */
  async search(captures: readonly Capture[]): Promise<Verdict[]> {
    const records = new Map<string, Capture>();
    const steps: (Verdict | { readonly id: string; readonly ownStatus?: number })[] = [];
    for (const capture of captures) {
      const holder = await this.#holderOf(capture).catch(verdictOfFailure);
      if ('kind' in holder) {
        steps.push(holder);
        continue;
      }
      const id = recordIdOf(holder.capture);
      records.set(id, holder.capture);
      steps.push({ id, ownStatus: holder.ownStatus });
    }
    const verdicts = await this.#searchAll(records);
    return steps.map((step) => {
      if ('kind' in step) return step;
      const verdict = verdicts.get(step.id)!;
      return verdict.kind === 'page' && !this.#takesStatus(step.ownStatus ?? verdict.status) ? NO_PAGE : verdict;
    });
  }
}
