import { gunzipSync } from 'node:zlib';
import { toByteString } from '../../source/node/file.js';
import { listFolder, openSource, resolveLocation } from '../../source/node/open.js';
import { MAX_INFLATED, type Platform } from '../platform.js';

export const nodePlatform: Platform = {
  open: openSource,
  list: listFolder,
  resolve: resolveLocation,
  toText: toByteString,
  gunzip: (bytes) =>
    gunzipSync(bytes, {
      maxOutputLength: MAX_INFLATED,
      chunkSize: Math.max(1024, Math.min(8 * bytes.length, 4 << 20)),
    }),
};
