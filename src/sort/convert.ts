import type { Legend } from '../cdx/legend.js';
import { IndexLine, LF } from '../cdx/line.js';
import type { Damage } from '../errors.js';
import { targetOf, type Stretch } from '../lookup/ranges.js';
import { LineFormat } from '../output/lines.js';
import { isUrl, lastSegment, pathOfUrl } from '../source/location.js';
import { entryName } from '../source/zip.js';
import type { Task } from '../threads/task.js';
import type { ByteString } from '../url/byte-string.js';
import { escapeBlanks } from '../url/percent.js';
import { visitLines, type MovableChunk } from './chunk-lines.js';
import { EditedChunk } from './edited-chunk.js';

/** Which captures to leave out. */
export interface DropOptions {
  /** Those of these archives or packages. A path counts if it ends in the `filename`, or the other way round. */
  readonly dropArchives?: readonly string[];
  /** Those that a lookup of one of these URLs as a prefix would find. `*.example.com` stands for a domain. */
  readonly dropPrefixes?: readonly string[];
}

export interface Conversion extends MovableChunk, DropOptions {
  readonly legend: Legend | undefined;
  /** Whether the outline of a CDXJ line is all that has to be checked. */
  readonly keepsUnparsed: boolean;
}

export interface Converted {
  readonly lines: ArrayBuffer;
  readonly size: number;
  readonly damage: Damage[];
  readonly droppedFields: string[];
  readonly droppedLines: number;
}

const [SPACE, OPEN_BRACE, CLOSE_BRACE] = [0x20, 0x7b, 0x7d];

/** Whether every line has the outline `key 14-digits {…}`, so that it can be sorted without being looked into. */
export function isPlainCdxj(bytes: Buffer): boolean {
  for (let start = 0, end; start < bytes.length; start = end + 1) {
    end = bytes.indexOf(LF, start);
    const keyEnd = bytes.indexOf(SPACE, start);
    const first = bytes[start];
    if (first <= 0x23 || first === 0x40 || first === 0xef || keyEnd === -1 || keyEnd + 16 >= end) return false;
    if (bytes[keyEnd + 15] !== SPACE || bytes[keyEnd + 16] !== OPEN_BRACE || bytes[end - 1] !== CLOSE_BRACE)
      return false;
  }
  return true;
}

function dropTest({ dropArchives = [], dropPrefixes = [] }: DropOptions): (line: IndexLine) => boolean {
  // Classic CDX escapes blanks.
  const names = new Set(dropArchives.flatMap((name) => [name, escapeBlanks(name)]));
  const tailsOf = (path: string): string[] => path.split(/[/\\]/).map((_, i, parts) => parts.slice(i).join('/'));
  const tails = new Set([...names].flatMap(tailsOf));
  const isNamed = (name: string): boolean =>
    names.has(name) || (name.includes('/') && isNamed(name.slice(name.indexOf('/') + 1)));
  const stretches: Stretch[] = dropPrefixes.flatMap(
    (url) => targetOf(url, url.includes('*') ? {} : { match: 'prefix' }).stretches,
  );
  return (line) => {
    const { position } = line;
    if (stretches.some(({ start, end, keep }) => position >= start && position < end && (keep?.(line) ?? true)))
      return true;
    const filename = names.size > 0 ? line.capture.filename : undefined;
    return (
      filename !== undefined && [filename, filename.split('#')[0]].some((name) => tails.has(name) || isNamed(name))
    );
  };
}

/** Outside its package, a line must say which package it means. */
export function unpackaged(line: IndexLine): IndexLine {
  const { packageLocation } = line.origin;
  if (packageLocation === undefined || line.capture.filename === undefined) return line;
  const name = lastSegment(isUrl(packageLocation) ? pathOfUrl(packageLocation) : packageLocation);
  return IndexLine.of({ ...line.capture, filename: entryName(name, `archive/${line.capture.filename}`) });
}

/** A change to each line. */
export interface Rewrite {
  /** `text` is the line in the output's format. */
  change(line: IndexLine, text: ByteString): ByteString;
  /** The same for most CDXJ lines, without their being parsed. It gives `undefined` for the others. */
  changeUnparsed(text: ByteString): ByteString | undefined;
}

/** Writes a chunk's lines in one format. A malformed line is reported, and kept as it is. */
export function convertLines(chunk: Conversion, rewrite?: Rewrite): Converted {
  const format = new LineFormat(chunk.legend);
  const isDropped = chunk.dropArchives?.length || chunk.dropPrefixes?.length ? dropTest(chunk) : undefined;
  const damage: Damage[] = [];
  let droppedLines = 0;
  const output = new EditedChunk(chunk.buffer, chunk.length);
  const visit = (parsed: IndexLine | undefined, text: ByteString, offset: number): void => {
    const line = parsed && unpackaged(parsed);
    if (!line) damage.push({ file: chunk.origin.name, offset, length: text.length, cause: 'malformed index line' });
    if (line && isDropped?.(line)) return void droppedLines++;
    const formatted = line ? format.ofLine(line) : text;
    output.add(line && rewrite ? rewrite.change(line, formatted) : formatted, text, offset - chunk.offset);
  };
  const takeUnparsed = (text: ByteString, offset: number): boolean => {
    const changed = rewrite!.changeUnparsed(text);
    if (changed !== undefined) output.add(changed, text, offset - chunk.offset);
    return changed !== undefined;
  };
  visitLines(chunk, visit, rewrite && chunk.keepsUnparsed && !chunk.origin.packageLocation ? takeUnparsed : undefined);
  return { ...output.finish(), damage, droppedFields: [...format.droppedFields], droppedLines };
}

export const convertTask: Task<Conversion, Converted> = { name: 'convert', run: (chunk) => convertLines(chunk) };
