import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { ByteString } from '../../core/byte-string.js';
import { SurtkitError } from '../../core/errors.js';
import { toMovable, type MovableChunk } from '../../formats/chunk-lines.js';
import { CHUNK_SIZE } from '../../formats/index-chunks.js';
import type { Output } from '../../formats/index-output.js';
import type { IndexInput, IndexReader } from '../../formats/index-reader.js';
import { encodeLine, loadTableWriter, type TableName } from '../../formats/rows/encode.js';
import { LineFields } from '../../formats/rows/line-fields.js';
import { bytesOfRows, type EncodedRows, type RowEncoder } from '../../formats/rows/table.js';
import { statFile } from '../../node/locations.js';
import type { Publication } from '../../node/output/publication.js';
import type { Pool } from '../../node/threads/pool.js';
import type { Task } from '../../node/threads/task.js';
import { isUrl } from '../../source/location.js';
import { convertInto, type Conversion, type ConversionReport, type LineSink } from './convert.js';
import { EditedChunk } from './edited-chunk.js';
import type { Tally } from './tally.js';

/** Ends the attempt to write an index in the order in which it is read. */
class OutOfOrder extends Error {}

/** Checks that the lines of a chunk are in ascending order. */
class LineOrder {
  first: ByteString | undefined;
  last: ByteString = '';
  /** The size of the lines without their repeats. */
  size = 0;

  /** Returns false for a repeat of the last line, and throws `OutOfOrder` for a line that sorts before it. */
  admit(text: ByteString): boolean {
    if (text <= this.last) {
      if (text === this.last) return false;
      throw new OutOfOrder();
    }
    this.first ??= text;
    this.last = text;
    this.size += text.length + 1;
    return true;
  }
}

/** Encodes each line as a table row as soon as it is added. */
class RowSink implements LineSink {
  readonly #stored: LineFields;
  /** Where the last line lies, if `addStored` took it. It is made into a string for `order` only when needed. */
  #lastStart = -1;
  #lastEnd = 0;
  /** Scratch space for a line that had to be converted. */
  #changed = new LineFields(Buffer.alloc(0));

  constructor(
    { buffer, length }: Conversion,
    private readonly encoder: RowEncoder,
    private readonly order: LineOrder,
  ) {
    this.#stored = new LineFields(Buffer.from(buffer, 0, length));
  }

  readonly addStored = (start: number): number => {
    const line = this.#stored;
    if (!line.read(start) || !this.#ascends(start, line.end) || !this.encoder.addLine(line)) return 0;
    this.order.first ??= this.#text(start, line.end);
    this.order.size += line.end - start + 1;
    this.#lastStart = start;
    this.#lastEnd = line.end;
    return line.next;
  };

  #text(start: number, end: number): ByteString {
    return this.#stored.bytes.toString('latin1', start, end);
  }

  #updateOrder(): void {
    if (this.#lastStart !== -1) this.order.last = this.#text(this.#lastStart, this.#lastEnd);
    this.#lastStart = -1;
  }

  /** Whether a line sorts after the last. It compares four bytes at a time in place, so most lines need no string. */
  #ascends(start: number, end: number): boolean {
    const { view } = this.#stored;
    const last = this.#lastStart;
    const length = last === -1 ? 0 : Math.min(end - start, this.#lastEnd - last);
    for (let at = 0; at + 4 <= length; at += 4) {
      const word = view.getInt32(start + at);
      const lastWord = view.getInt32(last + at);
      if (word !== lastWord) return word >>> 0 > lastWord >>> 0;
    }
    this.#updateOrder();
    return this.#text(start, end) > this.order.last;
  }

  add(text: ByteString): void {
    this.#updateOrder();
    if (!this.order.admit(text)) return;
    if (text.length >= this.#changed.bytes.length) this.#changed = new LineFields(Buffer.alloc(2 * text.length));
    this.#changed.bytes.write(`${text}\n`, 'latin1');
    encodeLine(this.encoder, this.#changed, 0);
  }

  finish(): EncodedRows {
    this.#updateOrder();
    return this.encoder.finish();
  }
}

/** Collects lines in the output's format. */
class TextSink implements LineSink {
  readonly #lines: EditedChunk;

  constructor(
    { buffer, length }: Conversion,
    private readonly order: LineOrder,
  ) {
    this.#lines = new EditedChunk(buffer, length);
  }

  add(text: ByteString, old: ByteString, start: number): void {
    if (this.order.admit(text)) this.#lines.add(text, old, start);
  }

  finish(): EncodedRows {
    const { lines, size } = this.#lines.finish();
    return { buffer: lines, size };
  }
}

interface OrderedConversion extends Conversion {
  readonly table: TableName | undefined;
  /** Whether only to check the order, and write nothing. */
  readonly isTrial: boolean;
}

async function sinkFor(chunk: OrderedConversion, order: LineOrder): Promise<LineSink & { finish(): EncodedRows }> {
  if (chunk.isTrial)
    return { add: (text) => order.admit(text), finish: () => ({ buffer: new ArrayBuffer(0), size: 0 }) };
  if (!chunk.table) return new TextSink(chunk, order);
  return new RowSink(chunk, (await loadTableWriter(chunk.table)).encoder(chunk.length), order);
}

/** A chunk as the output will hold it, with the first and the last of the lines that it was made from. */
interface OrderedPart extends EncodedRows, ConversionReport {
  readonly first: ByteString | undefined;
  readonly last: ByteString;
  readonly linesSize: number;
}

/** Checks, converts and encodes a chunk in one pass. It stops at the first line that is out of order. */
export const inOrderTask: Task<OrderedConversion, OrderedPart | { isUnsorted: true }> = {
  name: 'in-order',
  async run(chunk) {
    const order = new LineOrder();
    const sink = await sinkFor(chunk, order);
    try {
      const report = convertInto(sink, chunk);
      return { ...report, ...sink.finish(), first: order.first, last: order.last, linesSize: order.size };
    } catch (error) {
      if (error instanceof OutOfOrder) return { isUnsorted: true };
      throw error;
    }
  },
};

/** Whether inputs are local files and folders, which can be read again, unlike a stream or a pipe. */
export function areRereadable(inputs: IndexInput | readonly IndexInput[]): boolean {
  return [inputs].flat().every((input) => {
    const stats = typeof input === 'string' && !isUrl(input) ? statFile(input) : undefined;
    return stats !== undefined && (stats.isFile() || stats.isDirectory());
  });
}

/**
 * Whether to write an index as it is read, in the hope that it is sorted. Several files are seldom in order one after
 * another, and a small file costs almost nothing to sort.
 */
export function isWorthTrying({ files, manifests }: IndexReader): boolean {
  // A collection is read as a stream, which could not be read again for sorting.
  if (files.length !== 1 || manifests.length > 0) return false;
  return files[0].source.size > CHUNK_SIZE || files[0].head.kind === 'summary';
}

interface MergeWork {
  readonly settings: Omit<Conversion, keyof MovableChunk>;
  readonly pool: Pool;
  readonly tally: Tally;
}

async function* partsInOrder(
  reader: IndexReader,
  output: Output,
  work: MergeWork,
  isTrial: boolean,
): AsyncGenerator<EncodedRows> {
  const { settings, pool, tally } = work;
  const parts = pool.map(toMovable(reader.chunks()), (chunk) =>
    pool.run(inOrderTask, { ...chunk, ...settings, table: output.table, isTrial }),
  );
  let last = '';
  for await (const part of parts) {
    if ('isUnsorted' in part || (part.first !== undefined && part.first <= last)) throw new OutOfOrder();
    if (part.first !== undefined) last = part.last;
    tally.add(part, part.linesSize, output.lineFormat);
    yield part;
  }
}

async function* bytesOfParts(parts: AsyncIterable<EncodedRows>): AsyncGenerator<Uint8Array> {
  for await (const part of parts) yield bytesOfRows(part);
}

/** Says whether `work` got to its end without meeting a line that is out of order. */
async function staysInOrder(work: Promise<void>): Promise<boolean> {
  try {
    await work;
    return true;
  } catch (error) {
    if (error instanceof OutOfOrder) return false;
    throw error;
  }
}

/** Stages an index without sorting it. Returns false, with nothing staged, if it turns out to need sorting. */
export async function stageInOrder(
  publication: Publication,
  reader: IndexReader,
  output: Output,
  work: MergeWork,
): Promise<boolean> {
  // Only output to a single file can be discarded midway. For any other, the order is checked before writing.
  const needsTrial = output.folder === undefined || output.needsOrder;
  if (needsTrial) {
    const isSorted = await staysInOrder(finished(Readable.from(partsInOrder(reader, output, work, true)).resume()));
    work.tally.restart(reader);
    if (!isSorted) return false;
  }
  const parts = partsInOrder(reader, output, work, false);
  const staging = output.table ? output.stageRows(publication, parts) : output.stage(publication, bytesOfParts(parts));
  if (await staysInOrder(staging)) return true;
  if (needsTrial)
    throw new SurtkitError('changed', 'the file changed while it was in use', { file: reader.files[0].source.name });
  await publication.discard();
  work.tally.restart(reader);
  return false;
}
