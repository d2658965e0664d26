import { SNIFF_SIZE, sniffFormat, type SniffedFormat } from '../cdx/sniff.js';
import { blobSource, type ByteSource } from '../core/byte-source.js';
import { SurtkitError } from '../core/errors.js';
import { cachedSource } from '../source/cache.js';
import { entryName } from '../source/entry-name.js';
import { displayName, lastSegment } from '../source/location.js';
import { innerPackageOf, isZip, listZip, type ZipEntry } from '../source/zip.js';
import { MANIFEST } from './collection/location.js';
import type { IndexContext } from './context.js';
import {
  GivenFile,
  LocatedFile,
  PackagedFile,
  type FileReference,
  type Opener,
  type ReachOptions,
} from './file-reference.js';
import { Shards } from './shards.js';

/** Where an index is. In a browser a string is a URL; in Node it can also be a path. */
export type IndexLocation = string | URL | Blob | ByteSource;

/** One file of index lines, or one ZipNum summary. */
export interface IndexFile {
  readonly place: FileReference;
  readonly source: ByteSource;
  readonly head: SniffedFormat;
  /** The outermost WACZ that holds it. */
  readonly packageFile?: FileReference;
  /** The path of the WACZ within `packageFile` that holds it, if packages are nested. */
  readonly innerPackage?: string;
  /** The bytes of `packageFile`. */
  readonly packageSource?: ByteSource;
}

const OPENED_AT_ONCE = 16;
const INDEX_NAME = /\.(?:cdx[j9]?(?:\.gz)?|wacz|idx|summary)$/i;
/** Matches the shards that surtkit writes. One may belong to a summary that is still to be published. */
const OWN_SHARD = /-\d{5,}-[0-9a-f]{12}\.cdx\.gz$/;

const isIndexName = (path: string): boolean => INDEX_NAME.test(path) && !OWN_SHARD.test(path);

/** Picks the index files from a folder listing, by name. The compressed ones may turn out to be ZipNum shards. */
export const pickIndexFiles = (paths: readonly string[]): string[] => paths.filter(isIndexName);

/** Leaves out the gzip files that are shards of one of the ZipNum summaries. */
async function withoutShards(files: IndexFile[], context: IndexContext): Promise<IndexFile[]> {
  if (!files.some(({ head }) => head.kind === 'gzip')) return files;
  const named = await mapFew(files, async ({ place, head }) =>
    head.kind === 'summary' ? (await Shards.open(place, head.metaShard, context)).names : [],
  );
  const shards = new Set(named.flat());
  // Without a .loc file, a shard is recognized by a name that starts like its summary's.
  const stems = files.flatMap(({ place, head }, i) =>
    head.kind === 'summary' && named[i].length === 0 ? [place.name.replace(/\.\w+$/, '')] : [],
  );
  return files.filter(
    ({ place, head }) =>
      head.kind !== 'gzip' || !(shards.has(place.baseName) || stems.some((stem) => place.name.startsWith(stem))),
  );
}

async function placesOf(location: IndexLocation, opener: Opener): Promise<FileReference[]> {
  if (location instanceof Blob) return [new GivenFile(blobSource(location), opener)];
  if (typeof location === 'object' && 'read' in location) return [new GivenFile(location, opener)];
  const listed = await opener.runtime.list(String(location), opener.options);
  const manifest = listed?.find((path) => lastSegment(path) === MANIFEST);
  if (manifest !== undefined) {
    // Reading a collection's segments as plain indexes would bring back the lines that were removed.
    const reason = 'is a collection within the folder that was given; name each collection by itself';
    throw new SurtkitError('unsupported', reason, { file: displayName(manifest) });
  }
  const files = listed ? pickIndexFiles(listed) : [String(location)];
  if (files.length === 0)
    throw new SurtkitError('not-found', 'the folder holds no index (.cdxj, .cdx, .idx, .summary, .wacz)', {
      file: displayName(String(location)),
    });
  return files.map((file) => new LocatedFile(file, opener));
}

function sniffed(place: FileReference, source: ByteSource, start: Uint8Array, context: IndexContext): IndexFile {
  return { place, source, head: sniffFormat(context.runtime.toText(start), source.name) };
}

const IN_INDEXES = /(?:^|\.wacz#)indexes\//i;
const IN_ARCHIVE = /(?:^|\.wacz#)archive\//i;

/** Groups entries by the inner WACZ that holds them. The outermost package's own are under `undefined`. */
function byPackage(entries: readonly ZipEntry[]): Map<string | undefined, ZipEntry[]> {
  const groups = new Map<string | undefined, ZipEntry[]>();
  for (const entry of entries) {
    const inner = innerPackageOf(entry.path);
    const group = groups.get(inner) ?? [];
    group.push(entry);
    groups.set(inner, group);
  }
  return groups;
}

const noIndexIn = (file: string): SurtkitError =>
  new SurtkitError('unsupported', 'the package has no index under indexes/; make one with `surtkit index`', { file });

/**
 * Lists the index files of a WACZ and of nested ones. One with archives but no index is an error, as captures would be
 * missed.
 */
async function filesInPackage(
  packageFile: FileReference,
  packageSource: ByteSource,
  opener: Opener,
  context: IndexContext,
): Promise<IndexFile[]> {
  const listed = await listZip(packageSource, (path) => IN_INDEXES.test(path) || IN_ARCHIVE.test(path));
  if (listed.length === 0) throw noIndexIn(packageSource.name);
  const found = await mapFew([...byPackage(listed)], async ([innerPackage, entries]) => {
    const indexes = entries.filter(({ path }) => IN_INDEXES.test(path) && isIndexName(path));
    if (indexes.length === 0)
      throw noIndexIn(innerPackage === undefined ? packageSource.name : entryName(packageSource.name, innerPackage));
    const files = await mapFew(indexes, async (entry) => {
      const place = new PackagedFile(packageSource, entries, entry, opener);
      const source = await place.open();
      const file = sniffed(place, source, await source.read(0, SNIFF_SIZE), context);
      return { ...file, packageFile, packageSource, innerPackage };
    });
    return withoutShards(files, context);
  });
  return found.flat();
}

async function filesAt(place: FileReference, opener: Opener, context: IndexContext): Promise<IndexFile[]> {
  const opened = await place.open();
  const source = opened.remote ? cachedSource(opened, context.pages) : opened;
  const start = await source.read(0, SNIFF_SIZE);
  return isZip(start) ? filesInPackage(place, source, opener, context) : [sniffed(place, source, start, context)];
}

/** Maps items with limited concurrency. After a failure it waits for the running ones to settle, and then throws. */
export async function mapFew<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (let start = 0; start < items.length; start += OPENED_AT_ONCE) {
    const started = items.slice(start, start + OPENED_AT_ONCE).map(work);
    await Promise.allSettled(started);
    results.push(...(await Promise.all(started)));
  }
  return results;
}

/** Throws if `shardsAt` was given but none of the files is a ZipNum summary. */
export function refuseIdleShardsAt(files: readonly IndexFile[], { shardsAt }: ReachOptions): void {
  // An empty file may be the summary of an empty ZipNum, and is not among the files.
  if (shardsAt === undefined || files.length === 0 || files.some(({ head }) => head.kind === 'summary')) return;
  throw new SurtkitError('bad-option', 'a place of shards was given, but the index is no ZipNum', {
    option: 'shardsAt',
  });
}

/** Expands folders and WACZ packages into index files, and detects each file's format from its content. */
export async function discover(
  locations: readonly IndexLocation[],
  opener: Opener,
  context: IndexContext,
): Promise<IndexFile[]> {
  for (const location of locations) {
    if (typeof location === 'string' || location instanceof URL) opener.trust(String(location));
  }
  const found = await mapFew(locations, async (location) => {
    const files = (await mapFew(await placesOf(location, opener), (place) => filesAt(place, opener, context))).flat();
    // Packages use the same file names, so a summary in one says nothing about the files of another.
    const loose = files.filter(({ packageFile }) => !packageFile);
    const kept = new Set(await withoutShards(loose, context));
    return files.filter((file) => file.packageFile !== undefined || kept.has(file));
  });
  return found.flat().filter(({ head }) => head.kind !== 'empty');
}
