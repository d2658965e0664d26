import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { mapInOrder } from '../../core/in-order.js';
import type { Chunks } from './stream.js';

export const compress = promisify(gzip);
export const COMPRESSED_AT_ONCE = 8;

/** Gzips each chunk as its own member. Empty input gives one empty member, since a 0-byte file is not valid gzip. */
export async function* gzipChunks(chunks: Chunks): AsyncGenerator<Uint8Array> {
  let isEmpty = true;
  for await (const member of mapInOrder(chunks, COMPRESSED_AT_ONCE, (chunk) => compress(Buffer.from(chunk)))) {
    isEmpty = false;
    yield member;
  }
  if (isEmpty) yield await compress('');
}
