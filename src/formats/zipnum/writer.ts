import { createReadStream, existsSync, readFileSync } from 'node:fs';
import { basename, dirname, extname, join } from 'node:path';
import { toJson } from '../../cdx/cdxj.js';
import { encodeUtf8, type ByteString } from '../../core/byte-string.js';
import { explainSystemError, SurtkitError } from '../../core/errors.js';
import { checkOutput, isFile, type Destination } from '../../node/output/destination.js';
import type { Publication } from '../../node/output/publication.js';
import type { Chunks } from '../../node/output/stream.js';
import { escapeBlanks } from '../../url/percent.js';
import { toChunk } from '../lines.js';
import type { StoredBlock } from './block-store.js';
import { obsoleteShards } from './obsolete-shards.js';
import { stageShards, type Shard, type StagedShard } from './shards.js';

/** How a ZipNum is cut up. */
export interface ZipNumOptions {
  /** Default: 3000, and 300 in the `!meta` layout. */
  readonly linesPerBlock?: number;
  /** Start a new shard after this many compressed bytes. Default: one shard. */
  readonly shardSize?: number;
  /** The one file that holds the blocks, as with cdxj-indexer's `-c`. It implies the format `zipnum-meta`. */
  readonly dataFile?: string;
  /** Also record each block's SHA-256, in the `!meta` layout. */
  readonly digestBlocks?: boolean;
}

export const DEFAULT_BLOCK_LINES = { tab: 3000, meta: 300 };
type SummaryLayout = keyof typeof DEFAULT_BLOCK_LINES;

const stemOf = (path: string): string => basename(path, extname(path));

function* tabSummary(shards: readonly Shard[]): Generator<Buffer> {
  let number = 0;
  for (const { name, blocks } of shards) {
    const part = encodeUtf8(name);
    for (const batch of blocks) {
      yield toChunk(batch.map(({ position, offset, length }) => [position, part, offset, length, ++number].join('\t')));
    }
  }
}

function* metaSummary(shards: readonly Shard[], hasDigests: boolean): Generator<Buffer> {
  yield toChunk([`!meta 0 {"format": "cdxj-gzip-1.0", "filename": ${toJson(shards[0]?.name ?? '')}}`]);
  for (const { name, blocks } of shards) {
    const filename = shards.length > 1 ? `, "filename": ${toJson(name)}` : '';
    const lineOf = ({ position, offset, length, sha256 }: StoredBlock): ByteString => {
      const digest = hasDigests ? `, "digest": "sha256:${sha256}"` : '';
      return `${position} {"offset": ${offset}, "length": ${length}${digest}${filename}}`;
    };
    for (const batch of blocks) yield toChunk(batch.map(lineOf));
  }
}

/** The prefix of a summary's shard names. It keeps any extension but `.idx`, so that no two summaries share one. */
export const shardStem = (summary: string): string =>
  escapeBlanks(extname(summary) === '.idx' ? stemOf(summary) : basename(summary)).replaceAll('%', '_');

/** The path of a summary's `.loc` file. Summaries whose names differ only in their extension share one. */
const locOf = (summary: string): string => join(dirname(summary), `${stemOf(summary)}.loc`);

function readLocRows(loc: string): string[] {
  try {
    return existsSync(loc) ? readFileSync(loc, 'utf8').split('\n').filter(Boolean) : [];
  } catch (error) {
    throw explainSystemError(error, 'unreadable', loc);
  }
}

function stageLoc(publication: Publication, summary: string, rows: readonly string[]): Promise<void> {
  const loc = locOf(summary);
  const text = Array.from(new Set(rows), (row) => `${row}\n`).join('');
  return publication.stageFile(loc, [Buffer.from(text)], existsSync(loc) ? loc : summary);
}

/** Queues the deletion of shards that only the old summary listed. Returns the rows of the `.loc` that stay. */
function removeShards(publication: Publication, summary: string, names: ReadonlySet<string>, rows: string[]): string[] {
  for (const name of names) publication.remove(join(dirname(summary), name));
  return rows.filter((row) => !names.has(row.split('\t')[0]));
}

/** Stages a summary of `shards`, in an order that keeps summary, `.loc` and shards consistent after a power loss. */
export async function stageSummary(
  publication: Publication,
  summary: string,
  shards: readonly Shard[],
  layout: SummaryLayout,
  hasDigests = false,
): Promise<void> {
  await publication.lock(locOf(summary));
  const oldRows = readLocRows(locOf(summary));
  const obsolete = await obsoleteShards(summary, shards, !publication.isFolder);
  const keptRows = removeShards(publication, summary, obsolete, oldRows);
  const needsLoc = layout === 'tab' || shards.length > 1;
  const ownRows = needsLoc ? shards.map(({ name }) => `${name}\t${name}`) : [];

  if (needsLoc) await stageLoc(publication, summary, [...ownRows, ...oldRows]);
  publication.barrier();
  await publication.stageFile(summary, layout === 'tab' ? tabSummary(shards) : metaSummary(shards, hasDigests));
  if (keptRows.length === oldRows.length) return;
  publication.barrier();
  if (needsLoc || keptRows.length > 0) await stageLoc(publication, summary, [...ownRows, ...keptRows]);
  else publication.remove(locOf(summary));
}

/** Queues the deletion of an index in a folder being published. A ZipNum's shards and `.loc` are deleted too. */
export async function removeIndex(publication: Publication, path: string): Promise<void> {
  const obsolete = await obsoleteShards(path, [], false);
  publication.remove(path);
  if (obsolete.size === 0) return;
  const keptRows = removeShards(publication, path, obsolete, readLocRows(locOf(path)));
  if (keptRows.length === 0) publication.remove(locOf(path));
}

/** Copies the single shard to `dataFile`. Until that is in place, the summary uses the shard's generated name. */
async function stageDataFile(
  publication: Publication,
  summary: Destination,
  dataFile: string,
  shard: StagedShard | undefined,
  hasDigests: boolean,
): Promise<void> {
  if (isFile(summary)) await stageSummary(publication, summary, shard ? [shard] : [], 'meta', hasDigests);
  publication.barrier();
  const bytes = shard ? createReadStream(shard.temporaryPath, { highWaterMark: 4 << 20 }) : [];
  await publication.stageFile(checkOutput(dataFile), bytes);
  publication.barrier();
  await publication.stage(summary, metaSummary([{ name: dataFile, blocks: shard?.blocks ?? [] }], hasDigests));
  if (shard) publication.remove(join(dirname(shard.temporaryPath), shard.name));
}

export async function stageZipNum(
  publication: Publication,
  chunks: Chunks,
  destination: Destination,
  layout: SummaryLayout,
  options: ZipNumOptions,
): Promise<void> {
  const { linesPerBlock = DEFAULT_BLOCK_LINES[layout], shardSize = Infinity, dataFile, digestBlocks = false } = options;
  const summaryFile = isFile(destination) ? checkOutput(destination) : undefined;
  const summary = summaryFile ?? dataFile;
  if (summary === undefined)
    throw new SurtkitError('bad-option', 'a ZipNum is several files, so its summary needs a file name');
  if (dataFile !== undefined && !isFile(dataFile))
    throw new SurtkitError('unwritable', 'the blocks of a ZipNum need a regular file', { file: dataFile });
  if (dataFile !== undefined) await publication.lock(checkOutput(dataFile));

  const shardLayout = { summary, stem: shardStem(summary), firstNumber: 0, linesPerBlock, shardSize };
  const shards = await stageShards(publication, chunks, shardLayout);
  if (dataFile === undefined) await stageSummary(publication, summary, shards, layout, digestBlocks);
  else await stageDataFile(publication, summaryFile ?? destination, dataFile, shards.at(0), digestBlocks);
}
