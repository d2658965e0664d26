import { parseCdxj } from '../../cdx/cdxj.js';
import { escapeStrayBytes, isOrdinaryCdxj, isOrdinaryJson, lossInJson, STRAY_BYTES } from '../../cdx/exactness.js';
import { parseLegend, type Legend } from '../../cdx/legend.js';
import type { IndexLine } from '../../cdx/line.js';
import { LF, unpackaged } from '../../cdx/line.js';
import { parseMeta } from '../../cdx/zipnum-summary.js';
import { decodeUtf8, encodeUtf8, type ByteString } from '../../core/byte-string.js';
import type { Damage } from '../../core/errors.js';
import { parseLine, visitLines, type LineTakers, type MovableChunk } from '../../formats/chunk-lines.js';
import { cdxjToClassic, classicToCdxj } from '../../formats/classic-shortcuts.js';
import { decodeLine, hasStrayBytes, LineFormat, type DecodedLine } from '../../formats/lines.js';
import { isWholeKey, type TableFormat } from '../../formats/losses.js';
import type { Task } from '../../node/threads/task.js';
import { dropTest } from './drop-test.js';
import { EditedChunk } from './edited-chunk.js';
import { withholdingTest, type Withholding } from './withholding.js';

/** Which captures to leave out. */
export interface DropOptions {
  /** Leave out the captures in these archives or packages. A path matches a `filename` if either ends in the other. */
  readonly dropArchives?: readonly string[];
  /** Leave out what a lookup of one of these URLs as a prefix would find. `*.example.com` stands for a domain. */
  readonly dropPrefixes?: readonly string[];
}

export interface Conversion extends MovableChunk, DropOptions {
  readonly legend: Legend | undefined;
  readonly table: TableFormat | undefined;
  /** Whether the output has a place for metadata lines and comments. */
  readonly keepsMetadata: boolean;
  /** Whether CDXJ lines may be copied unparsed, once they are seen to have the form `key timestamp {…}`. */
  readonly keepsUnparsed: boolean;
  /** The access rules, if any. With them, malformed lines are left out too, since the rules cannot judge those. */
  readonly withholding?: Withholding;
}

/** What the conversion of a chunk found. */
export interface ConversionReport {
  /** How much of the result is metadata lines and comments. */
  readonly metadataSize: number;
  readonly damage: Damage[];
  readonly malformedLines: number;
  readonly droppedFields: string[];
  readonly droppedLines: number;
  readonly withheldLines: number;
}

export interface Converted extends ConversionReport {
  readonly lines: ArrayBuffer;
  readonly size: number;
}

/** Receives the converted lines of a chunk. */
export interface LineSink {
  /** Adds `text` for the line that was read as `old`, at `start`. */
  add(text: ByteString, old: ByteString, start: number): void;
  /**
   * Adds the CDXJ line at `start` straight from its bytes, if nothing is lost. Returns the next line's start, or else
   * 0.
   */
  readonly addStored?: (start: number) => number;
}

const SPACE = 0x20;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;

/** Whether every line has the form `key 14-digits {…}`, so that it can be sorted without being parsed. */
export function isPlainCdxj(bytes: Buffer): boolean {
  for (let start = 0, end; start < bytes.length; start = end + 1) {
    end = bytes.indexOf(LF, start);
    const keyEnd = bytes.indexOf(SPACE, start);
    const first = bytes[start];
    // A line that starts with a blank, `!`, `#`, `@` or a byte order mark may be a legend, metadata or a comment.
    if (first <= 0x23 || first === 0x40 || first === 0xef || keyEnd === -1 || keyEnd + 16 >= end) return false;
    if (bytes[keyEnd + 15] !== SPACE || bytes[keyEnd + 16] !== OPEN_BRACE || bytes[end - 1] !== CLOSE_BRACE)
      return false;
  }
  return true;
}

/** A change to each line. */
export interface LineRewrite {
  /** `text` is the line in the output's format. */
  change(line: IndexLine, text: ByteString): ByteString;
  /** Like `change`, but without parsing the line. Returns `undefined` for a line that needs parsing. */
  changeUnparsed(text: ByteString): ByteString | undefined;
}

function lossInJsonLine(text: ByteString): string | undefined {
  // A data frame writes whole numbers as 200.0 if their column has gaps.
  const json = decodeUtf8(text).replace(/("(?:status|length|offset)": ?\d+)\.0\b/g, '$1');
  const { urlkey } = JSON.parse(json) as { urlkey: string };
  return isWholeKey(urlkey) ? lossInJson(json) : 'a line cannot hold this key as it is';
}

/** A line as the output will have it, with what was lost if it had to be decoded for that. */
function prepare(line: IndexLine, text: ByteString, { isJson }: Conversion): DecodedLine {
  const isStored = !isJson && line.text === text;
  if (isStored && line.origin.package === undefined) return { line };
  if (isStored) {
    const decoded = decodeLine(line);
    return { line: unpackaged(decoded.line), loss: decoded.loss };
  }
  if (isJson && isOrdinaryJson(text)) return { line: unpackaged(line) };
  if (hasStrayBytes(text))
    return { line: unpackaged(parseLine(escapeStrayBytes(text), line.origin, isJson) ?? line), loss: STRAY_BYTES };
  return { line: unpackaged(line), loss: isJson ? lossInJsonLine(text) : undefined };
}

/** Records a line's loss as damage. Adjacent lines with the same cause are merged, since every line may be affected. */
function addLoss(damage: Damage[], file: string, offset: number, text: ByteString, cause: string): void {
  const last = damage.at(-1);
  const isAdjacent = last?.cause === cause && offset - (last.offset + last.length) <= '\r\n'.length;
  if (isAdjacent) damage[damage.length - 1] = { ...last, length: offset + text.length - last.offset };
  else damage.push({ file, offset, length: text.length, cause });
}

const dropsAny = ({ dropArchives = [], dropPrefixes = [] }: DropOptions): boolean =>
  dropArchives.length + dropPrefixes.length > 0;

/**
 * Writes a chunk's lines in one format, and reports any loss. A malformed line is reported, and is kept as it is except
 * in a table or under access rules.
 */
export function convertInto(output: LineSink, chunk: Conversion, rewrite?: LineRewrite): ConversionReport {
  const format = new LineFormat(chunk.legend, chunk.table);
  const isDropped = dropsAny(chunk) ? dropTest(chunk) : undefined;
  const isWithheld = chunk.withholding && withholdingTest(chunk.withholding);
  const file = chunk.origin.name;
  const damage: Damage[] = [];
  const counts = { droppedLines: 0, withheldLines: 0, malformedLines: 0, metadataSize: 0 };
  const add = (text: ByteString, old: ByteString, offset: number): void => output.add(text, old, offset - chunk.offset);

  const visit = (parsed: IndexLine | undefined, text: ByteString, offset: number): void => {
    if (!parsed) {
      counts.malformedLines++;
      const looksWhole = chunk.isCut && parseLine(text, chunk.origin) !== undefined;
      const cause = looksWhole ? 'the file ends within this line' : 'malformed index line';
      damage.push({ file, offset, length: text.length, cause });
      if (!chunk.table && !isWithheld) add(text, text, offset);
      return;
    }
    const { line, loss } = prepare(parsed, text, chunk);
    if (isDropped?.(line)) {
      counts.droppedLines++;
      return;
    }
    if (isWithheld?.(line)) {
      counts.withheldLines++;
      return;
    }
    const onLoss = (cause: string): void => addLoss(damage, file, offset, text, cause);
    if (loss !== undefined) onLoss(loss);
    const formatted = format.convert(line, onLoss);
    add(rewrite ? rewrite.change(line, formatted) : formatted, text, offset);
  };

  const takeMetadata = (text: ByteString, offset: number): void => {
    // A ZipNum's `!meta` line is not kept, since it would sort to the top and make the output look like a summary.
    if (chunk.keepsMetadata && parseMeta(text) === undefined) {
      counts.metadataSize += text.length + 1;
      add(text, text, offset);
    } else addLoss(damage, file, offset, text, 'the output has no place for metadata or a comment, so it was left out');
  };

  const takeRewritten = (text: ByteString, offset: number): boolean => {
    const changed = rewrite!.changeUnparsed(text);
    if (changed !== undefined) add(changed, text, offset);
    return changed !== undefined;
  };
  const toClassic = chunk.legend && cdxjToClassic(chunk.legend, format.droppedFields);
  let fromClassic = chunk.legend || chunk.isJson ? undefined : classicToCdxj(chunk.origin.legend);
  const convertOrdinary = (text: ByteString): ByteString | undefined => {
    const converted = text.endsWith('}') ? toClassic?.(text) : fromClassic?.(text);
    if (converted !== undefined || !isOrdinaryCdxj(text)) return converted;
    return chunk.legend ? encodeUtf8(format.ofCapture(parseCdxj(text))) : text;
  };
  const takeOrdinary = (text: ByteString, offset: number): boolean => {
    // The lines that follow another legend take the general path.
    if (text.startsWith('CDX') && parseLegend(text).join() !== chunk.origin.legend?.join()) fromClassic = undefined;
    const converted = convertOrdinary(text);
    if (converted !== undefined) add(converted, text, offset);
    return converted !== undefined;
  };
  let shortcuts: LineTakers = {};
  if (rewrite && chunk.keepsUnparsed) shortcuts = { takeUnparsed: takeRewritten };
  if (!rewrite && !isDropped && !isWithheld && !(chunk.isJson && chunk.keepsUnparsed))
    shortcuts = { takeStored: output.addStored, takeUnparsed: takeOrdinary };

  visitLines(chunk, visit, chunk.origin.package ? { takeMetadata } : { ...shortcuts, takeMetadata });
  return { ...counts, damage, droppedFields: [...format.droppedFields] };
}

export function convertLines(chunk: Conversion, rewrite?: LineRewrite): Converted {
  const output = new EditedChunk(chunk.buffer, chunk.length);
  const report = convertInto(output, chunk, rewrite);
  return { ...report, ...output.finish() };
}

export const convertTask: Task<Conversion, Converted> = { name: 'convert', run: (chunk) => convertLines(chunk) };
