import { columnsOf } from '../cdx/columns.js';
import { IndexLine, isHeaderOrBlank, lineBetween, type LineOrigin } from '../cdx/line.js';
import type { ByteString } from '../core/byte-string.js';

const ENDING = /(?:\.(?:w?arc|wat|wet|html?))?(?:\.(?:gz|zst))?(?:\.open)?$/i;

const endingOf = (filename: string): string => ENDING.exec(filename)![0];

const isStartOfAny = (text: string, others: readonly string[]): boolean =>
  !others.includes(text) && others.some((other) => other.startsWith(text));

/** Whether a file name looks truncated: it, or its extension, is a strict prefix of one in the earlier lines. */
export function isCutFilename(filename: string, earlier: readonly string[]): boolean {
  if (filename === '-' || filename === '') return false;
  if (earlier.length === 0) return endingOf(filename) === '';
  return isStartOfAny(filename, earlier) || isStartOfAny(endingOf(filename), earlier.map(endingOf));
}

/**
 * Whether a last line without a line end was truncated. A whole file may also lack one, so other evidence is needed.
 * `before` is the text that precedes the line, and may start in mid-line.
 */
export function isCutLine(stored: ByteString, before: ByteString, origin: LineOrigin): boolean {
  const text = lineBetween(stored, 0, stored.length);
  if (isHeaderOrBlank(text)) return false;
  if (/^\S+ \d+ \{/.test(text)) return IndexLine.parse(text) === undefined;
  const columns = columnsOf(text, origin.legend);
  if (!columns) return true;
  const [values, legend] = columns;
  const earlier = before
    .split('\n')
    .filter((line) => !isHeaderOrBlank(lineBetween(line, 0, line.length)))
    .map((line) => columnsOf(line, origin.legend)?.[0])
    .filter((row) => row !== undefined);
  if (values.length < (earlier.at(-1) ?? origin.legend ?? values).length) return true;
  if (!legend.at(-1)!.endsWith('filename')) return false;
  const filenames = earlier.map((row) => row.at(-1)!);
  return isCutFilename(values.at(-1)!, filenames);
}
