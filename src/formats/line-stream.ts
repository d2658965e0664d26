import type { IndexLine } from '../cdx/line.js';
import { nextFilled, type Scan } from '../lookup/scan.js';
import { toChunk } from './lines.js';

/** Lines as the bytes of an index. `counted` is complete once they have been read. */
export interface LineStream {
  readonly chunks: AsyncGenerator<Uint8Array>;
  readonly counted: { lines: number; bytes: number };
}

/** The lines of a scan as a stream, or `undefined` if there are none, since an empty stream counts as a failed one. */
export async function linesAsStream(scan: Scan<IndexLine>): Promise<LineStream | undefined> {
  const first = await nextFilled(scan);
  const counted = { lines: 0, bytes: 0 };
  async function* chunks(): AsyncGenerator<Uint8Array> {
    for (let lines = first; lines; lines = await nextFilled(scan)) {
      const chunk = toChunk(lines.map(({ text }) => text));
      counted.lines += lines.length;
      counted.bytes += chunk.length;
      yield chunk;
    }
  }
  return first && { chunks: chunks(), counted };
}
