import type { Pieces } from '../core/bytes.js';
import type { Capture } from './capture.js';
import { tryParseCdxj } from './cdxj.js';

/**
 * Lines are decoded in strings of about this size, which the garbage collector can free cheaply while they are young.
 */
const TEXT_PIECE = 64 << 10;

const utf8 = /* @__PURE__ */ new TextDecoder('utf-8', { ignoreBOM: true });

/** Parses pieces that hold whole CDXJ lines, and yields their captures in batches. */
export async function* capturesIn(pieces: Pieces | Iterable<Uint8Array>): AsyncGenerator<Capture[]> {
  for await (const lines of pieces) {
    for (let from = 0, to; from < lines.length; from = to) {
      to = lines.indexOf(0x0a, from + TEXT_PIECE) + 1 || lines.length;
      const captures: Capture[] = [];
      for (const text of utf8.decode(lines.subarray(from, to)).split('\n')) {
        const capture = tryParseCdxj(text);
        if (capture) captures.push(capture);
      }
      yield captures;
    }
  }
}
