import { dirname } from 'node:path';
import { sliceSource, type ByteSource } from '../../core/byte-source.js';
import { SurtkitError } from '../../core/errors.js';
import type { IndexSummary } from '../../indexer/tally.js';
import { checkOutput, isFile } from '../../node/output/destination.js';
import type { Publication } from '../../node/output/publication.js';
import { Pool } from '../../node/threads/pool.js';
import { Sorter, type SortOptions } from '../../sort/sorter.js';
import { SpillFile } from '../../sort/spill.js';
import { jobOf, linesOf, startReading, type IndexOptions } from '../index/index-archives.js';
import { addCompressedIndex, addPlainIndex, MAX_PLAIN_INDEX } from './package-index.js';
import { PackageZip, type PackageMetadata } from './package-zip.js';
import { checkArchives, type LocalArchive, type PackagedArchive } from './packaged-archives.js';
import { PageList } from './page-list.js';

export interface StagePackageOptions extends IndexOptions, SortOptions, PackageMetadata {}

/** ReplayWeb.page looks up a URL by warcio.js's key, and the response to a POST by its method and body. */
export const REPLAY_KEYS = { dialect: 'warcio', postAppend: true } as const;

async function* readEach(sources: readonly ByteSource[]): AsyncGenerator<Uint8Array> {
  for (const source of sources) yield await source.read(0, source.size);
}

async function addArchives(zip: PackageZip, archives: readonly PackagedArchive[]): Promise<void> {
  for (const { file, filename } of archives) await zip.add(`archive/${filename}`, file).finally(() => file.close());
}

/** Adds the index and the page list. Both are made from the index lines, which are kept in `spill` meanwhile. */
async function addListings(
  zip: PackageZip,
  archives: readonly PackagedArchive[],
  pool: Pool,
  spill: SpillFile,
  options: StagePackageOptions & { readonly tempDir: string },
): Promise<IndexSummary> {
  const inputs = archives.map(({ file, filename }) => ({ source: file.name, filename }));
  const [parts, tally] = startReading(inputs, pool, jobOf({ ...options, ...REPLAY_KEYS }, undefined), options);
  const chunks: ByteSource[] = [];
  for await (const lines of linesOf(parts, tally)) chunks.push(await spill.append([lines]));
  const indexSize = spill.size;

  const sorted = new Sorter(pool, options).sort(readEach(chunks));
  if (indexSize <= MAX_PLAIN_INDEX) await addPlainIndex(zip, sorted);
  else await addCompressedIndex(zip, sorted, options.tempDir);

  const pageList = new PageList(archives, pool, async (lines) => {
    await spill.append([lines]);
  });
  await pageList.write(readEach(chunks), new Sorter(pool, options));
  await zip.add('pages/pages.jsonl', sliceSource(spill, indexSize, spill.size - indexSize));
  return tally.summary;
}

/** Throws if an archive has changed, as when a crawler is still writing it. The index would not match its copy. */
function refuseChanged(archives: readonly PackagedArchive[]): void {
  const changed = archives.find(({ file }) => file.isStale());
  if (changed) throw new SurtkitError('changed', 'the file changed while it was packaged', { file: changed.file.name });
}

/**
 * Stages a WACZ 1.1.1 of local WARCs, with their index and page list. The publication must have been opened with
 * `isContent`. Damage is counted and told to `onDamage`, and the damaged archive is packaged as it is.
 */
export async function stagePackage(
  publication: Publication,
  destination: string,
  archives: readonly LocalArchive[],
  options: StagePackageOptions = {},
): Promise<IndexSummary> {
  const target = checkOutput(destination, { isContent: true });
  if (!isFile(target)) throw new SurtkitError('unwritable', 'a WACZ needs a regular file', { file: destination });
  const packaged = await checkArchives(archives);
  const tempDir = options.tempDir ?? dirname(target);
  const pool = Pool.for(options);
  const spill = await SpillFile.create(tempDir);
  try {
    const file = publication.create(target);
    const zip = new PackageZip(file, options.signal);
    // The archives come first, so that they reach the disk while they are indexed.
    await addArchives(zip, packaged);
    const summary = await addListings(zip, packaged, pool, spill, { ...options, tempDir });
    refuseChanged(packaged);
    await zip.finish(options);
    await publication.place(file, target);
    return summary;
  } finally {
    await pool.close();
    await spill.close();
  }
}
