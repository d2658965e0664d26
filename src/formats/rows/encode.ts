import { tryParseCdxj } from '../../cdx/cdxj.js';
import { LF } from '../../cdx/line.js';
import { asBuffer } from '../../node/file.js';
import type { Chunks } from '../../node/output/stream.js';
import type { Pool } from '../../node/threads/pool.js';
import type { Task } from '../../node/threads/task.js';
import { ByteSink } from './byte-sink.js';
import { LineFields } from './line-fields.js';
import type { EncodedRows, RowEncoder, TableWriter } from './table.js';

const WRITERS = {
  json: async () => (await import('../json-writer.js')).JSON_WRITER,
  csv: async () => (await import('../csv-writer.js')).CSV_WRITER,
  parquet: async () => (await import('../parquet/writer.js')).PARQUET_WRITER,
};

/** A format that is encoded from CDXJ lines. */
export type TableName = keyof typeof WRITERS;

export const loadTableWriter = (table: TableName): Promise<TableWriter> => WRITERS[table]();

/** A thread is given at most about this many bytes of lines at a time. */
const PART_SIZE = 1 << 20;

/** Adds the line at `start`, by the shortcut if it can. Returns where the next line starts. */
export function encodeLine(encoder: RowEncoder, line: LineFields, start: number): number {
  if (line.read(start) && encoder.addLine(line)) return line.next;
  return encodeCapture(encoder, line.bytes, start);
}

function encodeCapture(encoder: RowEncoder, bytes: Buffer, start: number): number {
  const next = bytes.indexOf(LF, start) + 1 || bytes.length;
  const capture = tryParseCdxj(bytes.toString('utf8', start, next - 1));
  if (capture) encoder.addCapture(capture);
  return next;
}

/** How many more bytes this thread encodes before it uses the shortcut, which is slower until V8 has optimized it. */
let untilShortcut = 1 << 20;

interface Encoding {
  readonly table: TableName;
  readonly fields: readonly string[] | undefined;
  /** Whole CDXJ lines, whose losses have been reported. */
  readonly buffer: ArrayBuffer;
  readonly size: number;
}

export const encodeTask: Task<Encoding, EncodedRows> = {
  name: 'encode',
  async run({ table, fields, buffer, size }) {
    const encoder = (await loadTableWriter(table)).encoder(size, fields);
    const line = new LineFields(Buffer.from(buffer, 0, size));
    untilShortcut -= size;
    let start = 0;
    while (start < size) {
      start = untilShortcut < 0 ? encodeLine(encoder, line, start) : encodeCapture(encoder, line.bytes, start);
    }
    return encoder.finish();
  },
};

/**
 * Copies lines into parts for the threads. With `groupSize`, parts end at the same lines however the chunks are cut.
 * Without it, each chunk is passed on at once.
 */
async function* partsOf(chunks: Chunks, groupSize: number | undefined): AsyncGenerator<ByteSink> {
  const size = groupSize ?? PART_SIZE;
  let part: ByteSink | undefined;
  for await (const chunk of chunks) {
    for (let rest = asBuffer(chunk); rest.length > 0;) {
      const length = rest.indexOf(LF, size - (part?.size ?? 0) - 1) + 1 || rest.length;
      part ??= new ByteSink(Math.max(length, (groupSize ?? 0) + (groupSize ?? 0) / 64));
      part.append(rest.subarray(0, length));
      rest = rest.subarray(length);
      if (groupSize !== undefined && part.size < groupSize) continue;
      yield part;
      part = undefined;
    }
  }
  if (part) yield part;
}

/** Encodes CDXJ lines as rows, on the threads of `pool`, or else on this one as they come. */
export async function* encodeRows(
  lines: Chunks,
  table: TableName,
  fields: readonly string[] | undefined,
  pool: Pool | undefined,
): AsyncGenerator<EncodedRows> {
  const parts = partsOf(lines, (await loadTableWriter(table)).groupSize);
  const encodingOf = ({ bytes, size }: ByteSink): Encoding => ({ table, fields, buffer: bytes.buffer, size });
  if (pool) yield* pool.map(parts, (part) => pool.run(encodeTask, encodingOf(part), true));
  else for await (const part of parts) yield await encodeTask.run(encodingOf(part));
}
