// The decoders and hashes for platforms other than Node. They are in a separate module, so that it can load lazily.
import { md5, sha1 } from '@noble/hashes/legacy.js';
import { sha256, sha384, sha512 } from '@noble/hashes/sha2.js';
import crc from 'crc-32';
import {
  Z_BUF_ERROR,
  Z_NO_FLUSH,
  Z_OK,
  Z_STREAM_END,
  zlibInflate,
  zlibInflateInit2,
  zlibInflateReset,
  ZStream,
} from 'pako';
import type { DeflateFormat, Hasher, HashName, Inflater } from '../core/runtime.js';

/** In zlib, a negative window size selects raw deflate data, without header and checksum. */
const WINDOW_BITS: Record<DeflateFormat, number> = { raw: -15, zlib: 15 };

class PakoInflater implements Inflater {
  read = 0;
  written = 0;
  error: string | undefined;
  readonly #stream = new ZStream();

  constructor(format: DeflateFormat) {
    zlibInflateInit2(this.#stream, WINDOW_BITS[format]);
  }

  reset(): void {
    zlibInflateReset(this.#stream);
    this.error = undefined;
  }

  step(input: Uint8Array, start: number, length: number, output: Uint8Array, room: number): void {
    const stream = this.#stream;
    stream.input = input;
    stream.next_in = start;
    stream.avail_in = length;
    stream.output = output as Uint8Array<ArrayBuffer>;
    stream.next_out = 0;
    stream.avail_out = room;
    const status = zlibInflate(stream, Z_NO_FLUSH);
    if (status !== Z_OK && status !== Z_STREAM_END && status !== Z_BUF_ERROR) this.error = stream.msg || 'corrupt data';
    this.written = this.error ? 0 : room - stream.avail_out;
    this.read = this.error ? 0 : length - stream.avail_in;
  }
}

const HASHES = { md5, sha1, sha256, sha384, sha512 };

export const crc32 = (bytes: Uint8Array, previous: number): number => crc.buf(bytes, previous) >>> 0;
export const createHasher = (name: HashName): Hasher => HASHES[name].create();
export const createInflater = (format: DeflateFormat): Inflater => new PakoInflater(format);
