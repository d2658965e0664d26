import { fieldText, STANDARD_FIELDS, type Capture } from '../cdx/capture.js';
import { LF } from '../cdx/line.js';
import { ByteSink } from './rows/byte-sink.js';
import { findEither } from './rows/find-byte.js';
import { FIRST_EXTRA, isNumberField, KEY, TIMESTAMP, type LineFields } from './rows/line-fields.js';
import { bytesOfRows, type EncodedRows, type RowEncoder, type TableWriter } from './rows/table.js';

export type Cell = string | number | boolean | undefined;

/**
 * Matches text that a spreadsheet would run as a formula, which is guarded by a leading apostrophe. Text that already
 * starts with an apostrophe is guarded too, so that guarding can be undone.
 */
const NEEDS_GUARD = /^(?:\s*[=+\-@＝＋－＠]|[\t\r'])/;

const guard = (cell: Cell): Cell => (typeof cell === 'string' && NEEDS_GUARD.test(cell) ? `'${cell}` : cell);

export const unguard = (cell: string): string =>
  cell.startsWith("'") && NEEDS_GUARD.test(cell.slice(1)) ? cell.slice(1) : cell;

/** A bar is quoted as well, since some programs take it for a separator. */
const NEEDS_QUOTES = /[",|\r\n]/;

function formatCell(cell: Cell): string {
  const text = String(guard(cell) ?? '').replaceAll('\0', '');
  return NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

const formatRow = (row: readonly Cell[]): string => `${row.map(formatCell).join(',')}\n`;

/** Writes rows as CSV, with formulas escaped. The header waits for a first row, so an early failure writes nothing. */
export async function* toCsv(header: readonly string[], batches: AsyncIterable<Cell[][]>): AsyncGenerator<Buffer> {
  let unwritten = formatRow(header);
  for await (const rows of batches) {
    yield Buffer.from(unwritten + rows.map(formatRow).join(''));
    unwritten = '';
  }
  yield Buffer.from(unwritten);
}

/** Whether a value survives a round trip through a cell. Readers trim cells, and take an empty one as missing. */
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

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_BRACE = 0x7b;
const BAR = 0x7c;
const CLOSE_BRACE = 0x7d;

/** For each ASCII byte, 1 if a cell that starts with it needs a leading apostrophe. */
const IS_GUARDED = Uint8Array.from({ length: 0x80 }, (_, byte) => Number(NEEDS_GUARD.test(String.fromCharCode(byte))));

/** Encodes CSV rows. Unless `fields` is given, fields without a column go into the column `extra`, as JSON. */
class CsvEncoder implements RowEncoder {
  readonly #output: ByteSink;

  constructor(
    size: number,
    private readonly fields: readonly string[] | undefined,
  ) {
    this.#output = new ByteSink(size);
  }

  addLine(line: LineFields): boolean {
    if (this.fields) return false;
    for (let field = 0; field <= KEY; field++) {
      if (line.has(field) && IS_GUARDED[line.viewOf(field).getUint8(line.starts[field])]) return false;
    }
    const output = this.#output;
    output.reserve(2 * (line.next - line.starts[KEY]));
    this.#addCell(line, KEY);
    output.copy(line.view, line.starts[TIMESTAMP], line.ends[TIMESTAMP]);
    output.byte(COMMA);
    for (let field = 0; field < KEY; field++) {
      if (line.has(field)) this.#addCell(line, field);
      else output.byte(COMMA);
    }
    if (line.count > FIRST_EXTRA) this.#addExtra(line);
    output.byte(LF);
    return true;
  }

  #addCell(line: LineFields, field: number): void {
    const { starts, ends } = line;
    const view = line.viewOf(field);
    const output = this.#output;
    const isQuoted = !isNumberField(field) && findEither(view, starts[field], ends[field], COMMA, BAR) < ends[field];
    if (isQuoted) output.byte(QUOTE);
    output.copy(view, starts[field], ends[field]);
    if (isQuoted) output.byte(QUOTE);
    output.byte(COMMA);
  }

  #addExtra(line: LineFields): void {
    const output = this.#output;
    output.byte(QUOTE);
    for (let field = FIRST_EXTRA; field < line.count; field++) {
      output.byte(field === FIRST_EXTRA ? OPEN_BRACE : COMMA);
      this.#addJsonString(line.view, line.nameStarts[field], line.nameStarts[field] + line.nameLengths[field]);
      output.byte(COLON);
      this.#addJsonString(line.view, line.starts[field], line.ends[field]);
    }
    output.byte(CLOSE_BRACE);
    output.byte(QUOTE);
  }

  /** Copies a JSON string with its enclosing quotes, which are doubled as CSV requires. */
  #addJsonString(view: DataView, start: number, end: number): void {
    this.#output.byte(QUOTE);
    this.#output.copy(view, start - 1, end + 1);
    this.#output.byte(QUOTE);
  }

  addCapture(capture: Capture): void {
    const { urlkey, timestamp, url, mime, status, digest, length, offset, filename } = capture;
    const chosen = this.fields?.map((name) => fieldText(capture, name));
    const row = chosen ?? [urlkey, timestamp, url, mime, status, digest, length, offset, filename, extraOf(capture)];
    this.#output.text(formatRow(row));
  }

  finish(): EncodedRows {
    return { buffer: this.#output.bytes.buffer, size: this.#output.size };
  }
}

export const CSV_WRITER: TableWriter = {
  encoder: (size, fields) => new CsvEncoder(size, fields),
  async *join(parts, fields) {
    const unwritten = [Buffer.from(formatRow(fields ?? ['urlkey', 'timestamp', ...STANDARD_FIELDS, 'extra']))];
    for await (const part of parts) yield* [...unwritten.splice(0), bytesOfRows(part)];
    yield* unwritten;
  },
};
