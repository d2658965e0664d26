import { Decompress } from 'fzstd';
import { concatBytes, NO_BYTES } from '../core/bytes.js';
import type { ZstdDecoder } from '../core/runtime.js';

/** This decoder is small, but knows neither dictionaries nor checksums. That is enough for HTTP bodies. */
export function createZstdDecoder(): ZstdDecoder {
  const outputs: Uint8Array[] = [];
  const stream = new Decompress((output) => outputs.push(output));
  function push(bytes: Uint8Array, isLast: boolean): Uint8Array {
    // The decoder keeps a reference to its input, which the caller will overwrite, so it gets a copy.
    stream.push(bytes.slice(), isLast);
    return concatBytes(outputs.splice(0));
  }
  return { push: (bytes) => push(bytes, false), finish: () => push(NO_BYTES, true), free: () => undefined };
}
