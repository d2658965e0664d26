import { SurtkitError } from '../../core/errors.js';
import { isFullUrl, looksLikeUrl } from './url-shape.js';

const DELIMITERS = ['\t', ',', ';', '|'];

/** Where the URLs are in a CSV. */
export interface CsvLayout {
  readonly delimiter: string;
  readonly column: number;
  /** How many lines stand above the first row of data. */
  readonly skipped: number;
  /** It is empty if the table has none. */
  readonly heading: readonly string[];
}

/** The first lines of a list, as they read with one delimiter. */
interface SplitSample {
  readonly delimiter: string;
  readonly lines: readonly string[];
  /** The first line with a URL in a cell, or -1. */
  readonly firstUrlAt: number;
  /** The last line above that which names a column of URLs, or -1. */
  readonly namingAt: number;
  /** The line that may be the heading, or -1. */
  readonly headingAt: number;
  readonly heading: readonly string[];
  /** The cells of each line that holds a URL. */
  readonly data: readonly string[][];
}

const cellsOf = (line: string, delimiter: string): string[] =>
  Array.from(line.matchAll(new RegExp(`(?:^|[${delimiter}]) *(?:"((?:[^"]|"")*)"|([^${delimiter}]*))`, 'g')), (cell) =>
    (cell[1] ?? cell[2]).trim(),
  );

function splitSample(lines: readonly string[], delimiter: string, wanted: string | undefined): SplitSample {
  const rows = lines.map((line) => (line.startsWith('#') && !line.includes(delimiter) ? [] : cellsOf(line, delimiter)));
  const namesColumn = (cell: string): boolean =>
    wanted === undefined
      ? /url|uri|link|address|href|site|page/i.test(cell)
      : cell.toLowerCase() === wanted.toLowerCase();
  const firstUrlAt = rows.findIndex((row) => row.some(looksLikeUrl));
  const above = firstUrlAt === -1 ? rows : rows.slice(0, firstUrlAt);
  const namingAt = above.findLastIndex((row) => row.some(namesColumn));
  let headingAt = namingAt;
  // Without a telling name, the heading is the last line above the data that has as many cells.
  if (namingAt === -1 && firstUrlAt !== -1)
    headingAt = above.findLastIndex((row) => row.length === rows[firstUrlAt].length);
  const data = rows.filter((row) => row.some(looksLikeUrl));
  return { delimiter, lines, firstUrlAt, namingAt, headingAt, heading: rows[headingAt] ?? [], data };
}

/** Whether the data rows alone show that the delimiter separates cells, and is not just a character in their URLs. */
function showsCells({ delimiter, lines, firstUrlAt, data }: SplitSample): boolean {
  return (
    delimiter === '\t' ||
    data.some((row) => !looksLikeUrl(row[0])) ||
    data.every((row) => row.at(-1) === '') ||
    lines[firstUrlAt].trimStart().startsWith('"')
  );
}

/**
 * Whether the heading is real, and not a title or comment that happens to hold the delimiter. A real one names a URL
 * column, or is spaced like the rows and has no more cells than they do.
 */
function fitsHeading({ delimiter, lines, firstUrlAt, headingAt, heading, data }: SplitSample): boolean {
  if (heading.some((cell) => /^[#\s]*(?:url|uri|link|href)s?$/i.test(cell))) return true;
  const isSpaced = (at: number): boolean => lines[at].includes(`${delimiter} `);
  if (lines[headingAt].startsWith('#') || isSpaced(headingAt) !== isSpaced(firstUrlAt)) return false;
  return data.every((row) => row.length >= heading.length);
}

/** URLs hold commas and semicolons too, so a list is a table only if its heading or its cells show that. */
function isTable(sample: SplitSample, wanted: string | undefined): boolean {
  const { namingAt, heading, data } = sample;
  if (wanted !== undefined && namingAt !== -1) return true;
  if (data.length === 0) return heading.length > 1;
  const isWide = data.filter((row) => row.length > 1).length > data.length / 2;
  return isWide && (showsCells(sample) || (heading.length > 1 && fitsHeading(sample)));
}

/** The columns that hold URLs. It prefers those whose URLs have a scheme, and then those with a URL-like heading. */
function urlColumns({ heading, data }: SplitSample): number[] {
  for (const isUrl of [isFullUrl, looksLikeUrl]) {
    const columns = [...new Set(data.flatMap((row) => row.flatMap((cell, column) => (isUrl(cell) ? [column] : []))))];
    const headed = columns.filter((column) => /url|uri|link|href/i.test(heading[column] ?? ''));
    if (headed.length > 0) return headed;
    if (columns.length > 0) return columns;
  }
  return [0];
}

const noSuchColumn = (wanted: string, file: string): SurtkitError =>
  new SurtkitError('bad-option', `no column is headed "${wanted}"`, { file, option: 'column' });

function chooseColumn(table: SplitSample, file: string, wanted: string | undefined): number {
  const named = table.heading.findIndex((cell) => cell.toLowerCase() === (wanted ?? 'url').toLowerCase());
  if (named !== -1) return named;
  if (wanted !== undefined) throw noSuchColumn(wanted, file);
  const columns = urlColumns(table);
  if (columns.length === 1) return columns[0];
  const names = columns.map((column) => table.heading[column] ?? column + 1).join(', ');
  throw new SurtkitError('bad-option', `several columns hold URLs (${names}); choose one by its heading`, {
    file,
    option: 'column',
  });
}

/** Tells from its first lines whether a list is a table, and where its URLs are. `wanted` is their column's heading. */
export function findTable(lines: readonly string[], file: string, wanted: string | undefined): CsvLayout | undefined {
  const samples = DELIMITERS.map((delimiter) => splitSample(lines, delimiter, wanted));
  const tables = samples.filter((sample) => isTable(sample, wanted));
  const table = tables.sort((a, b) => b.heading.length - a.heading.length).at(0);
  if (!table) {
    if (wanted !== undefined) throw noSuchColumn(wanted, file);
    return undefined;
  }
  const skipped = table.namingAt === -1 ? table.firstUrlAt : table.namingAt + 1;
  return { delimiter: table.delimiter, column: chooseColumn(table, file, wanted), skipped, heading: table.heading };
}
