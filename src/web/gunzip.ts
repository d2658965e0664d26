import { collectBytes } from '../core/bytes.js';
import { MAX_INFLATED } from '../core/runtime.js';
import { piecesOfStream } from '../core/web-streams.js';

/** The platform's own decoder is the fastest for a whole block, and adds nothing to a bundle. */
export function gunzip(bytes: Uint8Array): Promise<Uint8Array> {
  const inflated = new Blob([bytes as BlobPart]).stream().pipeThrough(new DecompressionStream('gzip'));
  return collectBytes(piecesOfStream(inflated), MAX_INFLATED, 'block');
}
