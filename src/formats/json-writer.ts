import { fieldNames, getField, NUMBER_FIELDS, STANDARD_FIELDS, type Capture } from '../cdx/capture.js';
import { LF } from '../cdx/line.js';
import { ByteSink } from './rows/byte-sink.js';
import { FIRST_EXTRA, isNumberField, KEY, MIME, TIMESTAMP, viewOf, type LineFields } from './rows/line-fields.js';
import { bytesOfRows, type EncodedRows, type RowEncoder, type TableWriter } from './rows/table.js';

/** A capture as one flat object, with numbers as numbers. */
export function toObject(capture: Capture, fields?: readonly string[]): Record<string, unknown> {
  if (!fields && !capture.extra && capture.url !== '') return capture as unknown as Record<string, unknown>;
  const names = fields ?? ['urlkey', 'timestamp', ...fieldNames(capture)];
  return Object.fromEntries(names.map((name) => [name, getField(capture, name)]));
}

/** The JSON text before each value, indexed by the field numbers of line-fields.ts. */
const LABELS = [
  ...STANDARD_FIELDS.map((name) => `,"${name}":${NUMBER_FIELDS.has(name) ? '' : '"'}`),
  '{"urlkey":"',
  ',"timestamp":"',
];
const LABEL_BYTES = viewOf(Buffer.from(LABELS.join('')));
const LABEL_STARTS = Int32Array.from([...LABELS, ''], (_, field) => LABELS.slice(0, field).join('').length);

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const CLOSE_BRACE = 0x7d;

function isInStandardOrder({ ends }: LineFields): boolean {
  let last = 0;
  for (let field = MIME; field < KEY; field++) {
    if (ends[field] === 0) continue;
    if (ends[field] < last) return false;
    last = ends[field];
  }
  return true;
}

class JsonEncoder implements RowEncoder {
  readonly #output: ByteSink;

  constructor(
    size: number,
    private readonly fields: readonly string[] | undefined,
  ) {
    this.#output = new ByteSink(size + (size >> 3));
  }

  addLine(line: LineFields): boolean {
    // `addCapture` keeps the field order of a line without extra fields, so such a line must be in standard order here.
    if (this.fields || (line.count === FIRST_EXTRA && !isInStandardOrder(line))) return false;
    const output = this.#output;
    output.reserve(line.next - line.starts[KEY] + LABEL_BYTES.byteLength);
    this.#addField(line, KEY);
    this.#addField(line, TIMESTAMP);
    for (let field = 0; field < KEY; field++) if (line.has(field)) this.#addField(line, field);
    for (let field = FIRST_EXTRA; field < line.count; field++) {
      // Name and value are copied with their quotes.
      const nameStart = line.nameStarts[field];
      output.byte(COMMA);
      output.copy(line.view, nameStart - 1, nameStart + line.nameLengths[field] + 1);
      output.byte(COLON);
      output.copy(line.view, line.starts[field] - 1, line.ends[field] + 1);
    }
    output.byte(CLOSE_BRACE);
    output.byte(LF);
    return true;
  }

  #addField(line: LineFields, field: number): void {
    const output = this.#output;
    output.copy(LABEL_BYTES, LABEL_STARTS[field], LABEL_STARTS[field + 1]);
    output.copy(line.viewOf(field), line.starts[field], line.ends[field]);
    if (!isNumberField(field)) output.byte(QUOTE);
  }

  addCapture(capture: Capture): void {
    this.#output.text(`${JSON.stringify(toObject(capture, this.fields))}\n`);
  }

  finish(): EncodedRows {
    return { buffer: this.#output.bytes.buffer, size: this.#output.size };
  }
}

export const JSON_WRITER: TableWriter = {
  encoder: (size, fields) => new JsonEncoder(size, fields),
  async *join(parts) {
    for await (const part of parts) yield bytesOfRows(part);
  },
};
