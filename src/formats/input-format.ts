import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { constants, gunzipSync } from 'node:zlib';
import { columnsOf } from '../cdx/columns.js';
import { IndexLine, lineBetween } from '../cdx/line.js';
import { SNIFF_SIZE, sniffFormat, type SniffedFormat } from '../cdx/sniff.js';
import type { IndexFile } from '../lookup/index-files.js';
import { isAmong, type Destination } from '../node/output/destination.js';
import { impliedFormat, type KeptFormat, type OutputOptions } from './index-output.js';
import type { IndexReader } from './index-reader.js';
import { textPieces } from './lines.js';
import { isShardName } from './zipnum/shards.js';

/** The format of a file's content, after any gzip is undone. */
async function innerHead({ head, source }: IndexFile): Promise<SniffedFormat> {
  if (head.kind !== 'gzip') return head;
  let start: Buffer;
  try {
    start = gunzipSync(await source.read(0, SNIFF_SIZE), { finishFlush: constants.Z_SYNC_FLUSH });
  } catch {
    // The error is reported later, when the whole file is read.
    return head;
  }
  return sniffFormat(start.toString('latin1', 0, Math.min(SNIFF_SIZE, start.lastIndexOf('\n') + 1)), source.name);
}

/** The first capture's line, which may lie in a ZipNum's block, or below any number of metadata lines. */
async function firstLine(file: IndexFile, reader: IndexReader): Promise<IndexLine | undefined> {
  for await (const { bytes, origin } of reader.peek(file)) {
    for (const piece of textPieces(bytes)) {
      for (const text of piece.text.split('\n')) {
        const line = IndexLine.parse(lineBetween(text, 0, text.length), origin);
        if (line) return line;
      }
    }
  }
  return undefined;
}

/** The format of a file's lines, or `undefined` if it has none to tell by. */
async function formatOfLines(
  file: IndexFile,
  head: SniffedFormat,
  reader: IndexReader,
): Promise<KeptFormat | undefined> {
  if (head.kind === 'json' || head.kind === 'csv' || head.kind === 'parquet') return { format: head.kind };
  const line = head.kind === 'unkeyed' ? undefined : await firstLine(file, reader);
  if (line?.isCdxj) return { format: 'cdxj' };
  if ('letters' in head && head.letters !== undefined) return { format: 'cdx', legend: head.letters };
  return line && { format: 'cdx', unnamedLegend: columnsOf(line.text, line.origin.legend)?.[1] };
}

/** The options that keep a ZipNum's layout when it is rewritten, including the data file of the `!meta` layout. */
function layoutOf(summary: string, metaShard: string | undefined, { shardSize }: OutputOptions): OutputOptions {
  if (metaShard === undefined) return { format: 'zipnum' };
  const name = basename(metaShard);
  const dataFile = join(dirname(summary), name);
  const isOwnFile = shardSize === undefined && !isShardName(name) && existsSync(dataFile);
  return isOwnFile ? { dataFile } : { format: 'zipnum-meta' };
}

async function formatInPlace(file: IndexFile, reader: IndexReader, options: OutputOptions): Promise<KeptFormat> {
  const head = await innerHead(file);
  const lines = await formatOfLines(file, head, reader);
  if (head.kind !== 'summary') return options.dataFile === undefined ? { ...lines } : {};
  const layout = options.dataFile === undefined ? layoutOf(file.source.name, head.metaShard, options) : {};
  return { ...layout, unnamedLegend: lines?.unnamedLegend };
}

/**
 * The line format that all inputs share, unless the destination's name implies another. A `.cdx` name does not, since
 * such files often hold CDXJ.
 */
async function sharedFormat(
  reader: IndexReader,
  destination: Destination,
  options: OutputOptions,
): Promise<KeptFormat> {
  const implied = impliedFormat(destination, options);
  if (implied !== undefined && implied !== 'cdx' && implied !== 'zipnum') return {};
  const formats = new Map<string, KeptFormat | undefined>();
  for (const file of reader.files) {
    const head = await innerHead(file);
    if (head.kind !== (implied === 'zipnum' ? 'summary' : 'lines')) return {};
    const format = await formatOfLines(file, head, reader);
    formats.set(JSON.stringify(format), format);
  }
  const [format] = formats.size === 1 ? formats.values() : [];
  return implied === 'zipnum' ? { unnamedLegend: format?.unnamedLegend } : { ...format };
}

/**
 * The format that an output inherits when none is asked for. An input that is overwritten keeps its own format. With
 * `followsInputs`, any other output takes the format that the inputs share.
 */
export async function keptFormat(
  reader: IndexReader,
  destination: Destination,
  options: OutputOptions,
  followsInputs: boolean,
): Promise<KeptFormat> {
  if (options.format !== undefined || options.legend !== undefined) return {};
  const replaced = reader.files.find(({ source }) => isAmong(destination, [source.name]));
  if (replaced)
    return { ...(await formatInPlace(replaced, reader, options)), isGzipped: replaced.head.kind === 'gzip' };
  return followsInputs ? sharedFormat(reader, destination, options) : {};
}
