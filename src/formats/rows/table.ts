import type { Capture } from '../../cdx/capture.js';
import type { RowGroupLayout } from '../parquet/row-group.js';
import type { LineFields } from './line-fields.js';

/** Some rows of a table, as the bytes that its file will hold. */
export interface EncodedRows {
  readonly buffer: ArrayBuffer;
  readonly size: number;
  /** What the footer of a Parquet file must say of these rows. */
  readonly layout?: RowGroupLayout;
}

/** Makes rows in two ways that give the same result: from the bytes of a line, and from a capture. */
export interface RowEncoder {
  /** Adds an ordinary line. Returns false, and adds nothing, if a value needs escaping or would be lost. */
  addLine(line: LineFields): boolean;
  addCapture(capture: Capture): void;
  finish(): EncodedRows;
}

/** How the rows of a table are made, on any thread, and how they are joined to a file. */
export interface TableWriter {
  /** How many bytes of lines must be encoded together, if the format gains from that. */
  readonly groupSize?: number;
  /** Makes an encoder for about `size` bytes of lines. `fields` chooses the columns of JSON and CSV. */
  encoder(size: number, fields?: readonly string[]): RowEncoder;
  /** Fields that the table has no column for are added to `dropped`. */
  join(
    parts: AsyncIterable<EncodedRows>,
    fields: readonly string[] | undefined,
    dropped: Set<string>,
  ): AsyncIterable<Uint8Array>;
}

export const bytesOfRows = ({ buffer, size }: EncodedRows): Uint8Array => new Uint8Array(buffer, 0, size);
