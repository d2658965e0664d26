import { Readable } from 'node:stream';
import { crc32 } from 'node:zlib';
import { SurtkitError, type Damage } from '../core/errors.js';
import type { ByteSource } from '../core/byte-source.js';
import { StreamSource } from '../core/stream-source.js';
import { inflateSource, type ZipEntry } from './zip.js';

/** A stream, and the damage to it that its records cannot show. That is known once it has ended. */
export type CheckedStream = ByteSource & { readonly damage?: readonly Damage[] };

/** Stands for an entry whose bytes cannot be found. */
export function lostEntry(file: string, { size }: ZipEntry, cause: string): CheckedStream {
  return Object.assign(new StreamSource(Readable.from([]), file), {
    damage: [{ file, offset: 0, length: size, cause }],
  });
}

/** An archive that a ZIP holds deflated. Corrupt data ends it early. */
export function openDeflatedEntry(stored: ByteSource, entry: ZipEntry): CheckedStream {
  const file = stored.name;
  const damage: Damage[] = [];
  async function* pieces(): AsyncGenerator<Uint8Array> {
    let [size, checksum] = [0, 0];
    try {
      for await (const inflated of inflateSource(stored, 'deflate-raw')) {
        // Corrupt data can inflate to any length.
        const piece = inflated.subarray(0, entry.size - size);
        size += piece.length;
        checksum = crc32(piece, checksum);
        yield piece;
        if (size === entry.size) break;
      }
    } catch (error) {
      if (!(error instanceof SurtkitError) || error.code !== 'damaged') throw error;
    }
    if (size < entry.size)
      damage.push({ file, offset: size, length: entry.size - size, cause: 'corrupt deflate data in the ZIP entry' });
    else if (checksum !== entry.checksum)
      damage.push({
        file,
        offset: 0,
        length: size,
        cause: 'the ZIP entry fails its checksum; any record may be broken',
      });
  }
  return Object.assign(new StreamSource(pieces(), file), { damage, close: () => stored.close?.() });
}
