import { sliceSource, type ByteSource } from '../../core/byte-source.js';
import { SurtkitError } from '../../core/errors.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import type { FileSource } from '../../node/file.js';
import { openSource } from '../../node/locations.js';
import { nodeRuntime } from '../../node/runtime.js';
import type { HttpSource } from '../../source/http.js';
import { openEntry, type EntrySource } from '../../source/zip-entry.js';
import type { ZipEntry } from '../../source/zip.js';

/** A file's size and version when it was first opened. */
export interface FileState {
  readonly size: number;
  readonly version: string | undefined;
  /** Only a local file has an inode. */
  readonly inode?: number;
}

/** Where an archive's bytes are, as plain data that can cross to a worker. */
export interface ArchiveLocation {
  readonly location: string;
  readonly state: FileState;
  /** The archive within the package at `location`. */
  readonly entry?: ZipEntry;
}

export function stateOf(file: FileSource | HttpSource): FileState {
  return { size: file.size, version: file.version, inode: file.remote ? undefined : file.inode };
}

/** Reopens a file at its recorded size. Throws if it has changed in any way but by being appended to. */
async function reopenFile({ location, state }: ArchiveLocation, options: RemoteOptions): Promise<ByteSource> {
  const file = await openSource(location, options);
  if (file.remote) {
    // A remote source checks each response against this size and version.
    file.size = state.size;
    file.version = state.version;
    return file;
  }
  if (file.version === state.version) return file;
  // A crawler may be appending to the file, which leaves the earlier bytes unchanged.
  if (file.size > state.size && file.inode === state.inode)
    return { ...sliceSource(file, 0, state.size), close: () => file.close() };
  file.close();
  throw new SurtkitError('changed', 'the file changed while it was in use', { file: file.name });
}

export async function reopenArchive(archive: ArchiveLocation, options: RemoteOptions): Promise<EntrySource> {
  const file = await reopenFile(archive, options);
  if (!archive.entry) return file;
  try {
    return Object.assign(await openEntry(file, archive.entry, nodeRuntime), { close: () => file.close?.() });
  } catch (error) {
    await file.close?.();
    throw error;
  }
}
