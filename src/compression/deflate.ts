import { copyBytes, type Pieces } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import type { DeflateFormat, Runtime } from '../core/runtime.js';

const OUTPUT_SIZE = 64 << 10;

/** Inflates one stream of deflate data. One that is cut short just ends, and bytes after its end are ignored. */
export async function* inflate(
  pieces: Pieces,
  format: DeflateFormat,
  runtime: Runtime,
  file: string,
): AsyncGenerator<Uint8Array, void> {
  await runtime.loadDecoders();
  const inflater = runtime.createInflater(format);
  const output = runtime.allocate(OUTPUT_SIZE);
  for await (const piece of pieces) {
    let at = 0;
    do {
      inflater.step(piece, at, piece.length - at, output, OUTPUT_SIZE);
      if (inflater.error) throw new SurtkitError('damaged', `corrupt deflate data (${inflater.error})`, { file });
      at += inflater.read;
      if (inflater.written > 0) yield copyBytes(output.subarray(0, inflater.written));
    } while (inflater.written === OUTPUT_SIZE);
  }
}
