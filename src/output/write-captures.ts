import { fieldText, type Capture } from '../cdx/capture.js';
import { LF, type IndexLine } from '../cdx/line.js';
import { SurtkitError } from '../errors.js';
import { fieldName } from '../lookup/filters.js';
import { captureOf } from '../lookup/results.js';
import { encodeUtf8, type ByteString } from '../url/byte-string.js';
import { escapeBlanks } from '../url/percent.js';
import type { Destination } from './destination.js';
import { writeTo } from './publication.js';
import { impliedFormat, Output, type OutputOptions } from './formats.js';
import { toChunk } from './lines.js';

const CHUNK_LENGTH = 256 << 10;

type Many<Item> = AsyncIterable<Item> | Iterable<Item>;

function openUnsorted(destination: Destination, options: OutputOptions): Output {
  const output = new Output(destination, options);
  if (output.needsOrder)
    throw new SurtkitError('bad-option', 'a ZipNum must be sorted; write CDXJ, and convert that with `surtkit merge`');
  return output;
}

/** An empty batch says that no more is at hand, so that a reader of a pipe is not kept waiting. */
async function* toChunks<Item>(
  batches: Many<readonly Item[]>,
  textOf: (item: Item) => ByteString,
): AsyncGenerator<Buffer> {
  // One buffer serves for all, since the first touch of new memory costs more than filling it.
  const buffer = Buffer.allocUnsafeSlow(CHUNK_LENGTH);
  let length = 0;
  for await (const batch of batches) {
    const text = batch.length > 0 ? batch.map(textOf).join('\n') : undefined;
    if (length > 0 && (text === undefined || length + text.length >= buffer.length)) {
      yield buffer.subarray(0, length);
      length = 0;
    }
    if (text === undefined) continue;
    if (text.length >= buffer.length) yield toChunk([text]);
    else {
      length += buffer.write(text, length, 'latin1');
      buffer[length++] = LF;
    }
  }
  if (length > 0) yield buffer.subarray(0, length);
}

/** Writes lines as they are stored, or their chosen fields as columns, unless a format is given or implied. */
export function writeIndexLines(
  batches: Many<readonly IndexLine[]>,
  destination: Destination,
  options: OutputOptions & { readonly fields?: readonly string[] },
): Promise<void> {
  const fields = options.fields?.map(fieldName);
  if (impliedFormat(destination, options) === undefined) {
    const columnsOf = ({ capture }: IndexLine): ByteString =>
      encodeUtf8(fields!.map((name) => escapeBlanks(fieldText(capture, name) || '-')).join(' '));
    return writeTo(destination, toChunks(batches, fields ? columnsOf : (line) => line.text), options);
  }
  const output = openUnsorted(destination, options);
  const { lineFormat } = output;
  return output.write(
    toChunks(batches, (line) =>
      fields ? encodeUtf8(lineFormat.ofCapture(captureOf(line, fields))) : lineFormat.ofLine(line),
    ),
    fields,
  );
}

/**
 * Writes captures, in the order given, in any format but ZipNum.
 *
 * @example
 * ```ts
 * await writeCaptures(index.lookup('*.example.com'), 'captures.parquet');
 * ```
 */
export async function writeCaptures(
  captures: AsyncIterable<Capture> | Iterable<Capture>,
  destination: Destination,
  options: OutputOptions = {},
): Promise<void> {
  const output = openUnsorted(destination, options);
  async function* batches(): AsyncGenerator<Capture[]> {
    const batch: Capture[] = [];
    for await (const capture of captures) if (batch.push(capture) === 1000) yield batch.splice(0);
    yield batch;
  }
  await output.write(toChunks(batches(), (capture) => encodeUtf8(output.lineFormat.ofCapture(capture))));
}
