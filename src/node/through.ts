import { pipeline, Readable, type Duplex } from 'node:stream';

/** Passes pieces through a stream. A failure on either side is thrown to whoever reads the result. */
export const through = <Output = Buffer>(
  pieces: AsyncIterable<Uint8Array | string>,
  transform: Duplex,
): AsyncIterable<Output> => pipeline(Readable.from(pieces, { objectMode: false }), transform, () => undefined);
