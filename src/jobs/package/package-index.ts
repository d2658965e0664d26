import { join } from 'node:path';
import { bytesSource } from '../../core/byte-source.js';
import { toChunk } from '../../formats/lines.js';
import { stageShards } from '../../formats/zipnum/shards.js';
import { DEFAULT_BLOCK_LINES } from '../../formats/zipnum/writer.js';
import { FileSource } from '../../node/file.js';
import { Publication } from '../../node/output/publication.js';
import type { PackageZip } from './package-zip.js';

/** ReplayWeb.page loads a plain index whole before it shows a page, and of a compressed one only the blocks it needs. */
export const MAX_PLAIN_INDEX = 1 << 20;
const BLOCKS_NAME = 'index.cdx.gz';

export async function addPlainIndex(zip: PackageZip, sortedLines: AsyncIterable<Uint8Array>): Promise<void> {
  const chunks: Buffer[] = [];
  for await (const chunk of sortedLines) chunks.push(Buffer.from(chunk));
  await zip.add('indexes/index.cdx', bytesSource(Buffer.concat(chunks), 'the index'));
}

/** Adds the index as a ZipNum in the `!meta` layout. Its blocks are first written to a temporary file in `tempDir`. */
export async function addCompressedIndex(
  zip: PackageZip,
  sortedLines: AsyncIterable<Uint8Array>,
  tempDir: string,
): Promise<void> {
  const scratch = new Publication(false, {});
  try {
    const [{ temporaryPath, blocks }] = await stageShards(scratch, sortedLines, {
      summary: join(tempDir, 'index.idx'),
      stem: 'index',
      firstNumber: 0,
      linesPerBlock: DEFAULT_BLOCK_LINES.meta,
      shardSize: Infinity,
    });
    const file = new FileSource(temporaryPath);
    await zip.add(`indexes/${BLOCKS_NAME}`, file).finally(() => file.close());
    const summary = toChunk([
      `!meta 0 ${JSON.stringify({ format: 'cdxj-gzip-1.0', filename: BLOCKS_NAME })}`,
      ...Array.from(blocks)
        .flat()
        .map(
          ({ position, offset, length, sha256 }) =>
            `${position} ${JSON.stringify({ offset, length, digest: `sha256:${sha256}` })}`,
        ),
    ]);
    await zip.add('indexes/index.idx', bytesSource(summary, 'the summary'));
  } finally {
    await scratch.discard();
  }
}
