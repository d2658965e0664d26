// Turns captures into a stream of CDXJ, so that they are accepted wherever an index is read.
import { Readable } from 'node:stream';
import { isCapture, outsidePackage } from '../cdx/capture.js';
import { formatCdxj } from '../cdx/cdxj.js';
import { SurtkitError } from '../core/errors.js';
import { checkArgument } from '../core/options.js';
import type { IndexLocation } from '../lookup/index-files.js';
import { CAPTURES, type Captures } from '../lookup/memory-index.js';
import { INDEX_LOCATION, isPlace } from '../lookup/option-tables.js';

/** An index in any format, sorted or not: what `openIndex` takes, captures included, or a stream. */
export type IndexInput = IndexLocation | AsyncIterable<Uint8Array> | Captures;

export type StoredInput = IndexLocation | AsyncIterable<Uint8Array>;

const PIECE_LENGTH = 256 << 10;

/** Yields captures as CDXJ and bytes unchanged. Which of the two an iterable holds shows only in its items. */
async function* bytesOf(items: Captures | AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let text = '';
  let hasCaptures = false;
  let hasBytes = false;
  for await (const item of items) {
    if (item instanceof Uint8Array && !hasCaptures) {
      hasBytes = true;
      yield item;
      continue;
    }
    if (hasBytes || !isCapture(item))
      throw new SurtkitError('bad-option', 'an iterable must give either captures or bytes');
    hasCaptures = true;
    text += `${formatCdxj(outsidePackage(item))}\n`;
    if (text.length < PIECE_LENGTH) continue;
    yield Buffer.from(text);
    text = '';
  }
  if (text !== '') yield Buffer.from(text);
  // An empty stream would be refused as a failed one, so an empty list of captures becomes a blank line.
  if (!hasCaptures && !hasBytes && !(items instanceof ReadableStream)) yield Buffer.from('\n');
}

function toStored(input: IndexInput): StoredInput {
  const isByteStream = input instanceof Readable && !input.readableObjectMode;
  if (isByteStream || isPlace(input)) return input as StoredInput;
  if (!CAPTURES.accepts(input)) checkArgument('an index', input, INDEX_LOCATION);
  return bytesOf(input as Captures);
}

/** The inputs as a list of places and streams of bytes. An array of captures is one input. */
export function toStoredInputs(inputs: IndexInput | readonly IndexInput[]): StoredInput[] {
  const isList = Array.isArray(inputs) && !isCapture(inputs[0]);
  return isList ? (inputs as IndexInput[]).map(toStored) : [toStored(inputs as IndexInput)];
}
