import { fieldText, type Capture } from '../cdx/capture.js';
import type { IndexLine } from '../cdx/line.js';
import { SurtkitError } from '../errors.js';
import { fieldName } from '../lookup/filters.js';
import { captureOf } from '../lookup/results.js';
import { encodeUtf8, type ByteString } from '../url/byte-string.js';
import { escapeBlanks } from '../url/percent.js';
import { writeTo, type Destination } from './destination.js';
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
  let texts: ByteString[] = [];
  let length = 0;
  for await (const batch of batches) {
    for (const item of batch) length += texts[texts.push(textOf(item)) - 1].length + 1;
    if (length === 0 || (length < CHUNK_LENGTH && batch.length > 0)) continue;
    yield toChunk(texts);
    [texts, length] = [[], 0];
  }
  if (length > 0) yield toChunk(texts);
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
    return writeTo(destination, toChunks(batches, fields ? columnsOf : (line) => line.text));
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
