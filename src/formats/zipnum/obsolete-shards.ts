import { createReadStream, lstatSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { SNIFF_SIZE } from '../../cdx/sniff.js';
import { parseJsonBlock, parseMeta, parseTabBlock } from '../../cdx/zipnum-summary.js';
import { FileSource, toByteString } from '../../node/file.js';
import { isShardName, type Shard } from './shards.js';

const SUMMARY_NAME = /\.(?:idx|summary)$/i;

const partOf = (line: string): string | undefined =>
  parseTabBlock(line)?.part ?? parseMeta(line) ?? parseJsonBlock(line)?.part;

function isSummary(path: string): boolean {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  const file = new FileSource(path);
  try {
    const start = toByteString(file.read(0, SNIFF_SIZE));
    // If the first line is longer than what was read, the file's name decides.
    return start.includes('\n') ? partOf(start.split(/\r?\n/, 1)[0]) !== undefined : SUMMARY_NAME.test(path);
  } finally {
    file.close();
  }
}

/** The shards that a summary lists and that surtkit named. A file that is not a summary lists none. */
async function listedShards(path: string): Promise<Set<string>> {
  const parts = new Set<string>();
  if (!isSummary(path)) return parts;
  for await (const line of createInterface({ input: createReadStream(path, 'latin1') })) parts.add(partOf(line) ?? '');
  return new Set([...parts].filter(isShardName));
}

/**
 * The names of the shards that a summary lists now, and that can be deleted once it lists `successors` instead. With
 * `mayHaveCopies`, a shard is kept if another summary in the folder lists it, such as a backup.
 */
export async function obsoleteShards(
  summary: string,
  successors: readonly Shard[],
  mayHaveCopies: boolean,
): Promise<Set<string>> {
  const obsolete = await listedShards(summary);
  for (const { name } of successors) obsolete.delete(name);
  if (obsolete.size === 0 || !mayHaveCopies) return obsolete;

  const ownName = basename(summary);
  for (const name of readdirSync(dirname(summary))) {
    const mayBeSummary = SUMMARY_NAME.test(name) || name.startsWith(ownName);
    const path = join(dirname(summary), name);
    if (!mayBeSummary || name === ownName || lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) continue;
    // A summary that cannot be read may list any of these shards, so all are kept.
    for (const needed of await listedShards(path).catch(() => [...obsolete])) obsolete.delete(needed);
  }
  return obsolete;
}
