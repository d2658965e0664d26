import { createRequire } from 'node:module';
import { crc32 as zlibCrc32 } from 'node:zlib';

type Crc32 = (bytes: Uint8Array, previous: number) => number;

/** Loading the faster library repays its 5 ms after about this many bytes. */
const WORTHWHILE = 24 << 20;

let checksum: Crc32 = zlibCrc32;
let untilLoading = WORTHWHILE;

/** Loads the native addon, or falls back to zlib, since a user's bundle or an unusual platform may lack the binary. */
function loadFaster(): Crc32 {
  try {
    return (createRequire(import.meta.url)('@node-rs/crc32') as { crc32: Crc32 }).crc32;
  } catch {
    return zlibCrc32;
  }
}

/** Uses zlib at first, and then an addon that is three times as fast, since it uses carry-less multiplication. */
export function crc32(bytes: Uint8Array, previous: number): number {
  if (untilLoading > 0) {
    untilLoading -= bytes.length;
    if (untilLoading <= 0) checksum = loadFaster();
  }
  return checksum(bytes, previous);
}
