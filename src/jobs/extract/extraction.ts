// What the writers of all output formats share: reading records in archive order, checking digests, and reporting.
import type { ArchiveRecord } from '../../archive/record.js';
import { digestFaultsOf } from '../../archive/digest-faults.js';
import { archiveNameOf, type Capture } from '../../cdx/capture.js';
import { SurtkitError } from '../../core/errors.js';
import { Pace } from '../../core/pace.js';
import type { RevisitResolver } from '../../lookup/revisits.js';
import type { Index } from '../../lookup/index.js';
import { nodeRuntime } from '../../node/runtime.js';
import { Retriever, type Memento } from '../../retrieve/retriever.js';
import { groupNeighbours, inArchiveOrder, wanting } from './archive-order.js';
import { Fetcher, type BroughtCapture, type Screener } from './fetcher.js';
import type { ExtractOptions } from './options.js';
import type { Spool } from './spool.js';

/** Whether an error concerns only one record. Any other, such as an unreachable archive, ends the job. */
export function isOfRecord(error: unknown): error is SurtkitError {
  if (!(error instanceof SurtkitError) || error.status !== undefined) return false;
  if (error.code === 'damaged' || error.code === 'blocked' || error.code === 'too-large') return true;
  if (error.code === 'not-found') return error.file === undefined || error.offset !== undefined;
  return error.code === 'changed' && error.offset !== undefined;
}

export class Extraction {
  readonly summary = { selected: 0, written: 0, damaged: 0 };
  readonly fetcher: Fetcher;
  readonly retriever: Retriever;
  readonly resolver: RevisitResolver;
  readonly #pace: Pace;
  #bytes = 0;
  #totalBytes = 0;

  constructor(
    private readonly index: Index,
    spool: Spool,
    readonly options: ExtractOptions,
  ) {
    const { archives, headers, fetch, timeout, retries, signal } = options;
    const retrieving = { archives, headers, fetch, timeout, retries, signal, index };
    this.fetcher = new Fetcher(retrieving, spool);
    this.retriever = new Retriever(retrieving, nodeRuntime, this.fetcher);
    this.resolver = this.retriever.newResolver()!;
    this.#pace = new Pace(signal);
  }

  /** Adds a capture to the total for progress reports, and returns its line for `inOrder`. */
  want(capture: Capture): string {
    this.#totalBytes += capture.length ?? 0;
    return wanting(capture);
  }

  async *select(captures: AsyncIterable<Capture>): AsyncGenerator<string> {
    for await (const capture of captures) {
      this.summary.selected++;
      yield this.want(capture);
    }
  }

  /** Yields the wanted captures in archive order. Each one's record has been fetched by the time it is yielded. */
  async *inOrder(lines: AsyncIterable<string>, screener?: Screener): AsyncGenerator<BroughtCapture> {
    for await (const brought of this.fetcher.bring(groupNeighbours(inArchiveOrder(lines, this.options)), screener)) {
      if (!this.index.guard || (await this.isAdmitted(brought.capture))) yield brought;
      this.#bytes += brought.capture.length ?? 0;
      if (!this.#pace.isDue) continue;
      this.options.onProgress?.({ bytes: this.#bytes, totalBytes: this.#totalBytes });
      await this.#pace.pause();
    }
    this.options.onProgress?.({ bytes: this.#bytes, totalBytes: this.#bytes });
  }

  report(capture: Capture, cause: string): void {
    this.summary.damaged++;
    const { offset = 0, length = 0, url } = capture;
    const file = archiveNameOf(capture) ?? 'the index';
    this.options.onDamage?.({ file, offset, length, cause: cause.includes(url) ? cause : `${url}: ${cause}` });
  }

  /** Reports an error that concerns only one record, and rethrows any other. */
  excuse(capture: Capture, error: unknown): void {
    if (!isOfRecord(error)) throw error;
    this.report(capture, error.reason);
  }

  /** Whether access rules allow a capture, or a related `record` such as its request. A refusal is reported. */
  async isAdmitted(capture: Capture, record?: ArchiveRecord): Promise<boolean> {
    try {
      await this.retriever.admit(capture, record);
      return true;
    } catch (error) {
      this.excuse(capture, error);
      return false;
    }
  }

  /** Calls `use` with a capture's archived response, or reports why that cannot be read. */
  async withMemento(capture: Capture, use: (memento: Memento) => Promise<void>): Promise<void> {
    try {
      const memento = await this.retriever.follow(capture, this.resolver);
      await use(memento).finally(memento.close);
    } catch (error) {
      this.excuse(capture, error);
    }
  }

  /** Reports a record that does not match its own digests. The record is still written. */
  async checkDigests(capture: Capture, record: ArchiveRecord): Promise<void> {
    if (this.options.verify === false) return;
    for (const cause of await digestFaultsOf(record)) this.report(capture, cause);
  }
}
