import type { Reader } from '@zip.js/zip.js';
import { sliceSource, type ByteSource } from '../core/byte-source.js';
import { SurtkitError } from '../core/errors.js';

/** A file in a ZIP, as plain data. */
export interface ZipEntry {
  readonly path: string;
  /** Of its local header. */
  readonly offset: number;
  readonly storedSize: number;
  readonly isDeflated: boolean;
  /** Of the inflated bytes. */
  readonly size: number;
  readonly checksum: number | undefined;
}

const LOCAL_HEADER = 30;
const [STORED, DEFLATED] = [0, 8];

export const isZip = (start: Uint8Array): boolean =>
  start[0] === 0x50 && start[1] === 0x4b && start[2] < 6 && start[3] === start[2] + 1;

/** How an entry of a package is named, in messages and in the `filename` field. */
export const entryName = (packageName: string, path: string): string => `${packageName}#${path}`;

/** The files of a ZIP that `isWanted` picks, by path. Only its directory is read. */
export async function listZip(source: ByteSource, isWanted: (path: string) => boolean): Promise<ZipEntry[]> {
  const { ZipReader } = await import('@zip.js/zip.js/lib/zip-core-reader.js');
  const reader = {
    size: source.size,
    readUint8Array: async (offset: number, length: number) => new Uint8Array(await source.read(offset, length)),
  } as Reader<unknown>;
  const entries = await new ZipReader(reader).getEntries().catch((error: Error) => {
    throw error instanceof SurtkitError
      ? error
      : new SurtkitError(
          'unreadable',
          `not a readable ZIP file (${error.message}); fetch it again, or repair it with \`zip -FF\``,
          { file: source.name },
        );
  });
  return entries
    .filter(({ directory, filename }) => !directory && isWanted(filename))
    .map(
      ({ filename, offset, compressedSize, uncompressedSize: size, crc32: checksum, compressionMethod, encrypted }) => {
        if (encrypted || (compressionMethod !== STORED && compressionMethod !== DEFLATED)) {
          throw new SurtkitError('unsupported', 'the entry is encrypted or unusually compressed; unpack it first', {
            file: entryName(source.name, filename),
          });
        }
        return {
          path: filename,
          offset,
          storedSize: compressedSize,
          isDeflated: compressionMethod === DEFLATED,
          size,
          checksum,
        };
      },
    )
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** The bytes of an entry as they are stored, in place. */
export async function storedEntry(source: ByteSource, { path, offset, storedSize }: ZipEntry): Promise<ByteSource> {
  const header = await source.read(offset, LOCAL_HEADER);
  const name = entryName(source.name, path);
  if (header.length < LOCAL_HEADER || !isZip(header))
    throw new SurtkitError('damaged', 'the ZIP entry is not where it should be; try `zip -FF`', { file: name });
  const nameAndExtra = header[26] + header[28] + ((header[27] + header[29]) << 8);
  return sliceSource(source, offset + LOCAL_HEADER + nameAndExtra, storedSize, name);
}
