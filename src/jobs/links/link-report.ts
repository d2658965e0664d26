import { SurtkitError } from '../../core/errors.js';
import { toCsv, type Cell } from '../../formats/csv-writer.js';
import { impliedFormat, type OutputOptions } from '../../formats/index-output.js';
import type { Index } from '../../lookup/index.js';
import type { Query } from '../../lookup/query.js';
import type { Destination } from '../../node/output/destination.js';
import { writeTo } from '../../node/output/publication.js';
import { printableOn } from '../../node/output/terminal.js';
import { CaptureChooser } from '../../retrieve/best-capture.js';
import { replayUrls } from '../../retrieve/replay-urls.js';
import type { Retriever } from '../../retrieve/retriever.js';

const COLUMNS = ['url', 'found', 'timestamp', 'status', 'archivedUrl', 'replayUrl'];

/** Writes one row for each URL, as CSV or JSON lines. Returns whether any has a good capture. */
export async function writeLinkReport(
  index: Index,
  urls: AsyncIterable<string[]> | Iterable<string[]>,
  query: Query,
  destination: Destination,
  options: OutputOptions & { readonly replayUrl?: string; readonly retriever?: Retriever },
): Promise<boolean> {
  const format = impliedFormat(destination, options) ?? 'csv';
  if (format !== 'csv' && format !== 'json')
    throw new SurtkitError('bad-option', `one row per URL is written as csv or json, not ${format}`);
  const replayUrl = options.replayUrl === undefined ? undefined : replayUrls(options.replayUrl);
  let isFound = false;
  async function* rows(): AsyncGenerator<Cell[][]> {
    for await (const batch of urls) {
      const made: Cell[][] = [];
      for (const url of batch) {
        const capture = await new CaptureChooser(index, query, options.retriever).good(url);
        isFound ||= capture !== undefined;
        made.push([
          url,
          capture !== undefined,
          capture?.timestamp,
          capture?.status,
          capture?.url,
          capture && replayUrl?.(capture),
        ]);
      }
      yield made;
    }
  }
  async function* jsonLines(): AsyncGenerator<Buffer> {
    const toLine = (row: Cell[]): string =>
      `${JSON.stringify(Object.fromEntries(COLUMNS.map((name, i) => [name, row[i] ?? null])))}\n`;
    for await (const batch of rows()) yield Buffer.from(batch.map(toLine).join(''));
  }
  await writeTo(destination, printableOn(destination, format === 'csv' ? toCsv(COLUMNS, rows()) : jsonLines()));
  return isFound;
}
