import { SurtkitError } from '../../core/errors.js';
import { checkArgument, checkOptions } from '../../core/options.js';
import { nameOfInput, readLines, type TextInput } from '../../node/text-lines.js';
import { through } from '../../node/through.js';
import { TEXT_INPUT, URL_LIST_OPTIONS } from '../option-tables.js';
import { findTable, type CsvLayout } from './find-table.js';
import { isFullUrl, looksLikeUrl } from './url-shape.js';

/** Options of {@link readUrlList}. */
export interface UrlListOptions {
  /** The heading of the CSV column that holds the URLs. Default: `url`, or else the only column that holds any. */
  readonly column?: string;
  /** Called with a message if some lines hold no URL. */
  readonly onWarning?: (message: string) => void;
}

const SAMPLE_LINES = 50;
const WEB_URL = /^https?:\/\//;
const CELLS_PER_BATCH = 1000;

/** Matches a cell such as `"Hi" she said`, which only looks quoted. Most programs that write TSV do not quote cells. */
const UNQUOTED_CELL = /(?<=^|\t)"[^"\t\n]+"[^"\t\n]+[^\t\n]*/gm;
const quote = (cell: string): string => `"${cell.replaceAll('"', '""')}"`;

async function* columnOf(
  batches: AsyncIterable<string[]>,
  { delimiter, column, skipped }: CsvLayout,
  file: string,
): AsyncGenerator<string[]> {
  const { parse } = await import('fast-csv');
  async function* text(): AsyncGenerator<string> {
    for await (const lines of batches) {
      const joined = `${lines.slice(skipped).join('\n')}\n`;
      if (lines.length > skipped) yield delimiter === '\t' ? joined.replace(UNQUOTED_CELL, quote) : joined;
      skipped = Math.max(0, skipped - lines.length);
    }
  }
  const cells: string[] = [];
  try {
    for await (const row of through<string[]>(text(), parse({ delimiter }))) {
      cells.push(row[column] ?? '');
      if (cells.length === CELLS_PER_BATCH) yield cells.splice(0);
    }
  } catch (error) {
    throw error instanceof SurtkitError
      ? error
      : new SurtkitError('unsupported', `unreadable CSV: ${(error as Error).message.slice(0, 200)}`, { file });
  }
  yield cells;
}

/** Reads only as many lines as it takes to tell a table from a plain list, since a pipe may be slow to give more. */
async function readSample(source: AsyncGenerator<string[]>): Promise<string[]> {
  const sample: string[] = [];
  while (sample.length < SAMPLE_LINES && !sample.some(isFullUrl)) {
    const next = await source.next();
    if (next.done) break;
    for (const line of next.value) sample.push(line);
  }
  return sample;
}

const unquote = (text: string): string =>
  text.startsWith('"') && text.endsWith('"') ? text.slice(1, -1).replaceAll('""', '"').trim() : text;

/** Picks the URLs out of lines or cells, and counts those that hold something else. */
class UrlPicker {
  passedOver = 0;
  /** The number and the text of the first line or row that was skipped. */
  example = '';

  constructor(
    private readonly unit: 'line' | 'row',
    /** The number of the last line or row that has been read. */
    private number: number,
  ) {}

  pick(texts: readonly string[]): string[] {
    const urls: string[] = [];
    for (const text of texts) {
      this.number++;
      const trimmed = text.trim();
      const url = WEB_URL.test(trimmed) ? trimmed : this.#unusualUrl(unquote(trimmed));
      if (url !== undefined) urls.push(url);
    }
    return urls;
  }

  #unusualUrl(text: string): string | undefined {
    if (text === '' || text.startsWith('#')) return undefined;
    if (looksLikeUrl(text)) return text;
    if (this.passedOver === 0) this.example = `${this.unit} ${this.number}: ${JSON.stringify(text.slice(0, 60))}`;
    this.passedOver++;
    return undefined;
  }
}

/**
 * Yields, in batches and unchanged, the URLs of a text with one per line, or of a CSV export with a URL column. Blank
 * lines and `#` comments are skipped. So is any other line that is not a URL, with a warning.
 */
export async function* readUrlList(input: TextInput, options: UrlListOptions = {}): AsyncGenerator<string[]> {
  checkArgument('the input', input, TEXT_INPUT);
  checkOptions(options, URL_LIST_OPTIONS);
  const { column, onWarning } = options;
  const file = nameOfInput(input);
  const source = readLines(input);
  const sample = await readSample(source);
  const lineStarts = sample.slice(0, SAMPLE_LINES).map((line) => line.slice(0, 8192));
  const table = findTable(lineStarts, file, column);
  async function* lines(): AsyncGenerator<string[]> {
    yield sample;
    yield* source;
  }

  const picker = table ? new UrlPicker('row', table.skipped) : new UrlPicker('line', 0);
  for await (const texts of table ? columnOf(lines(), table, file) : lines()) yield picker.pick(texts);
  const { passedOver, example } = picker;
  if (passedOver > 0) onWarning?.(`${file}: passed over ${passedOver} with no URL, the first in ${example}`);
}
