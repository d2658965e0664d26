// A search of page text as a stage of a query. It comes after the query's filters, and before its collapsing and limit.
import { archiveNameOf, type Capture } from '../../cdx/capture.js';
import { cdxjLineOf } from '../../cdx/cdxj.js';
import { IndexLine } from '../../cdx/line.js';
import { encodeUtf8 } from '../../core/byte-string.js';
import { DamageKeeper } from '../../core/errors.js';
import { fieldName, parseFilter } from '../../lookup/filters.js';
import type { Index } from '../../lookup/index.js';
import type { Query, QueryStage } from '../../lookup/query.js';
import { captureOf } from '../../lookup/results.js';
import { batchesOf, type Scan } from '../../lookup/scan.js';
import { nodeRuntime } from '../../node/runtime.js';
import { Pool } from '../../node/threads/pool.js';
import { ArchiveFinder } from '../../retrieve/archive-finder.js';
import { Retriever } from '../../retrieve/retriever.js';
import type { PageReadingOptions } from './options.js';
import { PageSearcher } from './page-searcher.js';
import { snippetText, type Snippet } from './snippet.js';
import { searchInThreads } from './threaded-search.js';

/** At most this many pages are held, and read in archive order, at a time. */
const MAX_ROUND = 20_000;
/** With a limit, rounds start at this size and grow, so that little is read beyond the last match. */
const FIRST_LIMITED_ROUND = 16;
const ROUND_GROWTH = 4;

/** What a stage passes on for a page: a line, or nothing. `snippet` is set if the page holds the text. */
export type PageRule = (line: IndexLine, snippet: Snippet | undefined) => IndexLine | undefined;

export const keepMatches: PageRule = (line, snippet) => snippet && line;

/** A line as CDXJ with the field `snippet`, which is written without escapes so that people can read it. */
export function withSnippet(line: IndexLine, snippet: string): IndexLine {
  const { capture, origin } = line;
  const extra = { ...capture.extra };
  delete extra.snippet;
  const unclosed = cdxjLineOf({ ...capture, extra }).slice(0, -1);
  const text = `${unclosed}${unclosed.endsWith('{') ? '' : ', '}"snippet": ${JSON.stringify(snippet)}}`;
  return IndexLine.parse(encodeUtf8(text), origin)!;
}

export const quoteMatches: PageRule = (line, snippet) => snippet && withSnippet(line, snippetText(snippet));

/** Whether a query chooses statuses itself. */
function filtersByStatus({ filter = [] }: Query): boolean {
  const fields = [filter].flat().map((test) => (typeof test === 'string' ? parseFilter(test) : test).field);
  return fields.some((field) => field !== undefined && fieldName(field) === 'status');
}

/** One search, which may serve many lookups. Close it after the last. */
export class TextSearch {
  /** How many pages could not be read. */
  unread = 0;
  readonly #pool: Pool;
  readonly #searcher: PageSearcher;
  readonly #keeper: DamageKeeper;
  #bytes = 0;

  constructor(
    index: Index,
    search: string,
    private readonly options: PageReadingOptions & Query,
  ) {
    const { archives, headers, fetch, timeout, retries, signal, threads, onDamage, onProgress } = options;
    const retrieving = { archives, headers, fetch, timeout, retries, signal, index };
    const finder = new ArchiveFinder(retrieving, nodeRuntime);
    const pool = new Pool(threads, signal);
    this.#pool = pool;
    this.#keeper = new DamageKeeper(onDamage);
    this.#searcher = new PageSearcher({
      search,
      signal,
      retriever: new Retriever(retrieving, nodeRuntime, finder),
      takesAnyStatus: filtersByStatus(options),
      inThreads: (captures) => searchInThreads(captures, { search, finder, pool, isGuarded: Boolean(index.guard) }),
      onRead: (bytes) => {
        this.#bytes += bytes;
        onProgress?.({ bytes: this.#bytes, totalBytes: undefined });
      },
    });
  }

  async *#roundsOf(scan: Scan<IndexLine>): AsyncGenerator<IndexLine[]> {
    const round: IndexLine[] = [];
    let size = this.options.limit === undefined ? MAX_ROUND : FIRST_LIMITED_ROUND;
    for await (const lines of batchesOf(scan)) {
      for (const line of lines) {
        if (this.#searcher.mayBePage(line.capture)) round.push(line.detached());
        if (round.length < size) continue;
        yield round.splice(0);
        size = Math.min(MAX_ROUND, ROUND_GROWTH * size);
      }
    }
    yield round;
  }

  #report(capture: Capture, reason: string): void {
    this.unread++;
    const { offset = 0, length = 0, url } = capture;
    const cause = `${url} was not searched: ${reason}`;
    this.#keeper.report({ file: archiveNameOf(capture) ?? 'the index', offset, length, cause });
  }

  async *#apply(scan: Scan<IndexLine>, rule: PageRule): AsyncGenerator<IndexLine[], undefined> {
    for await (const lines of this.#roundsOf(scan)) {
      const captures = lines.map((line) => captureOf(line));
      const verdicts = await this.#searcher.search(captures);
      const passed: IndexLine[] = [];
      for (const [i, verdict] of verdicts.entries()) {
        const line = verdict.kind === 'page' && rule(lines[i], verdict.snippet);
        if (line) passed.push(line);
        if (verdict.kind !== 'unread') continue;
        // What came before is handed out first, since a page beyond the limit is no part of the answer.
        yield passed.splice(0);
        this.#report(captures[i], verdict.cause);
      }
      yield passed;
    }
    return undefined;
  }

  stage(rule: PageRule): QueryStage {
    return {
      hasMemory: false,
      apply: (scan) => {
        const batches = this.#apply(scan, rule);
        return async () => (await batches.next()).value;
      },
    };
  }

  /** Without `onDamage`, throws for the first page that could not be read. */
  throwUnreported(): void {
    this.#keeper.throwUnreported();
  }

  close(): Promise<void> {
    return this.#pool.close();
  }
}
