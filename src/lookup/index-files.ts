import { SNIFF_SIZE, sniffFormat, type SniffedFormat } from '../cdx/sniff.js';
import { blobSource, type ByteSource } from '../core/byte-source.js';
import { SurtkitError } from '../core/errors.js';
import { cachedSource } from '../source/cache.js';
import { displayName } from '../source/location.js';
import { isZip, listZip } from '../source/zip.js';
import type { IndexContext } from './context.js';
import { GivenFile, LocatedFile, PackagedFile, type Opener, type FileReference } from './file-reference.js';
import { Shards } from './shards.js';

/** Where an index is. In a browser a string is a URL; in Node it can also be a path. */
export type IndexLocation = string | URL | Blob | ByteSource;

/** One file of index lines, or one ZipNum summary. */
export interface IndexFile {
  readonly place: FileReference;
  readonly source: ByteSource;
  readonly head: SniffedFormat;
  /** The WACZ that holds it. */
  readonly packageFile?: FileReference;
  /** The bytes of that WACZ. */
  readonly packageSource?: ByteSource;
}

const OPENED_AT_ONCE = 16;
const INDEX_NAME = /\.(?:cdx[j9]?(?:\.gz)?|wacz|idx|summary)$/i;
/** Such a shard may belong to a summary that is still to be published. */
const OWN_SHARD = /-\d{5,}-[0-9a-f]{12}\.cdx\.gz$/;

/** The index files among those of a folder. The compressed ones may turn out to be shards. */
export const pickIndexFiles = (paths: readonly string[]): string[] =>
  paths.filter((path) => INDEX_NAME.test(path) && !OWN_SHARD.test(path));

/** Leaves out the compressed files that a summary names. */
async function withoutShards(files: IndexFile[], context: IndexContext): Promise<IndexFile[]> {
  if (!files.some(({ head }) => head.kind === 'gzip')) return files;
  const named = await mapFew(files, async ({ place, head }) =>
    head.kind === 'summary' ? (await Shards.open(place, head.metaShard, context)).names : [],
  );
  const shards = new Set(named.flat());
  // Without a .loc, a shard starts with its summary's name.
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
  const files = listed ? pickIndexFiles(listed) : [String(location)];
  if (files.length === 0)
    throw new SurtkitError('not-found', 'the folder holds no index (.cdxj, .cdx, .idx, .summary, .wacz)', {
      file: displayName(String(location)),
    });
  return files.map((file) => new LocatedFile(file, opener));
}

async function filesAt(
  place: FileReference,
  opener: Opener,
  context: IndexContext,
  packageFile?: FileReference,
): Promise<IndexFile[]> {
  const opened = await place.open();
  const source = opened.remote && !packageFile ? cachedSource(opened, context.pages) : opened;
  const start = await source.read(0, SNIFF_SIZE);
  if (packageFile || !isZip(start))
    return [{ place, source, packageFile, head: sniffFormat(context.runtime.toText(start), source.name) }];

  const entries = await listZip(source, (path) => path.startsWith('indexes/'));
  const picked = new Set(pickIndexFiles(entries.map(({ path }) => path)));
  if (picked.size === 0)
    throw new SurtkitError('unsupported', 'the package has no index under indexes/; make one with `surtkit index`', {
      file: source.name,
    });
  const places = entries
    .filter(({ path }) => picked.has(path))
    .map((entry) => new PackagedFile(source, entries, entry, opener));
  const files = await mapFew(places, (inner) => filesAt(inner, opener, context, place));
  return files.flat().map((file) => ({ ...file, packageSource: source }));
}

/** Works on a few items at a time, and lets all of them end before it reports a failure. */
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

/** Finds the files behind folders and packages, and tells their formats from their content. */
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
    return withoutShards(files, context);
  });
  return found.flat().filter(({ head }) => head.kind !== 'empty');
}
