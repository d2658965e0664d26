import { gunzipSync } from 'node:zlib';
import { toByteString } from './file.js';
import { listFolder, openSource, resolveLocation } from './locations.js';
import { MAX_INFLATED, type Platform } from '../web/runtime.js';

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
