import { finished } from 'node:stream/promises';
import { format } from 'fast-csv';
import { fieldText, STANDARD_FIELDS, type Capture } from '../cdx/capture.js';

export type Cell = string | number | boolean | undefined;

/** A spreadsheet takes text that starts like this for a formula. The apostrophe is listed so that guarding can be undone. */
const NEEDS_GUARD = /^(?:\s*[=+\-@＝＋－＠]|[\t\r'])/;

const guard = (cell: Cell): Cell => (typeof cell === 'string' && NEEDS_GUARD.test(cell) ? `'${cell}` : cell);

export const unguard = (cell: string): string =>
  cell.startsWith("'") && NEEDS_GUARD.test(cell.slice(1)) ? cell.slice(1) : cell;

/** Rows as CSV in which text stays text. */
export async function* toCsv(header: readonly string[], batches: AsyncIterable<Cell[][]>): AsyncGenerator<Buffer> {
  // `writeToBuffer` would wait for each row, which costs a third more.
  const formatter = format({ includeEndRowDelimiter: true });
  const pieces: Buffer[] = [];
  formatter.on('data', (piece: Buffer) => pieces.push(piece));
  formatter.write(header.map(guard));
  for await (const rows of batches) {
    for (const row of rows) formatter.write(row.map(guard));
    if (pieces.length > 0) yield Buffer.concat(pieces.splice(0));
  }
  await finished(formatter.end());
  yield Buffer.concat(pieces);
}

/** Whether a reader gets a value back from its cell. Cells are trimmed, and an empty one is no value. */
const fitsCell = (value: string | undefined): boolean =>
  value === undefined || (value !== '' && value.trim() === value && !value.includes('\0') && value.isWellFormed());

/** The fields that have no column, and the exact values of those that their cells cannot hold. */
function extraOf(capture: Capture): string | undefined {
  const { url, mime, digest, filename, extra } = capture;
  if (fitsCell(url || undefined) && fitsCell(mime) && fitsCell(digest) && fitsCell(filename))
    return extra && JSON.stringify(extra);
  const unfit = Object.entries({ url: url || undefined, mime, digest, filename }).filter(([, text]) => !fitsCell(text));
  return JSON.stringify({ ...Object.fromEntries(unfit), ...extra });
}

/** Unless fields are chosen, those that have no column go into one named `extra`, as JSON. */
export function capturesToCsv(batches: AsyncIterable<Capture[]>, fields?: readonly string[]): AsyncGenerator<Buffer> {
  const columns = fields ?? ['urlkey', 'timestamp', ...STANDARD_FIELDS];
  const toRow = (capture: Capture): Cell[] => {
    if (fields) return fields.map((name) => fieldText(capture, name));
    const { urlkey, timestamp, url, mime, status, digest, length, offset, filename } = capture;
    return [urlkey, timestamp, url, mime, status, digest, length, offset, filename, extraOf(capture)];
  };
  async function* rows(): AsyncGenerator<Cell[][]> {
    for await (const captures of batches) yield captures.map(toRow);
  }
  return toCsv(fields ?? [...columns, 'extra'], rows());
}
