import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { snappyCompressor } from 'hysnappy';

/** The library writes a wrong length for more than this many bytes without a match. No match reaches further anyway. */
const BLOCK_SIZE = 1 << 16;

/** Makes a Snappy compressor. It remembers its earlier input, so its bytes depend on all that it was given. */
export function newSnappy(): (page: Uint8Array) => Buffer {
  const compress = snappyCompressor();
  return (page) => {
    const length = new ByteWriter();
    length.appendVarInt(page.length);
    const pieces: Uint8Array[] = [length.getBytes()];
    for (let at = 0; at < page.length; at += BLOCK_SIZE) {
      const block = compress(page.subarray(at, at + BLOCK_SIZE));
      // Each block starts with its own length, as a varint.
      pieces.push(block.subarray(block.findIndex((byte) => byte < 0x80) + 1));
    }
    return Buffer.concat(pieces);
  };
}
