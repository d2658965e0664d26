import { SurtkitError } from '../../core/errors.js';
import type { Cell } from '../../formats/csv-writer.js';
import { impliedFormat, type OutputOptions } from '../../formats/index-output.js';
import type { Index } from '../../lookup/index.js';
import type { Query } from '../../lookup/query.js';
import type { Destination } from '../../node/output/destination.js';
import { CaptureChooser } from '../../retrieve/best-capture.js';
import { replayUrls } from '../../retrieve/replay-urls.js';
import type { Retriever } from '../../retrieve/retriever.js';
import type { ListedRow } from './dated-list.js';
import { writeRows } from './row-output.js';

const COLUMNS = ['url', 'found', 'timestamp', 'status', 'archivedUrl', 'replayUrl'];

export interface LinkReportOptions extends OutputOptions {
  readonly replayUrl?: string;
  readonly retriever?: Retriever;
  /** The headings of the list's other columns, if those are to be kept. */
  readonly keptHeadings?: readonly string[];
}

/** Our columns and then the list's, of which one that has a namesake or no name is renamed. */
function columnsWith(keptHeadings: readonly string[]): string[] {
  const columns = [...COLUMNS];
  for (const heading of keptHeadings) {
    let name = heading;
    while (name === '' || columns.includes(name)) name = `list_${name}`;
    columns.push(name);
  }
  return columns;
}

function keptCells({ url, others }: ListedRow, count: number): Cell[] {
  if (others.slice(count).some((cell) => cell.trim() !== '')) {
    throw new SurtkitError('unsupported', `the row of ${url} has a cell without a heading, which could not be kept`);
  }
  return Array.from({ length: count }, (_, i) => others[i]);
}

/** Writes one row for each URL, as CSV or JSON lines. Returns whether any has a good capture. */
export async function writeLinkReport(
  index: Index,
  listed: AsyncIterable<ListedRow[]> | Iterable<ListedRow[]>,
  query: Query,
  destination: Destination,
  options: LinkReportOptions,
): Promise<boolean> {
  const { keptHeadings, retriever } = options;
  const format = impliedFormat(destination, options) ?? 'csv';
  if (format !== 'csv' && format !== 'json')
    throw new SurtkitError('bad-option', `one row per URL is written as csv or json, not ${format}`);
  const replayUrl = options.replayUrl === undefined ? undefined : replayUrls(options.replayUrl);
  let isFound = false;
  async function rowOf(row: ListedRow): Promise<Cell[]> {
    const closest = row.timestamp ?? query.closest;
    const capture = await new CaptureChooser(index, { ...query, closest }, retriever).good(row.url);
    isFound ||= capture !== undefined;
    const found = [capture !== undefined, capture?.timestamp, capture?.status, capture?.url];
    const kept = keptHeadings ? keptCells(row, keptHeadings.length) : [];
    return [row.url, ...found, capture && replayUrl?.(capture), ...kept];
  }
  async function* rows(): AsyncGenerator<Cell[][]> {
    for await (const batch of listed) {
      const made: Cell[][] = [];
      for (const row of batch) made.push(await rowOf(row));
      yield made;
    }
  }
  await writeRows(destination, format, columnsWith(keptHeadings ?? []), rows());
  return isFound;
}
