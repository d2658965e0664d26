import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { constants, gunzipSync } from 'node:zlib';
import type { IndexFile } from '../lookup/discover.js';
import { HEAD_SIZE, parseHead, type Head } from '../lookup/head.js';
import { isAmong, type Destination } from '../output/destination.js';
import { impliedFormat, type OutputOptions } from '../output/formats.js';
import { isShardName } from '../output/shards.js';

/** The head of a file's text, gzipped or not. */
async function innerHead({ head, source }: IndexFile): Promise<Head> {
  if (head.kind !== 'gzip') return head;
  let start: Buffer;
  try {
    start = gunzipSync(await source.read(0, HEAD_SIZE), { finishFlush: constants.Z_SYNC_FLUSH });
  } catch {
    // Reading the whole file will say what is wrong with it.
    return head;
  }
  return parseHead(start.toString('latin1', 0, Math.min(HEAD_SIZE, start.lastIndexOf('\n') + 1)), source.name);
}

/** A ZipNum in the `!meta` layout stays in it, and in its data file. */
function layoutOf(summary: string, files: readonly IndexFile[], { shardSize }: OutputOptions): OutputOptions {
  const head = files.find(({ source }) => isAmong(summary, [source.name]))?.head;
  if (head?.kind !== 'summary' || head.metaShard === undefined) return {};
  const name = basename(head.metaShard);
  const dataFile = join(dirname(summary), name);
  const isOwnFile = shardSize === undefined && !isShardName(name) && existsSync(dataFile);
  return isOwnFile ? { dataFile } : { format: 'zipnum-meta' };
}

/** The format of inputs that share one, unless the destination's name calls for another kind. `.cdx` holds CDXJ as often as not. */
export async function formatOfInputs(
  files: readonly IndexFile[],
  destination: Destination,
  options: OutputOptions,
): Promise<OutputOptions> {
  if (options.format !== undefined || options.legend !== undefined) return {};
  const implied = impliedFormat(destination, options);
  if (implied === 'zipnum') return layoutOf(destination as string, files, options);
  if (implied !== undefined && implied !== 'cdx') return {};
  const heads = await Promise.all(files.map(innerHead));
  const [format, ...others] = new Set(
    heads.map((head) => (head.kind !== 'lines' ? undefined : head.isCdxj ? 'cdxj' : head.letters)),
  );
  return format === undefined || others.length > 0 ? {} : format === 'cdxj' ? { format } : { legend: format };
}
