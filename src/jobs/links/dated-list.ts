// Reads a URL list with what it says besides: the other columns of a table, or the timestamps of an index.
import { parseLegend } from '../../cdx/legend.js';
import { IndexLine, isHeaderOrBlank, type LineOrigin } from '../../cdx/line.js';
import { encodeUtf8 } from '../../core/byte-string.js';
import { SurtkitError } from '../../core/errors.js';
import { isText } from '../../core/options.js';
import { unguard } from '../../formats/csv-writer.js';
import type { TextInput } from '../../node/text-lines.js';
import type { DatedUrl } from './options.js';
import { openList, rowsOfList, type OpenList, type UrlListOptions } from './url-list.js';
import { timestampOfWritten } from './written-date.js';

const INDEX_LINE = /^(?!https?:\/\/)\S+ \d{4,17} \S/;
const JSON_LINE = /^\{\s*"/;
const LEGEND = /^CDX\s/;

export interface DatedListOptions extends UrlListOptions {
  /** The heading of the column that holds the dates. */
  readonly dateColumn?: string;
  /** The heading that serves without `dateColumn`, if the table has it. */
  readonly usualDateColumn?: string;
}

export interface ListedRow extends DatedUrl {
  /** The row's cells other than the URL's. */
  readonly others: readonly string[];
}

export interface DatedList {
  /** The headings of `others`. */
  readonly otherHeadings: readonly string[];
  readonly batches: AsyncIterable<ListedRow[]>;
}

function parseJsonLine(text: string): DatedUrl | undefined {
  try {
    const { url, timestamp } = JSON.parse(text) as Record<string, unknown>;
    return isText(url) ? { url, timestamp: isText(timestamp) ? timestamp : undefined } : undefined;
  } catch {
    return undefined;
  }
}

/** The lines of CDXJ, classic CDX or JSON, which are what `sample` and `lookup` print. */
async function* indexRows({ file, lines }: OpenList): AsyncGenerator<ListedRow[]> {
  let origin: LineOrigin = { name: file };
  let number = 0;
  for await (const batch of lines) {
    const rows: ListedRow[] = [];
    for (const text of batch.map((line) => line.trim())) {
      number++;
      if (LEGEND.test(text)) origin = { name: file, legend: parseLegend(text) };
      if (isHeaderOrBlank(text)) continue;
      const found = JSON_LINE.test(text) ? parseJsonLine(text) : IndexLine.parse(encodeUtf8(text), origin)?.capture;
      if (!found?.url) throw new SurtkitError('unsupported', `line ${number} is no index line with a URL`, { file });
      const timestamp = found.timestamp && timestampOfWritten(found.timestamp, file, `line ${number}`);
      rows.push({ url: found.url, timestamp, others: [] });
    }
    yield rows;
  }
}

function tableRows(list: OpenList, options: DatedListOptions): DatedList {
  const { file } = list;
  const { dateColumn, usualDateColumn } = options;
  const { table, picker, batches } = rowsOfList(list, options.column);
  const { column = 0, heading = [] } = table ?? {};
  const dateAt = heading.findIndex((name) => name.toLowerCase() === (dateColumn ?? usualDateColumn)?.toLowerCase());
  if (dateColumn !== undefined && dateAt === -1) {
    throw new SurtkitError('bad-option', `no column is headed "${dateColumn}"`, { file, option: 'dateColumn' });
  }
  function toRow(cells: string[]): ListedRow | undefined {
    const url = picker.pick(cells[column] ?? '');
    if (url === undefined) return undefined;
    const date = cells[dateAt]?.trim();
    const timestamp = date ? timestampOfWritten(date, file, picker.place) : undefined;
    return { url, timestamp, others: cells.toSpliced(column, 1).map(unguard) };
  }
  async function* rows(): AsyncGenerator<ListedRow[]> {
    for await (const batch of batches) yield batch.map(toRow).filter((row) => row !== undefined);
    picker.warn(file, options);
  }
  return { otherHeadings: heading.toSpliced(column, 1), batches: rows() };
}

export async function readDatedList(input: TextInput, options: DatedListOptions): Promise<DatedList> {
  const list = await openList(input);
  const first = list.sample.map((line) => line.trim()).find((line) => !isHeaderOrBlank(line)) ?? '';
  if (!INDEX_LINE.test(first) && !JSON_LINE.test(first)) return tableRows(list, options);
  const option = (['column', 'dateColumn'] as const).find((name) => options[name] !== undefined);
  if (option) throw new SurtkitError('bad-option', 'index lines have no columns', { file: list.file, option });
  return { otherHeadings: [], batches: indexRows(list) };
}
