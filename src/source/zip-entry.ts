import { inflate } from '../compression/deflate.js';
import { readInPieces, type ByteSource } from '../core/byte-source.js';
import { asPieces, type Pieces } from '../core/bytes.js';
import { SurtkitError, type Damage } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import { StreamSource } from '../core/stream-source.js';
import { entryName } from './entry-name.js';
import { storedEntry, type ZipEntry } from './zip.js';

/** The content of a ZIP entry. `damage` lists faults at the ZIP level, and is complete only after the last read. */
export interface EntrySource extends ByteSource {
  readonly damage?: readonly Damage[];
}

const PIECE = 16 << 10;

/** Inflates the stored bytes of an entry. Corrupt data ends it early, and is added to `damage`. */
async function* inflateEntry(stored: ByteSource, entry: ZipEntry, runtime: Runtime, damage: Damage[]): Pieces {
  const file = stored.name;
  let size = 0;
  let checksum = 0;
  try {
    for await (const inflated of inflate(readInPieces(stored, PIECE), 'raw', runtime, file)) {
      // Corrupt data can inflate to any length.
      const piece = inflated.subarray(0, entry.size - size);
      size += piece.length;
      checksum = runtime.crc32(piece, checksum);
      yield piece;
      if (size === entry.size) break;
    }
  } catch (error) {
    if (!(error instanceof SurtkitError) || error.code !== 'damaged') throw error;
  }
  if (size < entry.size) {
    damage.push({ file, offset: size, length: entry.size - size, cause: 'corrupt deflate data in the ZIP entry' });
  } else if (checksum !== entry.checksum) {
    damage.push({ file, offset: 0, length: size, cause: 'the ZIP entry fails its checksum; any record may be broken' });
  }
}

/** Opens an entry: in place if uncompressed, and else as a stream. A misplaced entry is empty, and reports damage. */
export async function openEntry(zip: ByteSource, entry: ZipEntry, runtime: Runtime): Promise<EntrySource> {
  const file = entryName(zip.name, entry.path);
  const damage: Damage[] = [];
  let pieces: Pieces;
  try {
    const stored = await storedEntry(zip, entry);
    if (!entry.isDeflated) return stored;
    pieces = inflateEntry(stored, entry, runtime, damage);
  } catch (error) {
    if (!(error instanceof SurtkitError) || error.code !== 'damaged') throw error;
    damage.push({ file, offset: 0, length: entry.size, cause: error.reason });
    pieces = asPieces();
  }
  return Object.assign(new StreamSource(pieces, file), { damage });
}
