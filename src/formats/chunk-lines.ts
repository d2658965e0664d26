import { blankCapture, setField } from '../cdx/capture.js';
import { tryParseClassic } from '../cdx/classic.js';
import { isKeyed, parseLegend } from '../cdx/legend.js';
import { IndexLine, isHeaderOrBlank, lineBetween, lineEnd, type LineOrigin } from '../cdx/line.js';
import { decodeUtf8, type ByteString } from '../core/byte-string.js';
import { escapeBlanks } from '../url/percent.js';
import { surt } from '../url/surt.js';
import { CHUNK_SIZE, type IndexChunk } from './index-chunks.js';
import { pieceEnd } from './lines.js';

/** Lines of one file that can be moved to a worker. */
export interface MovableChunk extends Omit<IndexChunk, 'bytes'> {
  readonly buffer: ArrayBuffer;
  readonly length: number;
  /** Tries to repair a malformed line. Functions cannot be sent to a worker, so the worker sets this itself. */
  readonly mend?: (text: ByteString, origin: LineOrigin) => IndexLine | undefined;
}

/** Chunks are joined to this size. With smaller ones, a worker runs out of work while this thread sorts a batch. */
const JOINED_SIZE = 3 * CHUNK_SIZE;

/** Copies chunks into memory of their own, and joins small ones that follow each other. */
export async function* toMovable(chunks: AsyncIterable<IndexChunk>): AsyncGenerator<MovableChunk> {
  let filling: (MovableChunk & { length: number }) | undefined;
  for await (const { bytes, ...chunk } of chunks) {
    const fits =
      !chunk.isCut &&
      filling?.origin === chunk.origin &&
      filling.offset + filling.length === chunk.offset &&
      filling.length + bytes.length <= filling.buffer.byteLength;
    if (filling && !fits) yield filling;
    if (!filling || !fits)
      filling = { ...chunk, buffer: Buffer.allocUnsafeSlow(bytes.length + JOINED_SIZE).buffer, length: 0 };
    filling.length += bytes.copy(new Uint8Array(filling.buffer), filling.length);
  }
  if (filling) yield filling;
}

function parseJsonLine(text: ByteString, origin: LineOrigin): IndexLine | undefined {
  try {
    const fields = JSON.parse(decodeUtf8(text)) as Record<string, unknown>;
    const { urlkey, timestamp } = fields;
    if (typeof urlkey !== 'string' || urlkey === '' || !/^\d{4,}$/.test(String(timestamp))) return undefined;
    const capture = blankCapture(escapeBlanks(urlkey), String(timestamp));
    for (const name in fields) if (name !== 'urlkey' && name !== 'timestamp') setField(capture, name, fields[name]);
    return IndexLine.of(capture, origin);
  } catch {
    return undefined;
  }
}

/** Matches `YYYYMMDDhh` since 1991. As Unix time, the earliest of these numbers would be in 2033. */
const DATE_AND_HOUR = /^(?:199[1-9]|20\d\d)(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:[01]\d|2[0-3])$/;

/** wpull and grab-site write Unix time where other programs write a timestamp. */
function fromUnixTime(digits: string): string {
  if (digits.length !== 10 || DATE_AND_HOUR.test(digits)) return digits;
  return new Date(Number(digits) * 1000).toISOString().replace(/\D/g, '').slice(0, 14);
}

/** Reads a classic line whose first columns are not key and timestamp. Those of wget and wpull have no key at all. */
function parseUnkeyedLine(text: ByteString, origin: LineOrigin): IndexLine | undefined {
  const capture = tryParseClassic(decodeUtf8(text), origin.legend);
  if (!capture || !/^\d{4,}$/.test(capture.timestamp)) return undefined;
  if (!origin.legend?.includes('urlkey')) {
    capture.urlkey = surt(capture.url);
    capture.timestamp = fromUnixTime(capture.timestamp);
  }
  return IndexLine.of(capture, origin);
}

/** Reads a line of any format that has lines. */
export function parseLine(text: ByteString, origin: LineOrigin, isJson = false): IndexLine | undefined {
  if (isJson) return parseJsonLine(text, origin);
  return origin.legend && !isKeyed(origin.legend) ? parseUnkeyedLine(text, origin) : IndexLine.parse(text, origin);
}

/** Hooks that can handle a line before it is parsed. A line that one of them takes is not passed to `visit`. */
export interface LineTakers {
  /** Called with a line's offset in the chunk's buffer. Returns where the next line starts, or 0 to decline it. */
  readonly takeStored?: (start: number) => number;
  readonly takeUnparsed?: (text: ByteString, offset: number) => boolean;
  /** Gets metadata and comments. */
  readonly takeMetadata?: (text: ByteString, offset: number) => void;
}

/**
 * Calls `visit` for each line that is no header and not blank, with `undefined` for one that is malformed. Returns the
 * number of all lines.
 */
export function visitLines(
  { buffer, length, origin, offset, isJson, isCut, mend }: MovableChunk,
  visit: (line: IndexLine | undefined, text: ByteString, offset: number, number: number) => void,
  takers: LineTakers = {},
): number {
  const { takeStored, takeUnparsed, takeMetadata } = isCut ? { takeMetadata: takers.takeMetadata } : takers;
  function takeText(text: ByteString, lineOffset: number, number: number): void {
    if (takeUnparsed?.(text, lineOffset)) return;
    const line = isCut ? undefined : parseLine(text, origin, isJson);
    if (line) visit(line, text, lineOffset, number);
    else if (!isHeaderOrBlank(text)) visit(isCut ? undefined : mend?.(text, origin), text, lineOffset, number);
    else if (text.startsWith('CDX')) origin = { ...origin, legend: parseLegend(text) };
    else if (text !== '') takeMetadata?.(text, lineOffset);
  }

  const bytes = Buffer.from(buffer, 0, length);
  let piece: ByteString = '';
  let pieceStart = 0;
  let number = 0;
  for (let start = 0; start < length; number++) {
    const next = takeStored?.(start);
    if (next) {
      start = next;
      continue;
    }
    if (start >= pieceStart + piece.length) {
      piece = bytes.toString('latin1', start, pieceEnd(bytes, start));
      pieceStart = start;
    }
    const end = lineEnd(piece, start - pieceStart);
    takeText(lineBetween(piece, start - pieceStart, end), offset + start, number);
    start = pieceStart + end + 1;
  }
  return number;
}
