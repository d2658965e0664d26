import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { snappyCompressor } from 'hysnappy';

/**
 * Pages are compressed in blocks of this size, since the library writes a wrong length for any longer literal. No
 * compression is lost, because matches never reach further back.
 */
const BLOCK_SIZE = 1 << 16;

/** Makes a Snappy compressor. It keeps state between calls, so its output depends on its earlier input too. */
export function newSnappy(): (page: Uint8Array) => Buffer {
  const compress = snappyCompressor();
  return (page) => {
    const length = new ByteWriter();
    length.appendVarInt(page.length);
    const pieces: Uint8Array[] = [length.getBytes()];
    for (let at = 0; at < page.length; at += BLOCK_SIZE) {
      const block = compress(page.subarray(at, at + BLOCK_SIZE));
      // The library prefixes each block with its length as a varint, which is dropped here.
      pieces.push(block.subarray(block.findIndex((byte) => byte < 0x80) + 1));
    }
    return Buffer.concat(pieces);
  };
}
