import { SurtkitError } from '../../core/errors.js';
import { checkArgument, checkOptions } from '../../core/options.js';
import { nameOfInput, readLines, type TextInput } from '../../node/text-lines.js';
import { through } from '../../node/through.js';
import { TEXT_INPUT, URL_LIST_OPTIONS } from '../option-tables.js';
import { refuseDocument } from './document-signs.js';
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
const ROWS_PER_BATCH = 1000;

/** Matches a cell such as `"Hi" she said`, which only looks quoted. Most programs that write TSV do not quote cells. */
const UNQUOTED_CELL = /(?<=^|\t)"[^"\t\n]+"[^"\t\n]+[^\t\n]*/gm;
const quote = (cell: string): string => `"${cell.replaceAll('"', '""')}"`;

async function* rowsOf(
  batches: AsyncIterable<string[]>,
  { delimiter, skipped }: CsvLayout,
  file: string,
): AsyncGenerator<string[][]> {
  const { parse } = await import('fast-csv');
  async function* text(): AsyncGenerator<string> {
    for await (const lines of batches) {
      const joined = `${lines.slice(skipped).join('\n')}\n`;
      if (lines.length > skipped) yield delimiter === '\t' ? joined.replace(UNQUOTED_CELL, quote) : joined;
      skipped = Math.max(0, skipped - lines.length);
    }
  }
  const rows: string[][] = [];
  try {
    for await (const row of through<string[]>(text(), parse({ delimiter }))) {
      rows.push(row);
      if (rows.length === ROWS_PER_BATCH) yield rows.splice(0);
    }
  } catch (error) {
    throw error instanceof SurtkitError
      ? error
      : new SurtkitError('unsupported', `unreadable CSV: ${(error as Error).message.slice(0, 200)}`, { file });
  }
  yield rows;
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
export class UrlPicker {
  #passedOver = 0;
  /** The place and the text of the first that was passed over. */
  #example = '';
  #hasSeenProse = false;

  constructor(
    private readonly unit: 'line' | 'row',
    /** The number of the last line or row that has been read. */
    private number: number,
  ) {}

  /** Where the last text was, for a message. */
  get place(): string {
    return `${this.unit} ${this.number}`;
  }

  /** The URL in the next line or cell, if it holds one. */
  pick(text: string): string | undefined {
    this.number++;
    const trimmed = text.trim();
    return WEB_URL.test(trimmed) ? trimmed : this.#unusualUrl(unquote(trimmed));
  }

  #unusualUrl(text: string): string | undefined {
    if (text === '' || text.startsWith('#')) return undefined;
    if (looksLikeUrl(text)) return text;
    if (this.#passedOver === 0) this.#example = `${this.place}: ${JSON.stringify(text.slice(0, 60))}`;
    this.#passedOver++;
    this.#hasSeenProse ||= /https?:\/\//.test(text);
    return undefined;
  }

  warn(file: string, { onWarning }: UrlListOptions): void {
    if (this.#passedOver === 0) return;
    const hint = this.#hasSeenProse ? '; `surtkit links list` finds the links within a text' : '';
    onWarning?.(`${file}: passed over ${this.#passedOver} with no URL, the first in ${this.#example}${hint}`);
  }
}

/** A list whose first lines have been read. */
export interface OpenList {
  readonly file: string;
  readonly sample: readonly string[];
  /** All its lines, including those of the sample. */
  readonly lines: AsyncGenerator<string[]>;
}

export async function openList(input: TextInput): Promise<OpenList> {
  const source = readLines(input);
  const start = await readSample(source);
  async function* lines(): AsyncGenerator<string[]> {
    yield start;
    yield* source;
  }
  const sample = start.slice(0, SAMPLE_LINES).map((line) => line.slice(0, 8192));
  return { file: nameOfInput(input), sample, lines: lines() };
}

/** A list as rows of cells. A plain list has one cell in each row. */
export interface ListRows {
  readonly table: CsvLayout | undefined;
  readonly picker: UrlPicker;
  readonly batches: AsyncIterable<string[][]>;
}

export function rowsOfList({ file, sample, lines }: OpenList, column: string | undefined): ListRows {
  if (column === undefined) refuseDocument(sample, file);
  const table = findTable(sample, file, column);
  if (table) return { table, picker: new UrlPicker('row', table.skipped), batches: rowsOf(lines, table, file) };
  async function* batches(): AsyncGenerator<string[][]> {
    for await (const batch of lines) yield batch.map((line) => [line]);
  }
  return { table, picker: new UrlPicker('line', 0), batches: batches() };
}

/**
 * Yields, in batches and unchanged, the URLs of a text with one per line, or of a CSV export with a URL column. Blank
 * lines and `#` comments are skipped. So is any other line that is not a URL, with a warning.
 */
export async function* readUrlList(input: TextInput, options: UrlListOptions = {}): AsyncGenerator<string[]> {
  checkArgument('the input', input, TEXT_INPUT);
  checkOptions(options, URL_LIST_OPTIONS);
  const list = await openList(input);
  const { table, picker, batches } = rowsOfList(list, options.column);
  const column = table?.column ?? 0;
  for await (const rows of batches) {
    yield rows.map((cells) => picker.pick(cells[column] ?? '')).filter((url) => url !== undefined);
  }
  picker.warn(list.file, options);
}
