import { ByteSink } from '../rows/byte-sink.js';

/** The physical types that the table uses. */
export type StoredType = 'BYTE_ARRAY' | 'INT32' | 'INT64';

/** The uncompressed pages of one column of a row group. */
export interface ColumnPages {
  readonly data: Uint8Array;
  readonly dictionary?: { readonly data: Uint8Array; readonly count: number };
}

const FIRST_CAPACITY = 256;
const LENGTH_SIZE = 4;

/** Writes a run of the RLE encoding: twice its length as a varint, and its value in `width` bytes. */
function writeRun(output: ByteSink, count: number, value: number, width: number): void {
  output.reserve(5 + width);
  let header = count * 2;
  for (; header >= 0x80; header >>>= 7) output.byte((header & 0x7f) | 0x80);
  output.byte(header);
  for (let byte = 0; byte < width; byte++) output.byte(value >>> (8 * byte));
}

/** A column's definition levels, which say which rows have a value. Unmarked rows are null, and cost nothing. */
class PresentRows {
  readonly #runs = new ByteSink(FIRST_CAPACITY);
  /** The marked rows that are not yet in `#runs`. */
  #start = 0;
  #end = 0;

  mark(row: number, count: number): void {
    if (row !== this.#end) this.#skipTo(row);
    this.#end += count;
  }

  #skipTo(row: number): void {
    if (this.#end > this.#start) writeRun(this.#runs, this.#end - this.#start, 1, 1);
    if (row > this.#end) writeRun(this.#runs, row - this.#end, 0, 1);
    this.#start = row;
    this.#end = row;
  }

  /** A data page: the size of the levels, the levels, and the values. */
  page(rows: number, values: Uint8Array): Uint8Array {
    this.#skipTo(rows);
    const size = Buffer.alloc(LENGTH_SIZE);
    size.writeUInt32LE(this.#runs.size);
    return Buffer.concat([size, this.#runs.written, values]);
  }
}

function writePlain(output: ByteSink, type: StoredType, value: string | number): void {
  output.reserve(8);
  const start = output.size;
  output.size += type === 'INT64' ? 8 : 4;
  if (typeof value === 'string') {
    output.text(value);
    output.view.setUint32(start, output.size - start - LENGTH_SIZE, true);
    return;
  }
  output.view.setUint32(start, value, true);
  if (type === 'INT64') output.view.setInt32(start + 4, Math.floor(value / 2 ** 32), true);
}

/** A column whose values seldom repeat. Rows are added in ascending order. */
export class PlainColumn {
  readonly #present = new PresentRows();
  readonly #values: ByteSink;

  constructor(
    readonly type: StoredType,
    capacity: number,
  ) {
    this.#values = new ByteSink(capacity);
  }

  add(row: number, value: string | number): void {
    this.#present.mark(row, 1);
    writePlain(this.#values, this.type, value);
  }

  addBytes(row: number, source: DataView, start: number, end: number): void {
    const values = this.#values;
    this.#present.mark(row, 1);
    values.reserve(LENGTH_SIZE + end - start);
    values.view.setUint32(values.size, end - start, true);
    values.size += LENGTH_SIZE;
    values.copy(source, start, end);
  }

  finish(rows: number): ColumnPages {
    return { data: this.#present.page(rows, this.#values.written) };
  }
}

/** A dictionary-encoded column: each value once, and runs of indexes into those. Rows are added in ascending order. */
export class DictionaryColumn {
  readonly #present = new PresentRows();
  readonly #numbers = new Map<string | number, number>();
  readonly #runNumbers: number[] = [];
  readonly #runLengths: number[] = [];
  #last: string | number | undefined;

  constructor(readonly type: StoredType) {}

  add(row: number, value: string | number, count = 1): void {
    this.#present.mark(row, count);
    if (value === this.#last) {
      this.#runLengths[this.#runLengths.length - 1] += count;
      return;
    }
    const number = this.#numbers.get(value) ?? this.#numbers.size;
    if (number === this.#numbers.size) this.#numbers.set(value, number);
    this.#runNumbers.push(number);
    this.#runLengths.push(count);
    this.#last = value;
  }

  finish(rows: number): ColumnPages {
    const count = this.#numbers.size;
    if (count === 0) return { data: this.#present.page(rows, new Uint8Array(0)) };
    const entries = new ByteSink(FIRST_CAPACITY);
    for (const value of this.#numbers.keys()) writePlain(entries, this.type, value);
    const bitWidth = 32 - Math.clz32(count);
    const runs = new ByteSink(FIRST_CAPACITY);
    runs.byte(bitWidth);
    for (let run = 0; run < this.#runNumbers.length; run++) {
      writeRun(runs, this.#runLengths[run], this.#runNumbers[run], Math.ceil(bitWidth / 8));
    }
    return { data: this.#present.page(rows, runs.written), dictionary: { data: entries.written, count } };
  }
}
