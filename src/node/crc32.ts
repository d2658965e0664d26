import { createRequire } from 'node:module';
import { crc32 as zlibCrc32 } from 'node:zlib';

type Crc32 = (bytes: Uint8Array, previous: number) => number;

/** Loading the faster library repays its 5 ms after about this many bytes. */
const WORTHWHILE = 24 << 20;

let checksum: Crc32 = zlibCrc32;
let untilLoading = WORTHWHILE;

/** It is a binary, which a user's bundle or an unusual platform lacks. */
function loadFaster(): Crc32 {
  try {
    return (createRequire(import.meta.url)('@node-rs/crc32') as { crc32: Crc32 }).crc32;
  } catch {
    return zlibCrc32;
  }
}

/** Node's own CRC-32 does not use the processor's carry-less multiplication, which is three times as fast. */
export function crc32(bytes: Uint8Array, previous: number): number {
  if (untilLoading > 0) {
    untilLoading -= bytes.length;
    if (untilLoading <= 0) checksum = loadFaster();
  }
  return checksum(bytes, previous);
}
