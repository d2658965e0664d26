import { isUtf8 } from 'node:buffer';
import { blankCapture, setField, type Capture } from '../cdx/capture.js';
import { cdxjLineOf } from '../cdx/cdxj.js';
import { lossInJson } from '../cdx/exactness.js';
import type { SniffedFormat } from '../cdx/sniff.js';
import { SurtkitError } from '../core/errors.js';
import { through } from '../node/through.js';
import { escapeBlanks } from '../url/percent.js';
import { unguard } from './csv-writer.js';
import { wholeLines } from './index-chunks.js';
import { isCutFilename } from './last-line.js';

const LINES_PER_CHUNK = 2000;
/** How many preceding rows are compared with the last row to tell whether it was cut. */
const RECENT_ROWS = 50;

export const unreadable = (error: unknown, format: string, file: string): unknown =>
  error instanceof SurtkitError
    ? error
    : new SurtkitError('damaged', `unreadable ${format}: ${(error as Error).message.slice(0, 200)}`, { file });

function toFieldNames(headings: readonly string[]): string[] {
  const names = headings.map((name) =>
    /^(?:urlkey|timestamp|url|mime|status|digest|length|offset|filename|extra)$/i.test(name)
      ? name.toLowerCase()
      : name,
  );
  const repeated = names.find((name, column) => name !== '' && names.indexOf(name) < column);
  if (repeated !== undefined) throw new Error(`two columns are named ${repeated}`);
  return names;
}

function parseExtra(json: string, row: number): object {
  try {
    if (json.startsWith('{')) return JSON.parse(json) as object;
  } catch {
    // The error below names the row, which the parser's would not.
  }
  throw new Error(`the column extra of row ${row} is no JSON object`);
}

/** The capture in a row's cells, and the text of its column `extra`. */
function readCells(
  cells: readonly string[],
  names: readonly string[],
  row: number,
): { capture: Capture; extra: string } {
  const capture = blankCapture('', '');
  let extra = '';
  for (const [column, cell] of cells.entries()) {
    const name = names[column];
    if (cell === '' || name === '') continue;
    if (column >= names.length) throw new Error(`row ${row} has more cells than there are headings`);
    if (name === 'urlkey') capture.urlkey = escapeBlanks(unguard(cell));
    else if (name === 'timestamp') capture.timestamp = cell;
    else if (name === 'extra') extra = cell;
    else setField(capture, name, unguard(cell));
  }
  return { capture, extra };
}

/** Refuses a row that is no capture, or that a spreadsheet has spoiled. */
function checkRow(capture: Capture, cells: readonly string[], names: readonly string[], row: number): void {
  // A spreadsheet turns a timestamp into 2.01401E+13.
  if (!/^\d{4,}$/.test(capture.timestamp)) throw new Error(`the timestamp of row ${row} is "${capture.timestamp}"`);
  if (capture.urlkey === '') throw new Error(`row ${row} has no urlkey`);
  // A spreadsheet's totals row is recognized by its label, since a sum of timestamps looks like a timestamp.
  if (capture.url === '' && names.includes('url') && /^\p{Lu}\p{L}+(?:%20\p{L}+)*:?$/u.test(capture.urlkey))
    throw new Error(`row ${row}, "${capture.urlkey}", has no url and is no capture`);
  if (cells.length <= 2 && names.includes('url')) throw new Error(`row ${row} ends after its timestamp`);
}

/** A row as a CDXJ line. The fields in `extra` override the cells, which cannot hold every value. */
function toLine(cells: readonly string[], names: readonly string[], row: number): string {
  const { capture, extra } = readCells(cells, names, row);
  checkRow(capture, cells, names, row);
  if (extra === '') return cdxjLineOf(capture);

  const fields = parseExtra(extra, row);
  if (lossInJson(extra) === undefined) {
    for (const [name, value] of Object.entries(fields)) setField(capture, name, value);
    return cdxjLineOf(capture);
  }
  // JSON.parse would alter these fields, so their text is copied unchanged.
  const start = cdxjLineOf(capture).slice(0, -1);
  return `${start}${start.endsWith('{') ? '' : ', '}${extra.slice(1).replace(/[\r\n]/g, ' ')}`;
}

/** Whether the last row, which has no line end, looks truncated next to the rows before it. */
function isCutRow(rows: readonly string[][], names: readonly string[]): boolean {
  const last = rows.at(-1)!;
  const earlier = rows.slice(0, -1);
  // Some programs leave out the empty cells at the end of each row.
  if (last.length < Math.min(names.length, ...earlier.map((cells) => cells.length))) return true;
  const column = last.length - 1;
  if (names[column] !== 'filename') return false;
  const filenames = earlier.map((cells) => cells.at(column) ?? '');
  return isCutFilename(last[column], filenames);
}

async function* checkedText(pieces: AsyncIterable<Buffer>, file: string): AsyncGenerator<Buffer> {
  let offset = 0;
  for await (const bytes of pieces) {
    if (!isUtf8(bytes)) {
      const reason = 'the CSV is not UTF-8 in the lines from here on; save it as UTF-8';
      throw new SurtkitError('damaged', reason, { file, offset });
    }
    offset += bytes.length;
    yield Buffer.from(bytes);
  }
}

/** Reads the CSV that surtkit writes, as CDXJ. */
export async function* csvToLines(
  pieces: AsyncIterable<Uint8Array>,
  { delimiter, linesAbove }: Extract<SniffedFormat, { kind: 'csv' }>,
  file: string,
  onWarning?: (message: string) => void,
): AsyncGenerator<Buffer> {
  const { parse } = await import('fast-csv');
  const ending = { lacksLineEnd: false };
  const text = checkedText(wholeLines(pieces, file, ending), file);
  const lines: string[] = [];
  const recent: string[][] = [];
  let names: string[] | undefined;
  let row = linesAbove;
  let hasUnnamedCells = false;
  try {
    for await (const cells of through<string[]>(text, parse({ delimiter, skipLines: linesAbove, trim: true }))) {
      row++;
      if (!names) {
        names = toFieldNames(cells);
        continue;
      }
      if (cells.every((cell) => cell === '')) continue;
      hasUnnamedCells ||= names.some((name, column) => name === '' && cells[column]);
      lines.push(`${toLine(cells, names, row)}\n`);
      recent.push(cells);
      if (recent.length > RECENT_ROWS) recent.shift();
      if (lines.length === LINES_PER_CHUNK) yield Buffer.from(lines.splice(0).join(''));
    }
    if (ending.lacksLineEnd && recent.length > 0 && isCutRow(recent, names!))
      throw new Error(`the file is cut within row ${row}`);
  } catch (error) {
    throw unreadable(error, 'CSV', file);
  }
  if (hasUnnamedCells) onWarning?.(`${file}: a column without a heading was left out`);
  yield Buffer.from(lines.join(''));
}
