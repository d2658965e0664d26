import { getField, STANDARD_FIELDS, type Capture } from '../cdx/capture.js';
import { encodeCdxj, cdxjLineOf } from '../cdx/cdxj.js';
import { formatClassic } from '../cdx/classic.js';
import { columnsOf } from '../cdx/columns.js';
import { escapeStrayBytes, isOrdinaryCdxj, lossInCdxj, STRAY_BYTES } from '../cdx/exactness.js';
import type { Legend } from '../cdx/legend.js';
import { IndexLine, LF } from '../cdx/line.js';
import { encodeUtf8, isAscii, isUtf8, type ByteString } from '../core/byte-string.js';
import { LOSS_IN_TABLE, lossInClassic, type TableFormat } from './losses.js';
import { SHA1_LABEL } from './parquet/fields.js';

/** Strings of this size die in the garbage collector's young generation, at next to no cost. */
const TEXT_PIECE = 64 << 10;

/** Where a piece of whole lines that starts at `from` ends. */
export const pieceEnd = (lines: Buffer, from: number): number =>
  lines.indexOf(LF, Math.min(lines.length - 1, from + TEXT_PIECE)) + 1 || lines.length;

/** Whole lines as text, a little at a time. */
export function* textPieces(
  lines: Buffer,
  encoding: BufferEncoding = 'latin1',
): Generator<{ text: string; from: number }> {
  for (let from = 0, to; from < lines.length; from = to) {
    to = pieceEnd(lines, from);
    yield { text: lines.toString(encoding, from, to), from };
  }
}

export const toChunk = (lines: readonly ByteString[]): Buffer =>
  Buffer.from(lines.length > 0 ? `${lines.join('\n')}\n` : '', 'latin1');

/** The entry in the dropped-fields warning for digest labels such as `sha256:`. */
export const DIGEST_LABELS = 'the labels of digests';

/** A line made decodable as UTF-8, with a description of anything that decoding loses. */
export interface DecodedLine {
  readonly line: IndexLine;
  readonly loss?: string;
}

export const hasStrayBytes = (text: ByteString): boolean => !isAscii(text) && !isUtf8(text);

export function decodeLine(line: IndexLine): DecodedLine {
  if (hasStrayBytes(line.text))
    return { line: IndexLine.parse(escapeStrayBytes(line.text), line.origin) ?? line, loss: STRAY_BYTES };
  return { line, loss: line.isCdxj && !isOrdinaryCdxj(line.text) ? lossInCdxj(line.text) : undefined };
}

/** Converts index lines to CDXJ, or to classic CDX if there is a legend, and notes the fields that have no column. */
export class LineFormat {
  readonly droppedFields = new Set<string>();
  readonly #fieldsWithoutColumn: readonly string[];
  /** The last legend that was found to equal this one. */
  #equalLegend: Legend | undefined;

  constructor(
    readonly legend: Legend | undefined,
    /** The format that the CDXJ lines are encoded in afterwards. */
    readonly table?: TableFormat,
  ) {
    this.#fieldsWithoutColumn = STANDARD_FIELDS.filter((name) => legend?.includes(name) === false);
  }

  ofCapture(capture: Capture): string {
    const { legend, droppedFields } = this;
    if (!legend) return cdxjLineOf(capture);
    for (const name of this.#fieldsWithoutColumn) if (getField(capture, name) !== undefined) droppedFields.add(name);
    for (const name in capture.extra) if (!legend.includes(name)) droppedFields.add(name);
    // Classic CDX digests are assumed to be SHA-1, so only dropping another algorithm's label is a loss.
    const { digest = '' } = capture;
    const label = digest.slice(0, digest.lastIndexOf(':') + 1);
    if (label !== '' && label !== SHA1_LABEL && legend.includes('digest')) droppedFields.add(DIGEST_LABELS);
    return formatClassic(capture, legend);
  }

  #encode(capture: Capture): ByteString {
    return this.legend ? encodeUtf8(this.ofCapture(capture)) : encodeCdxj(capture);
  }

  /** Whether a line is in this format already. */
  matches(line: IndexLine): boolean {
    const { legend } = this;
    if (!legend || line.isCdxj) return !legend && line.isCdxj;
    const own = columnsOf(line.text, line.origin.legend)?.[1];
    if (own !== this.#equalLegend && own?.join() !== legend.join()) return false;
    this.#equalLegend = own;
    return own !== undefined;
  }

  /** Converts a line to this format. One that is in it already keeps its bytes. */
  ofLine(line: IndexLine): ByteString {
    return this.matches(line) ? line.text : this.#encode(line.capture);
  }

  /** Says which value of a capture the output would change. */
  lossOf(capture: Capture): string | undefined {
    if (this.legend) return lossInClassic(capture, this.legend);
    return this.table && LOSS_IN_TABLE[this.table](capture);
  }

  /** Like `ofLine`, but calls `onLoss` if a value could not be read back unchanged from the output. */
  convert(stored: IndexLine, onLoss: (cause: string) => void): ByteString {
    if (!this.table && this.matches(stored)) return stored.text;
    if (stored.isCdxj && isOrdinaryCdxj(stored.text)) return this.ofLine(stored);
    const { line, loss = this.lossOf(line.capture) } = decodeLine(stored);
    if (loss !== undefined) onLoss(loss);
    return !this.legend && line.isCdxj ? line.text : this.#encode(line.capture);
  }
}
