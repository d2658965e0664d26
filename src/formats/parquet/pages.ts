import { constants, gunzipSync } from 'node:zlib';
import type { ColumnMetaData, Compressors, SchemaTree } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { parquetHeader, readPage } from 'hyparquet/src/column.js';
import { convert, DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import { decompressPage } from 'hyparquet/src/datapage.js';
import { readRleBitPackedHybrid } from 'hyparquet/src/encoding.js';
import type { ByteSource } from '../../core/byte-source.js';
import { asBuffer } from '../../node/file.js';

type ColumnDecoder = Parameters<typeof readPage>[2];
type PageHeader = Parameters<typeof readPage>[1];
type Values = Parameters<typeof convert>[0];

/** A page header can be large, since its statistics may hold two long URLs as the minimum and the maximum. */
const MAX_HEADER_SIZE = 2 << 20;
const READ_SIZE = 4 << 20;

/** Node's zlib is faster than hyparquet's gzip, and checks the CRC. A `chunkSize` that fits the page saves a copy. */
const CODECS: Compressors = {
  ...compressors,
  GZIP: (bytes, size) => gunzipSync(bytes, { chunkSize: size + constants.Z_MIN_CHUNK }),
};

const strictDecoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
const PARSERS = { ...DEFAULT_PARSERS, stringFromBytes: (bytes: Uint8Array) => strictDecoder.decode(bytes) };

const readerOf = (bytes: Uint8Array): { view: DataView; offset: number } => ({
  view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length),
  offset: 0,
});

/** The strings of a plain page, one at a time. DuckDB puts a million in a page, which would take a gigabyte at once. */
function* plainStrings(page: Buffer, count: number, isOptional: boolean): Generator<string | null> {
  const reader = readerOf(page);
  const isPresent = new Uint8Array(count).fill(1);
  if (isOptional) readRleBitPackedHybrid(reader, 1, isPresent);
  let at = reader.offset;
  for (let row = 0; row < count; row++) {
    if (!isPresent[row]) {
      yield null;
      continue;
    }
    const start = at + 4;
    at = start + page.readUInt32LE(at);
    if (at > page.length) throw new Error('a value runs past the end of its page');
    const text = page.toString('utf8', start, at);
    yield text.includes('\ufffd') ? strictDecoder.decode(page.subarray(start, at)) : text;
  }
}

/** Reads one column of a row group a page at a time. hyparquet's own readers decode a whole group at once. */
export class ColumnReader {
  readonly #decoder: ColumnDecoder;
  readonly #end: number;
  #offset: number;
  /** The stored bytes from `#offset` on that have been read. */
  #ahead: Uint8Array = new Uint8Array(0);
  #dictionary: Values | undefined;
  #page: Iterator<unknown> = [].values();

  constructor(
    private readonly source: ByteSource,
    column: ColumnMetaData,
    schemaPath: SchemaTree[],
  ) {
    const { element } = schemaPath.at(-1)!;
    const pathInSchema = column.path_in_schema;
    this.#decoder = { ...column, pathInSchema, element, schemaPath, parsers: PARSERS, compressors: CODECS };
    this.#offset = Number(column.dictionary_page_offset || column.data_page_offset);
    this.#end = this.#offset + Number(column.total_compressed_size);
  }

  async #peek(length: number): Promise<Uint8Array> {
    const left = this.#end - this.#offset;
    if (this.#ahead.length < Math.min(length, left))
      this.#ahead = await this.source.read(this.#offset, Math.min(left, length + READ_SIZE));
    return this.#ahead.subarray(0, length);
  }

  async #take(length: number): Promise<Uint8Array> {
    const bytes = await this.#peek(length);
    if (!(length >= 0) || bytes.length < length) throw new Error(`the column ${this.#decoder.element.name} is cut`);
    this.#ahead = this.#ahead.subarray(length);
    this.#offset += length;
    return bytes;
  }

  #decode(header: PageHeader, stored: Uint8Array): Iterable<unknown> {
    const decoder = this.#decoder;
    if (decoder.type === 'BYTE_ARRAY' && header.data_page_header?.encoding === 'PLAIN') {
      const page = asBuffer(decompressPage(stored, header.uncompressed_page_size, decoder.codec, CODECS));
      return plainStrings(page, header.data_page_header.num_values, decoder.element.repetition_type !== 'REQUIRED');
    }
    const { data = [] } = readPage(readerOf(stored), header, decoder, this.#dictionary, 0);
    if (header.type !== 'DICTIONARY_PAGE') return data as Iterable<unknown>;
    this.#dictionary = convert(data, decoder);
    return [];
  }

  /** The values of the next `count` rows. */
  async read(count: number): Promise<unknown[]> {
    const values: unknown[] = [];
    while (values.length < count) {
      const next = this.#page.next();
      if (!next.done) {
        values.push(next.value);
        continue;
      }
      const reader = readerOf(await this.#peek(MAX_HEADER_SIZE));
      const header = parquetHeader(reader);
      await this.#take(reader.offset);
      this.#page = this.#decode(header, await this.#take(header.compressed_page_size))[Symbol.iterator]();
    }
    return values;
  }
}
