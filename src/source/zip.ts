import { sliceSource, type ByteSource } from '../core/byte-source.js';
import { SurtkitError } from '../core/errors.js';
import { entryName } from './entry-name.js';
import { readDirectory, type DirectoryEntry } from './zip-directory.js';

/** A file in a ZIP, as plain data. */
export interface ZipEntry {
  /** The file's path. For a file in a nested WACZ it is `inner.wacz#path`. */
  readonly path: string;
  /** Where its local header starts, in the outermost ZIP. */
  readonly offset: number;
  readonly storedSize: number;
  readonly isDeflated: boolean;
  /** The size and the CRC-32 are those of the inflated bytes. */
  readonly size: number;
  readonly checksum: number;
}

const LOCAL_HEADER = 30;
const STORED = 0;
const DEFLATED = 8;
/** The greatest depth to which WACZ files may be nested in a ZIP. */
const MAX_NESTING = 3;

export const isZip = (start: Uint8Array): boolean =>
  start[0] === 0x50 && start[1] === 0x4b && start[2] < 6 && start[3] === start[2] + 1;

export { entryName };

/** Whether a path has a part that starts with a dot, as the files that macOS adds to a ZIP do. */
export const isHidden = (path: string): boolean => /(?:^|[/#])\./.test(path);

const isInnerPackage = (path: string): boolean => /\.wacz$/i.test(path) && !isHidden(path);

/** The path of the inner WACZ that holds an entry, or `undefined` for an entry of the outermost ZIP. */
export const innerPackageOf = (path: string): string | undefined => /^(.*\.wacz)#/is.exec(path)?.[1];

export function toZipEntry({ method, isEncrypted, ...entry }: DirectoryEntry, zipName: string): ZipEntry {
  if (isEncrypted || (method !== STORED && method !== DEFLATED)) {
    throw new SurtkitError('unsupported', 'the entry is encrypted or unusually compressed; unpack it first', {
      file: entryName(zipName, entry.path),
    });
  }
  return { ...entry, isDeflated: method === DEFLATED };
}

/** Where the bytes of an entry start, after its local header. */
export async function dataOffsetOf(source: ByteSource, { path, offset }: ZipEntry): Promise<number> {
  const header = await source.read(offset, LOCAL_HEADER);
  if (header.length < LOCAL_HEADER || !isZip(header)) {
    throw new SurtkitError('damaged', 'the ZIP entry is not where it should be; try `zip -FF`', {
      file: entryName(source.name, path),
    });
  }
  const nameAndExtraLength = header[26] + header[28] + ((header[27] + header[29]) << 8);
  return offset + LOCAL_HEADER + nameAndExtraLength;
}

type PathTest = (path: string) => boolean;

/** Which files are listed, and which inner packages are looked into. Both tests get paths from the outermost ZIP. */
interface Search {
  readonly isWanted: PathTest;
  readonly isEntered: PathTest;
}

/** Lists the wanted files of an inner WACZ as if they were entries of the ZIP that holds it. */
async function listInner(outer: ByteSource, wacz: ZipEntry, search: Search, depth: number): Promise<ZipEntry[]> {
  const file = entryName(outer.name, wacz.path);
  if (depth > MAX_NESTING)
    throw new SurtkitError('unsupported', `packages are nested more than ${MAX_NESTING} deep; unpack it first`, {
      file,
    });
  if (wacz.isDeflated)
    throw new SurtkitError('unsupported', 'a compressed inner WACZ cannot be read in place; unpack it first', { file });
  const start = await dataOffsetOf(outer, wacz);
  const inner = sliceSource(outer, start, wacz.storedSize, file);
  const innerSearch: Search = {
    isWanted: (path) => search.isWanted(entryName(wacz.path, path)),
    isEntered: (path) => search.isEntered(entryName(wacz.path, path)),
  };
  const entries = await listLevel(inner, innerSearch, depth);
  return entries.map((entry) => ({ ...entry, path: entryName(wacz.path, entry.path), offset: start + entry.offset }));
}

async function listLevel(source: ByteSource, search: Search, depth: number): Promise<ZipEntry[]> {
  const listed: ZipEntry[][] = [];
  let innerSize = 0;
  for (const entry of await readDirectory(source)) {
    if (isInnerPackage(entry.path)) {
      if (!search.isEntered(entry.path)) continue;
      // Overlapping entries would let a small ZIP produce an unbounded listing.
      innerSize += entry.storedSize;
      if (innerSize > source.size)
        throw new SurtkitError('damaged', 'its inner packages overlap', { file: source.name });
      listed.push(await listInner(source, toZipEntry(entry, source.name), search, depth + 1));
    } else if (search.isWanted(entry.path)) {
      listed.push([toZipEntry(entry, source.name)]);
    }
  }
  return listed.flat();
}

/**
 * The files of a ZIP that `isWanted` picks, in the order of their paths. Those of a WACZ within it are listed too, with
 * paths such as `inner.wacz#archive/data.warc.gz`. Only directories are read.
 */
export async function listZip(source: ByteSource, isWanted: PathTest): Promise<ZipEntry[]> {
  const entries = await listLevel(source, { isWanted, isEntered: () => true }, 0);
  return entries.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** Finds an entry by its path. Only the directories of the packages along that path are read. */
export async function findZipEntry(source: ByteSource, wanted: string): Promise<ZipEntry | undefined> {
  const search: Search = {
    isWanted: (path) => path === wanted,
    isEntered: (path) => wanted.startsWith(entryName(path, '')),
  };
  return (await listLevel(source, search, 0)).at(0);
}

/** Returns a view of an entry's bytes as they are stored, without inflating them. */
export async function storedEntry(source: ByteSource, entry: ZipEntry): Promise<ByteSource> {
  return sliceSource(source, await dataOffsetOf(source, entry), entry.storedSize, entryName(source.name, entry.path));
}
