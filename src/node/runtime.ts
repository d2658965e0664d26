import { createReadStream, realpathSync } from 'node:fs';
import { constants, createBrotliDecompress } from 'node:zlib';
import { SurtkitError } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import { toASCII } from '../url/uts46-tables.js';
import { provideUts46 } from '../url/uts46.js';
import { crc32 } from './crc32.js';
import { asBuffer, versionOf } from './file.js';
import { gunzip } from './gunzip.js';
import { ZlibInflater } from './inflater.js';
import { listFolder, openSource, resolveLocation, statFile, toLocation } from './locations.js';
import { through } from './through.js';

// Jobs and the server make keys synchronously, so they need UTS 46 up front. The Node build loads its tables lazily.
provideUts46(toASCII);

type ZstdLibrary = typeof import('@structured-world/structured-zstd');

let zstdLibrary: Promise<ZstdLibrary> | undefined;

/** Loads the zstd library. A failure gets its own error, so that it is not reported as damage to an archive. */
async function loadZstdLibrary(): Promise<ZstdLibrary> {
  try {
    const library = await import('@structured-world/structured-zstd');
    await library.init();
    return library;
  } catch (error) {
    const remedy = 'keep @structured-world/structured-zstd out of a bundle, since it needs its .wasm files';
    throw new SurtkitError('unsupported', `the zstd decoder cannot be loaded (${(error as Error).message}); ${remedy}`);
  }
}

export const nodeRuntime: Runtime = {
  open: openSource,
  list: listFolder,
  resolve: resolveLocation,
  toLocation,
  inspect(path) {
    const stats = statFile(path);
    const isPipe = !stats.isFile() && !stats.isDirectory();
    return { isFolder: stats.isDirectory(), isPipe, realPath: isPipe ? path : realpathSync(path) };
  },
  versionOf,
  readPipe: (path) => createReadStream(path),

  allocate: (size) => Buffer.allocUnsafeSlow(size),
  toText: (bytes, start, end) => asBuffer(bytes).toString('latin1', start, end),
  indexOf: (bytes, needle, from) => asBuffer(bytes).indexOf(needle, from),
  gunzip,

  loadDecoders: async () => undefined,
  crc32,
  // `node:crypto` is slow to load and most archives state their digests, so it is loaded on first use.
  createHasher: (name) => process.getBuiltinModule('node:crypto').createHash(name),
  createInflater: (format) => new ZlibInflater(format),

  decodeBrotli: (pieces) => through(pieces, createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })),
  async loadZstd(_use, dictionary) {
    zstdLibrary ??= loadZstdLibrary();
    const { ContentChecksum, createDecompressStream, ZstdDict } = await zstdLibrary;
    if (!dictionary) return () => createDecompressStream(ContentChecksum.Verify);
    const prepared = await ZstdDict.create(dictionary);
    return () => prepared.decompressStream(ContentChecksum.Verify);
  },
};
