import { fieldNames, type Capture } from '../cdx/capture.js';
import { formatCdxj, tryParseCdxj } from '../cdx/cdxj.js';
import { formatClassic } from '../cdx/classic.js';
import type { Legend } from '../cdx/legend.js';
import { LF, type IndexLine } from '../cdx/line.js';
import { asBuffer } from '../source/node/file.js';
import { encodeUtf8, type ByteString } from '../url/byte-string.js';
import type { Chunks } from './atomic-file.js';

const PIECE = 64 << 10;

export const toChunk = (lines: readonly ByteString[]): Buffer =>
  Buffer.from(lines.length > 0 ? `${lines.join('\n')}\n` : '', 'latin1');

/** Writes index lines as CDXJ, or as classic CDX under a legend, and notes the fields that have no place there. */
export class LineFormat {
  readonly droppedFields = new Set<string>();

  constructor(readonly legend: Legend | undefined) {}

  ofCapture(capture: Capture): string {
    if (!this.legend) return formatCdxj(capture);
    for (const name of fieldNames(capture)) if (!this.legend.includes(name)) this.droppedFields.add(name);
    return formatClassic(capture, this.legend);
  }

  /** A line that is in this format already keeps its bytes. */
  ofLine(line: IndexLine): ByteString {
    const { legend } = this;
    const isSame = legend
      ? !line.isCdxj && line.origin.legend?.join() === legend.join() && line.text.split(' ').length === legend.length
      : line.isCdxj;
    return isSame ? line.text : encodeUtf8(this.ofCapture(line.capture));
  }
}

/** The captures in chunks of CDXJ lines, in batches. Malformed lines were reported when they were first read. */
export async function* capturesIn(chunks: Chunks): AsyncGenerator<Capture[]> {
  for await (const chunk of chunks) {
    const bytes = asBuffer(chunk);
    for (let start = 0, end; start < bytes.length; start = end) {
      end = bytes.indexOf(LF, Math.min(bytes.length - 1, start + PIECE)) + 1 || bytes.length;
      const captures: Capture[] = [];
      for (const text of bytes.toString('utf8', start, end).split('\n')) {
        const capture = tryParseCdxj(text);
        if (capture) captures.push(capture);
      }
      yield captures;
    }
  }
}
