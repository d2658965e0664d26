import { createGunzip } from 'node:zlib';
import { parseLegend } from '../cdx/legend.js';
import { IndexLine, isHeaderOrBlank, LF, lineBetween, MAX_LINE_LENGTH, type LineOrigin } from '../cdx/line.js';
import { SNIFF_SIZE, sniffFormat, type SniffedFormat } from '../cdx/sniff.js';
import type { Block } from '../cdx/zipnum-summary.js';
import type { ByteSource } from '../core/byte-source.js';
import type { Pieces } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import { lineTooLong } from '../lookup/chunk-reader.js';
import type { IndexContext } from '../lookup/context.js';
import type { IndexFile } from '../lookup/index-files.js';
import { Shards, takeAdjacent } from '../lookup/shards.js';
import { originOfFile } from '../lookup/table.js';
import { summarySyntax } from '../lookup/zipnum.js';
import { asBuffer, toByteString } from '../node/file.js';
import { through } from '../node/through.js';
import { isCutLine } from './last-line.js';

export const CHUNK_SIZE = 1 << 20;
const REMOTE_CHUNK_SIZE = 8 << 20;

/** Whole lines of an index, valid until the next chunk is asked for. */
export interface IndexChunk {
  readonly bytes: Buffer;
  readonly origin: LineOrigin;
  /** Where the chunk starts in the text of its index, with any compression undone. */
  readonly offset: number;
  /** Whether the lines are JSON objects that hold their key and timestamp. */
  readonly isJson?: boolean;
  /** Whether this is the last line alone, and the file ends within it. */
  readonly isCut?: boolean;
}

type Warn = (message: string) => void;

/** Reads a source in pieces. One buffer is reused, so each piece is valid only until the next. */
export async function* piecesOf(source: ByteSource, onRead?: (bytes: number) => void): AsyncGenerator<Uint8Array> {
  const size = Math.min(source.size, source.remote ? REMOTE_CHUNK_SIZE : CHUNK_SIZE);
  const scratch = Buffer.allocUnsafeSlow(size);
  for (let offset = 0; offset < source.size; offset += size) {
    const piece = await source.read(offset, size, scratch);
    onRead?.(piece.length);
    yield piece;
  }
}

/**
 * Regroups pieces into runs of whole lines. A line that spans two pieces is yielded alone, so that nothing else has to
 * be copied. A last line without a line end is also yielded alone, with one added, and `ending` records that.
 */
export async function* wholeLines(
  pieces: Pieces,
  file: string,
  ending = { lacksLineEnd: false },
): AsyncGenerator<Buffer> {
  let begun: Buffer[] = [];
  let begunSize = 0;
  let offset = 0;
  for await (const piece of pieces) {
    const bytes = asBuffer(piece);
    const first = begunSize > 0 ? bytes.indexOf(LF) + 1 : 0;
    const last = bytes.lastIndexOf(LF) + 1;
    if (begunSize + (last > 0 ? first : bytes.length) > MAX_LINE_LENGTH) throw lineTooLong(file, offset - begunSize);
    if (first > 0) yield Buffer.concat([...begun, bytes.subarray(0, first)]);
    if (last > first) yield bytes.subarray(first, last);
    if (last > 0) {
      begun = [];
      begunSize = 0;
    }
    begun.push(Buffer.from(bytes.subarray(last)));
    begunSize += bytes.length - last;
    offset += bytes.length;
  }
  ending.lacksLineEnd = begunSize > 0;
  if (begunSize > 0) yield Buffer.concat([...begun, Buffer.of(LF)]);
}

async function* copies(pieces: Pieces): AsyncGenerator<Buffer> {
  for await (const piece of pieces) yield Buffer.from(piece);
}

async function* gunzip(pieces: Pieces, file: string): AsyncGenerator<Buffer> {
  try {
    yield* through(copies(pieces), createGunzip({ chunkSize: CHUNK_SIZE / 4 }));
  } catch (error) {
    throw error instanceof SurtkitError
      ? error
      : new SurtkitError('damaged', `corrupt gzip data (${(error as Error).message})`, { file });
  }
}

/** Updates `origin` with the last legend in `lines`. Concatenated CDX files each bring their own legend. */
function originAfter(lines: Buffer, origin: LineOrigin): LineOrigin {
  let legend: string | undefined;
  for (let at = lines.indexOf('CDX '); at !== -1; at = lines.indexOf('CDX ', at + 1)) {
    const stored = lines.toString('latin1', lines.lastIndexOf(LF, at) + 1, lines.indexOf(LF, at));
    const text = lineBetween(stored, 0, stored.length);
    if (text.startsWith('CDX ') && !IndexLine.parse(text, origin)) legend = text;
    at = lines.indexOf(LF, at);
  }
  return legend === undefined ? origin : { ...origin, legend: parseLegend(legend) };
}

async function* chunksOfText(
  pieces: Pieces,
  head: SniffedFormat,
  origin: LineOrigin,
  onWarning?: Warn,
): AsyncGenerator<IndexChunk> {
  if (head.kind === 'gzip') {
    yield* chunksOfStream(gunzip(pieces, origin.name), origin, onWarning, true);
    return;
  }
  if (head.kind === 'summary' || head.kind === 'parquet') {
    throw new SurtkitError('unsupported', 'a ZipNum summary or Parquet cannot be read as a stream; name the file', {
      file: origin.name,
    });
  }
  if (head.kind === 'csv') pieces = (await import('./csv-reader.js')).csvToLines(pieces, head, origin.name, onWarning);
  const isJson = head.kind === 'json';
  const mayBeClassic = head.kind === 'unkeyed' || (head.kind === 'lines' && !head.isCdxj);
  const ending = { lacksLineEnd: false };
  let lineOrigin: LineOrigin = { ...origin, legend: 'legend' in head ? head.legend : undefined };
  let offset = 0;
  let recent = '';
  for await (const bytes of wholeLines(pieces, origin.name, ending)) {
    // A truncated JSON line fails to parse anyway, so only other formats are checked here.
    const isCut = ending.lacksLineEnd && !isJson && isCutLine(toByteString(bytes), recent, lineOrigin);
    yield { bytes, origin: lineOrigin, offset, isJson, isCut };
    offset += bytes.length;
    if (!mayBeClassic) continue;
    recent = (recent + toByteString(bytes.subarray(-SNIFF_SIZE))).slice(-SNIFF_SIZE);
    lineOrigin = originAfter(bytes, lineOrigin);
  }
}

export async function* chunksOfStream(
  stream: Pieces,
  origin: LineOrigin,
  onWarning?: Warn,
  isInflated = false,
): AsyncGenerator<IndexChunk> {
  const pieces = stream[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  while (start.length < SNIFF_SIZE) {
    const next = await pieces.next();
    if (next.done) break;
    start = Buffer.concat([start, next.value]);
  }
  // A command that failed before it wrote anything must not pass for an empty index.
  if (start.length === 0 && !isInflated)
    throw new SurtkitError('unreadable', 'it ended before its first byte', { file: origin.name });
  const head = sniffFormat(start.toString('latin1', 0, SNIFF_SIZE), origin.name);
  if (isInflated && head.kind === 'gzip')
    throw new SurtkitError('unsupported', 'gzipped twice; decompress it first', { file: origin.name });
  async function* whole(): AsyncGenerator<Uint8Array> {
    yield start;
    yield* { [Symbol.asyncIterator]: () => pieces };
  }
  yield* chunksOfText(whole(), head, origin, onWarning);
}

/** Every block in the order of the summary, which need not be sorted. */
async function* zipNumPieces(
  file: IndexFile,
  metaShard: string | undefined,
  context: IndexContext,
  onRead: (bytes: number) => void,
): AsyncGenerator<Uint8Array> {
  const shards = await Shards.open(file.place, metaShard, context);
  if (!file.source.remote && !file.packageFile) await shards.hold();
  const syntax = summarySyntax(metaShard === undefined ? 'tab' : 'meta');
  let offset = 0;
  for await (const bytes of wholeLines(piecesOf(file.source), file.source.name)) {
    const blocks: Block[] = [];
    for (const stored of toByteString(bytes).split('\n').slice(0, -1)) {
      const text = lineBetween(stored, 0, stored.length);
      const block = isHeaderOrBlank(text) ? undefined : syntax.parse(text);
      if (block) blocks.push(block);
      else if (!isHeaderOrBlank(text))
        syntax.onDamage({ file: file.source.name, offset, length: stored.length, cause: '' });
      offset += stored.length + 1;
    }
    while (blocks.length > 0) {
      const adjacent = takeAdjacent(blocks, REMOTE_CHUNK_SIZE / 2);
      for (const load of shards.read(adjacent)) {
        const block = await load();
        yield block;
        if (block.length > 0 && block.at(-1) !== LF) yield Buffer.of(LF);
      }
      onRead(adjacent.reduce((size, { text }) => size + text.length + 1, 0));
    }
  }
}

/** All lines of an index file of any format, in the order in which they are stored. */
export async function* chunksOfFile(
  file: IndexFile,
  context: IndexContext,
  onRead: (bytes: number) => void,
  onWarning?: Warn,
): AsyncGenerator<IndexChunk> {
  const { head, source } = file;
  if (head.kind !== 'summary' && head.kind !== 'parquet') {
    yield* chunksOfText(piecesOf(source, onRead), head, originOfFile(file), onWarning);
    return;
  }
  const pieces =
    head.kind === 'summary'
      ? zipNumPieces(file, head.metaShard, context, onRead)
      : (await import('./parquet/reader.js')).parquetToLines(source, onWarning);
  yield* chunksOfText(pieces, { kind: 'lines' }, originOfFile(file));
}
