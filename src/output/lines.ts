import { fieldNames, type Capture } from '../cdx/capture.js';
import { formatCdxj, tryParseCdxj } from '../cdx/cdxj.js';
import { formatClassic } from '../cdx/classic.js';
import type { Legend } from '../cdx/legend.js';
import { LF, type IndexLine } from '../cdx/line.js';
import { asBuffer } from '../source/node/file.js';
import { encodeUtf8, type ByteString } from '../url/byte-string.js';
import type { Chunks } from './stream.js';

/** Text of this size is collected young, at next to no cost. */
const TEXT_PIECE = 64 << 10;

/** Whole lines as text, a little at a time. */
export function* textPieces(
  lines: Buffer,
  encoding: BufferEncoding = 'latin1',
): Generator<{ text: string; from: number }> {
  for (let from = 0, to; from < lines.length; from = to) {
    to = lines.indexOf(LF, Math.min(lines.length - 1, from + TEXT_PIECE)) + 1 || lines.length;
    yield { text: lines.toString(encoding, from, to), from };
  }
}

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
    for (const { text: piece } of textPieces(asBuffer(chunk), 'utf8')) {
      const captures: Capture[] = [];
      for (const text of piece.split('\n')) {
        const capture = tryParseCdxj(text);
        if (capture) captures.push(capture);
      }
      yield captures;
    }
  }
}
