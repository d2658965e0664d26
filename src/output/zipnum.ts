import { createReadStream, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, dirname, extname, join } from 'node:path';
import { toJson } from '../cdx/cdxj.js';
import { SurtkitError } from '../errors.js';
import { encodeUtf8, type ByteString } from '../url/byte-string.js';
import { escapeBlanks } from '../url/percent.js';
import { writeAtomically, type Chunks } from './atomic-file.js';
import { checkOutput, isFile, writeTo, type Destination } from './destination.js';
import { toChunk } from './lines.js';
import { shardPattern, writeShards, type Shard } from './shards.js';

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
type Layout = keyof typeof DEFAULT_BLOCK_LINES;

const stemOf = (path: string): string => basename(path, extname(path));

function* tabSummary(shards: readonly Shard[]): Generator<Buffer> {
  let number = 0;
  for (const { name, blocks } of shards) {
    yield toChunk(
      blocks.map(({ position, offset, length }) => [position, encodeUtf8(name), offset, length, ++number].join('\t')),
    );
  }
}

function* metaSummary(shards: readonly Shard[], hasDigests: boolean): Generator<Buffer> {
  yield toChunk([`!meta 0 {"format": "cdxj-gzip-1.0", "filename": ${toJson(shards[0]?.name ?? '')}}`]);
  for (const { name, blocks } of shards) {
    const filename = shards.length > 1 ? `, "filename": ${toJson(name)}` : '';
    const lines = blocks.map(({ position, offset, length, sha256 }): ByteString => {
      return `${position} {"offset": ${offset}, "length": ${length}${hasDigests ? `, "digest": "sha256:${sha256}"` : ''}${filename}}`;
    });
    yield toChunk(lines);
  }
}

/** Removes the shards beside a summary that were written for it, but for `kept`. */
function removeShards(summary: string, stem: string, kept: ReadonlySet<string>): void {
  const pattern = shardPattern(stem);
  for (const name of readdirSync(dirname(summary))) {
    if (pattern.test(name) && !kept.has(name)) rmSync(join(dirname(summary), name), { force: true });
  }
}

/** Shards carry the summary's whole name, unless that ends in `.idx`, so that two summaries never claim each other's. */
export const shardStem = (summary: string): string =>
  escapeBlanks(extname(summary) === '.idx' ? stemOf(summary) : basename(summary)).replaceAll('%', '_');

/** Makes shards that are in place the content of a summary. At every moment the summary and its `.loc` agree. */
export async function publishZipNum(
  summary: string,
  shards: readonly Shard[],
  layout: Layout,
  hasDigests = false,
): Promise<void> {
  const loc = join(dirname(summary), `${stemOf(summary)}.loc`);
  const own = shards.map(({ name }) => `${name}\t${name}\n`);
  const old = existsSync(loc)
    ? readFileSync(loc, 'utf8')
        .split('\n')
        .flatMap((line) => (line === '' ? [] : [`${line}\n`]))
    : [];
  const ownShard = shardPattern(shardStem(summary));
  // A summary with another extension may share the file.
  const foreign = old.filter((line) => !ownShard.test(line.split('\t')[0]));
  const hasLoc = layout === 'tab' || shards.length > 1;
  if (hasLoc) await writeAtomically(loc, [Buffer.from([...own, ...old].join(''))]);
  await writeAtomically(summary, layout === 'tab' ? tabSummary(shards) : metaSummary(shards, hasDigests));
  if (hasLoc) await writeAtomically(loc, [Buffer.from([...own, ...foreign].join(''))]);
  removeShards(summary, shardStem(summary), new Set(shards.map(({ name }) => name)));
}

/** Gives the one shard the name that was asked for. Until that is done, the summary refers to the shard's own name. */
async function publishDataFile(
  summary: Destination,
  dataFile: string,
  folder: string,
  shards: Shard[],
  hasDigests: boolean,
): Promise<void> {
  if (isFile(summary)) await publishZipNum(summary, shards, 'meta', hasDigests);
  const written = shards.map(({ name }) => join(folder, name));
  await writeAtomically(
    checkOutput(dataFile),
    written.length > 0 ? createReadStream(written[0], { highWaterMark: 4 << 20 }) : [],
  );
  await writeTo(summary, metaSummary([{ name: dataFile, blocks: shards[0]?.blocks ?? [] }], hasDigests));
  for (const path of written) rmSync(path);
}

export async function writeZipNum(
  chunks: Chunks,
  destination: Destination,
  layout: Layout,
  options: ZipNumOptions,
): Promise<void> {
  const { linesPerBlock = DEFAULT_BLOCK_LINES[layout], shardSize = Infinity, dataFile, digestBlocks = false } = options;
  const summary = isFile(destination) ? checkOutput(destination) : undefined;
  const anchor = summary ?? dataFile;
  if (anchor === undefined) throw new SurtkitError('bad-option', 'a ZipNum is several files; name its summary with -o');
  if (dataFile !== undefined) checkOutput(dataFile);

  const [folder, stem] = [dirname(anchor), shardStem(anchor)];
  const before = new Set(readdirSync(folder));
  const shards: Shard[] = [];
  try {
    for await (const shard of writeShards(chunks, { folder, stem, firstNumber: 0, linesPerBlock, shardSize }))
      shards.push(shard);
  } catch (error) {
    removeShards(anchor, stem, before);
    throw error;
  }
  if (dataFile === undefined) await publishZipNum(anchor, shards, layout, digestBlocks);
  else await publishDataFile(summary ?? destination, dataFile, folder, shards, digestBlocks);
}
