import { SurtkitError } from '../../core/errors.js';
import type { RemoteOptions } from '../../source/http.js';
import { openSource } from '../../node/locations.js';
import type { ByteSource } from '../../core/byte-source.js';
import { storedEntry, type ZipEntry } from '../../source/zip.js';

/** Where an archive's bytes are, as plain data. */
export interface ArchivePlace {
  readonly location: string;
  /** The archive within the package at `location`. */
  readonly entry?: ZipEntry;
  /** What the file was when it was first opened. */
  readonly known?: { readonly size: number; readonly version: string | undefined };
}

/** Opens an archive as it is stored, and fails if it differs from `known` by more than appended bytes. */
export async function openArchive(
  { location, entry, known }: ArchivePlace,
  options: RemoteOptions,
): Promise<ByteSource> {
  const file = await openSource(location, options);
  try {
    if (known && 'remote' in file) Object.assign(file, known);
    else if (known && known.version !== file.version) {
      // A crawler may be appending to it. What it had written stays as it was.
      const hasGrown = file.size > known.size && file.version?.split(' ')[0] === known.version?.split(' ')[0];
      if (!hasGrown) throw new SurtkitError('changed', 'the file changed while it was in use', { file: file.name });
      Object.assign(file, { size: known.size });
    }
    const source: ByteSource = file;
    return entry ? { ...(await storedEntry(file, entry)), close: () => source.close?.() } : file;
  } catch (error) {
    if ('close' in file) file.close();
    throw error;
  }
}
