import type { ByteSource } from '../../core/byte-source.js';
import { SurtkitError } from '../../core/errors.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import { chunksOfFile, type IndexChunk } from '../../formats/index-chunks.js';
import { IndexContext } from '../../lookup/context.js';
import { Opener } from '../../lookup/file-reference.js';
import { discover } from '../../lookup/index-files.js';
import { nodeRuntime } from '../../node/runtime.js';
import { openInput } from '../../source/input.js';
import type { Input } from '../index/inputs.js';
import type { Verdicts } from './findings.js';
import type { CheckedIndex } from './index-lines.js';
import { checkManifest } from './manifest.js';

async function* indexChunksIn(zip: ByteSource, options: RemoteOptions): AsyncGenerator<IndexChunk> {
  const context = new IndexContext(nodeRuntime);
  // The files of a package are read through `zip`, so this opener has nothing to close.
  for (const file of await discover([zip], new Opener(nodeRuntime, options), context))
    yield* chunksOfFile(file, context, () => undefined);
}

async function* placedLinesIn(
  zip: ByteSource,
  index: CheckedIndex,
  verdicts: Verdicts,
  options: RemoteOptions,
): AsyncGenerator<Uint8Array> {
  try {
    yield* index.placedLines(indexChunksIn(zip, options));
  } catch (error) {
    // A server's failure is thrown, since it is no fault of the package.
    if (!(error instanceof SurtkitError) || (zip.remote && error.code === 'unreadable')) throw error;
    await verdicts.report({ kind: 'index', file: error.file ?? zip.name, offset: error.offset, cause: error.reason });
  }
}

/** Checks a WACZ against its manifest, and yields its index as `formatPlaced` lines. Any other ZIP yields none. */
export async function* checkPackage(
  input: Input,
  index: CheckedIndex,
  verdicts: Verdicts,
  options: RemoteOptions,
): AsyncGenerator<Uint8Array> {
  const zip = await openInput(input.source, nodeRuntime, options, input.filename);
  try {
    // The size of a remote file is known only after a first read.
    await zip.read(0, 1);
    if (await checkManifest(zip, verdicts, options.signal)) yield* placedLinesIn(zip, index, verdicts, options);
  } finally {
    await zip.close?.();
  }
}
