import { fieldText, getField, outsidePackage, type Capture } from '../cdx/capture.js';
import { checkCapture } from '../cdx/check-capture.js';
import { escapeStrayBytes, isOrdinaryCdxj, REPEATED_NAME, STRAY_BYTES } from '../cdx/exactness.js';
import { LF, unpackaged, type IndexLine } from '../cdx/line.js';
import { decodeUtf8, encodeUtf8, type ByteString } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';
import { checkArgument, checkOptions } from '../core/options.js';
import { fieldName } from '../lookup/filters.js';
import { CAPTURES } from '../lookup/memory-index.js';
import { captureOf } from '../lookup/results.js';
import type { Destination } from '../node/output/destination.js';
import { writeTo } from '../node/output/publication.js';
import { STREAM_NAME } from '../node/output/stream.js';
import { printableOn } from '../node/output/terminal.js';
import { escapeBlanks } from '../url/percent.js';
import { impliedFormat, Output, type OutputOptions } from './index-output.js';
import { decodeLine, LineFormat, toChunk } from './lines.js';
import { DESTINATION, OUTPUT_OPTIONS } from './option-tables.js';

const CHUNK_LENGTH = 256 << 10;

type Many<Item> = AsyncIterable<Item> | Iterable<Item>;

function openUnsorted(destination: Destination, options: OutputOptions): Output {
  const output = new Output(destination, options);
  if (output.needsOrder)
    throw new SurtkitError('bad-option', 'a ZipNum must be sorted; write CDXJ, and convert that with `surtkit merge`');
  return output;
}

/** Joins lines into chunks. An empty batch flushes the chunk, so that the reader of a pipe is not kept waiting. */
async function* toChunks<Item>(
  batches: Many<readonly Item[]>,
  textOf: (item: Item) => ByteString,
): AsyncGenerator<Buffer> {
  // One buffer is reused for all chunks, since page faults on new memory cost more than filling it.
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

/** Reports a loss by the line's key and timestamp, since a lookup's results do not carry their file offsets. */
function reportLoss({ onDamage }: OutputOptions, file: string, line: ByteString, cause: string): void {
  const position = decodeUtf8(escapeStrayBytes(line.split(' ', 2).join(' ')));
  onDamage?.({ file, offset: 0, length: line.length, cause: `${position}: ${cause}` });
}

/** The chosen fields of a line, with what decoding changed in them. */
function select(stored: IndexLine, fields: readonly string[]): { capture: Capture; loss?: string } {
  const { line, loss } = decodeLine(stored);
  const capture = captureOf(line, fields);
  if (loss === undefined) return { capture };
  const isAffected = (name: string): boolean =>
    loss === STRAY_BYTES
      ? fieldText(capture, name) !== fieldText(stored.capture, name)
      : typeof getField(capture, name) !== 'string' || loss === REPEATED_NAME;
  return { capture, loss: fields.some(isAffected) ? loss : undefined };
}

/** Writes lines as they are stored, or their chosen fields as columns, unless a format is given or implied. */
export function writeIndexLines(
  batches: Many<readonly IndexLine[]>,
  destination: Destination,
  options: OutputOptions & { readonly fields?: readonly string[] },
): Promise<void> {
  const fields = options.fields?.map(fieldName);
  const report = (line: IndexLine, cause: string | undefined): void => {
    if (cause !== undefined) reportLoss(options, line.origin.name, line.text, cause);
  };
  if (impliedFormat(destination, options) === undefined) {
    const columnsOf = (line: IndexLine): ByteString => {
      const { capture, loss } = isOrdinaryCdxj(line.text) ? { capture: line.capture } : select(line, fields!);
      report(line, loss);
      return encodeUtf8(fields!.map((name) => escapeBlanks(fieldText(capture, name) || '-')).join(' '));
    };
    const chunks = toChunks(batches, fields ? columnsOf : (line) => line.text);
    return writeTo(destination, printableOn(destination, chunks), options);
  }
  const output = openUnsorted(destination, options);
  const { lineFormat } = output;
  const checkedFormat = lineFormat.table === 'csv' ? new LineFormat(undefined, 'csv-fields') : lineFormat;
  const textOf = (stored: IndexLine): ByteString => {
    const line = unpackaged(stored);
    if (!fields) return lineFormat.convert(line, (cause) => report(line, cause));
    const { capture, loss = checkedFormat.lossOf(capture) } = select(line, fields);
    report(line, loss);
    return encodeUtf8(lineFormat.ofCapture(capture));
  };
  return output.write(toChunks(batches, textOf), fields);
}

/** Throws if a capture's key or timestamp would make a line that cannot be read back. */
function checkPosition({ urlkey, timestamp }: Capture): void {
  if (!/^[^\0- ]+$/.test(urlkey) || !urlkey.isWellFormed())
    throw new SurtkitError(
      'bad-option',
      `a capture's urlkey must be text without blanks, not ${JSON.stringify(urlkey)}`,
    );
  if (!/^\d{4,}$/.test(timestamp))
    throw new SurtkitError(
      'bad-option',
      `a capture's timestamp must be 4 or more digits, not ${JSON.stringify(timestamp)}`,
    );
}

/** Describes any sign that a capture lost data when its line was decoded. */
function lossInDecoding({ urlkey, url, extra = {} }: Capture): string | undefined {
  if (urlkey.includes('\ufffd') || url.includes('\ufffd')) return 'U+FFFD was written for bytes that are not UTF-8';
  const isInexact = (value: unknown): boolean => typeof value === 'number' && !(Math.abs(value) < 2 ** 53);
  const name = Object.keys(extra).find((name) => isInexact(extra[name]));
  return name === undefined ? undefined : `the number in ${name} is too large to be exact`;
}

/**
 * Writes captures, in the order given, in any format but ZipNum. `onDamage` is told of each that the format changes.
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
  checkArgument('the captures', captures, CAPTURES);
  checkArgument('the destination', destination, DESTINATION);
  checkOptions(options, OUTPUT_OPTIONS);
  const output = openUnsorted(destination, options);
  async function* batches(): AsyncGenerator<Capture[]> {
    const batch: Capture[] = [];
    for await (const capture of captures) {
      checkCapture(capture);
      batch.push(outsidePackage(capture));
      if (batch.length === 1000) yield batch.splice(0);
    }
    yield batch;
  }
  const file = typeof destination === 'string' ? destination : STREAM_NAME;
  const textOf = (capture: Capture): ByteString => {
    checkPosition(capture);
    const text = encodeUtf8(output.lineFormat.ofCapture(capture));
    const loss = options.onDamage && (lossInDecoding(capture) ?? output.lineFormat.lossOf(capture));
    if (loss !== undefined) reportLoss(options, file, text, loss);
    return text;
  };
  await output.write(toChunks(batches(), textOf));
}
