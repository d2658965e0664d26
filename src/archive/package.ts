import type { ByteSource } from '../core/byte-source.js';
import { SurtkitError } from '../core/errors.js';
import { isHidden, isZip, listZip, type ZipEntry } from '../source/zip.js';
import { ARCHIVE_NAME } from './signatures.js';

export const NO_ARCHIVE_IN_ZIP = 'the ZIP file holds no WARC or ARC';

/** The archives in a WACZ or any other ZIP, or `undefined` if the source is no ZIP. */
export async function archivesInPackage(source: ByteSource): Promise<ZipEntry[] | undefined> {
  // A ZIP in a stream is refused later, since its directory comes last.
  if (source.earliest !== undefined || !isZip(await source.read(0, 4))) return undefined;
  const entries = await listZip(source, (path) => ARCHIVE_NAME.test(path) && !isHidden(path));
  if (entries.length === 0) throw new SurtkitError('unsupported', NO_ARCHIVE_IN_ZIP, { file: source.name });
  return entries;
}
