import { REVISIT_TYPE, type Capture } from '../../cdx/capture.js';
import { capturesIn } from '../../cdx/captures-in.js';
import type { Pieces } from '../../core/bytes.js';
import { toDate } from '../../core/timestamp.js';
import { readLines } from '../../node/text-lines.js';
import type { Pool } from '../../node/threads/pool.js';
import type { Sorter } from '../../sort/sorter.js';
import type { PackagedArchive } from './packaged-archives.js';
import { titleTask } from './title-task.js';

/** Pages with their titles, and the revisits that lie among them. */
interface PageBatch {
  readonly pages: readonly Capture[];
  readonly titles: readonly string[];
  readonly revisits: readonly Capture[];
}

/**
 * A row that is sorted to bring each revisit after its original. It holds the join key (a URL or a digest), the order
 * within that key, and either a page's title or a revisit's URL and time.
 */
type JoinRow = [shared: string, order: string, known: { title: string } | { url: string; timestamp: string }];

const HEADER = { format: 'json-pages-1.0', id: 'pages', title: 'All Pages' };
const HTML_TYPE = /^(?:text\/html|application\/xhtml\+xml)$/i;
const NOT_MODIFIED = 304;

const toJsonLines = (values: readonly object[]): Buffer =>
  Buffer.from(values.map((value) => `${JSON.stringify(value)}\n`).join(''));

/** Whether a capture can be replayed from its URL alone, which the response to a POST cannot. */
const canBeOpened = ({ url, extra }: Capture): boolean => /^https?:/i.test(url) && (extra?.method ?? 'GET') === 'GET';

const isPage = ({ mime = '', status = 200 }: Capture): boolean => status === 200 && HTML_TYPE.test(mime);

const mayRevisitPage = ({ mime, status = 200 }: Capture): boolean =>
  mime === REVISIT_TYPE && (status === 200 || status === NOT_MODIFIED);

const digestKey = (digest: string): string => digest.slice(digest.indexOf(':') + 1).toUpperCase();

function rowsOfPage({ url, timestamp, digest }: Capture, title: string): JoinRow[] {
  const rows: JoinRow[] = [[url, `${timestamp} original`, { title }]];
  if (digest !== undefined) rows.push([digestKey(digest), '', { title }]);
  return rows;
}

/** A revisit joins the page with its digest. A 304, or one with no digest, joins the previous page at its URL. */
function rowOfRevisit({ url, timestamp, digest, status }: Capture): JoinRow {
  const shared = digest === undefined || status === NOT_MODIFIED ? url : digestKey(digest);
  return [shared, `${timestamp} revisit`, { url, timestamp }];
}

/** Makes `pages.jsonl`: each HTML page with status 200 in the order of the archives, and then the revisits of those. */
export class PageList {
  readonly #archives: ReadonlyMap<string, PackagedArchive>;
  #count = 0;

  constructor(
    archives: readonly PackagedArchive[],
    private readonly pool: Pool,
    private readonly append: (lines: Uint8Array) => Promise<void>,
  ) {
    this.#archives = new Map(archives.map((archive) => [archive.filename, archive]));
  }

  #entryOf(url: string, timestamp: string, title: string): object {
    this.#count++;
    return { id: String(this.#count), url, ts: toDate(timestamp).toISOString(), title: title || undefined };
  }

  async #readBatch(captures: readonly Capture[]): Promise<PageBatch> {
    const candidates = captures.filter(canBeOpened);
    const pages = candidates.filter(isPage);
    const batch: { path: string; isGzipped: boolean; offsets: number[] }[] = [];
    for (const { filename, offset } of pages) {
      const { file, isGzipped } = this.#archives.get(filename!)!;
      if (batch.at(-1)?.path !== file.name) batch.push({ path: file.name, isGzipped, offsets: [] });
      batch.at(-1)!.offsets.push(offset!);
    }
    const { titles } = await this.pool.run(titleTask, { batch }, pages.length === 0);
    return { pages, titles, revisits: candidates.filter(mayRevisitPage) };
  }

  /** Lists the pages, and yields the rows from which their revisits are found. */
  async *#listPages(indexLines: Pieces): AsyncGenerator<Uint8Array> {
    const batches = this.pool.map(capturesIn(indexLines), (captures) => this.#readBatch(captures));
    for await (const { pages, titles, revisits } of batches) {
      await this.append(toJsonLines(pages.map(({ url, timestamp }, i) => this.#entryOf(url, timestamp, titles[i]))));
      yield toJsonLines([...pages.flatMap((page, i) => rowsOfPage(page, titles[i])), ...revisits.map(rowOfRevisit)]);
    }
  }

  async #listRevisits(sortedRows: AsyncIterable<Uint8Array>): Promise<void> {
    let original: { shared: string; title: string } | undefined;
    for await (const lines of readLines(sortedRows)) {
      const entries: object[] = [];
      for (const line of lines.filter(Boolean)) {
        const [shared, , known] = JSON.parse(line) as JoinRow;
        if ('title' in known) original = { shared, title: known.title };
        else if (original?.shared === shared) entries.push(this.#entryOf(known.url, known.timestamp, original.title));
      }
      await this.append(toJsonLines(entries));
    }
  }

  /** Revisits get their titles through a sort, since a large crawl's titles would not fit in memory. */
  async write(indexLines: Pieces, sorter: Sorter): Promise<void> {
    await this.append(toJsonLines([HEADER]));
    await this.#listRevisits(sorter.sort(this.#listPages(indexLines)));
  }
}
