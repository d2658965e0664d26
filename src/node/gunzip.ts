import { gunzipSync } from 'node:zlib';
import { uint32At } from '../core/bytes.js';
import { MAX_INFLATED } from '../core/runtime.js';
import { crc32 } from './crc32.js';
import { ZlibInflater } from './inflater.js';

/** The first four bytes of a gzip member without optional fields, little-endian. */
const PLAIN_HEADER = 0x00088b1f;
const HEADER = 10;
const TRAILER = 8;
const MAX_SMALL = 128 << 10;

let inflater: ZlibInflater | undefined;

/** Inflates one small, intact member with a shared inflater, since a new zlib stream costs as much as the inflating. */
function gunzipSmall(bytes: Uint8Array): Uint8Array | undefined {
  const dataLength = bytes.length - HEADER - TRAILER;
  if (dataLength <= 0 || uint32At(bytes, 0) !== PLAIN_HEADER) return undefined;
  const size = uint32At(bytes, bytes.length - 4);
  if (size > MAX_SMALL) return undefined;
  const output = Buffer.allocUnsafe(size + 1);
  inflater ??= new ZlibInflater('raw');
  inflater.reset();
  inflater.step(bytes, HEADER, dataLength + TRAILER, output, output.length);
  if (inflater.read !== dataLength || inflater.written !== size) return undefined;
  const content = output.subarray(0, size);
  return crc32(content, 0) === uint32At(bytes, bytes.length - TRAILER) ? content : undefined;
}

export function gunzip(bytes: Uint8Array): Uint8Array {
  const chunkSize = Math.max(1024, Math.min(8 * bytes.length, 4 << 20));
  return gunzipSmall(bytes) ?? gunzipSync(bytes, { maxOutputLength: MAX_INFLATED, chunkSize });
}
