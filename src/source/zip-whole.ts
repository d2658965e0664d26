import { readInPieces, type ByteSource } from '../core/byte-source.js';
import { collectBytes, concatBytes } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import { MAX_INFLATED, type Runtime } from '../core/runtime.js';
import type { ZipEntry } from './zip.js';

const GZIP_HEADER = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

/**
 * Inflates a whole entry into memory. It wraps the data as a gzip member, so that the platform both inflates it and
 * verifies its checksum and size.
 */
export async function inflateWhole(stored: ByteSource, entry: ZipEntry, runtime: Runtime): Promise<Uint8Array> {
  const place = { file: stored.name };
  if (entry.size > MAX_INFLATED) {
    throw new SurtkitError('too-large', 'it inflates to more than the limit of 256 MiB; unpack it first', place);
  }
  const data = await collectBytes(readInPieces(stored, 8 << 20), MAX_INFLATED, stored.name);
  const trailer = new DataView(new ArrayBuffer(8));
  trailer.setUint32(0, entry.checksum, true);
  trailer.setUint32(4, entry.size, true);
  try {
    return await runtime.gunzip(concatBytes([new Uint8Array(GZIP_HEADER), data, new Uint8Array(trailer.buffer)]));
  } catch {
    throw new SurtkitError('damaged', 'the ZIP entry is corrupt, or fails its checksum', { ...place, offset: 0 });
  }
}
