import { SurtkitError } from '../../core/errors.js';
import { nameOfInput, readLines, type TextInput } from '../../node/text-lines.js';
import { through } from '../../node/through.js';

/** Options of {@link readUrlList}. */
export interface UrlListOptions {
  /** The heading of the CSV column that holds the URLs. Default: the one column that holds any, or the one named `url`. */
  readonly column?: string;
  /** Told, in a sentence, of lines that hold no URL. */
  readonly onWarning?: (message: string) => void;
}

const SAMPLE_LINES = 50;
const WEB_URL = /^https?:\/\//;
const DELIMITERS = ['\t', ',', ';', '|'];
/** A scheme with something after it, or a host name that goes on like a URL. */
const URL_START =
  /^(?:[a-z][a-z\d+.-]*:(?:\/\/|[^\s,;"]+$)|(?:\/\/)?(?:[^\s/?#.,;|:"@]+\.)+(?:[^\s\d/?#.,;|:"@][^\s/?#.,;|:"@]+|(?<=(?:\d+\.){3})\d+)\.?(?::\d+)?(?:[/?#]|$))/i;

export const looksLikeUrl = (text: string): boolean => URL_START.test(text.length > 1024 ? text.slice(0, 1024) : text);
const isFullUrl = (text: string): boolean => /^[a-z][a-z\d+.-]*:\/\//i.test(text);

const cellsOf = (line: string, delimiter: string): string[] =>
  Array.from(line.matchAll(new RegExp(`(?:^|[${delimiter}]) *(?:"((?:[^"]|"")*)"|([^${delimiter}]*))`, 'g')), (cell) =>
    (cell[1] ?? cell[2]).trim(),
  );

interface CsvLayout {
  readonly delimiter: string;
  readonly column: number;
  /** How many lines stand above the first row of data. */
  readonly skipped: number;
}

/** URLs hold commas and semicolons too, so a list is a table only if its heading or its cells show that. */
function findTable(lines: readonly string[], file: string, wanted: string | undefined): CsvLayout | undefined {
  const tables = DELIMITERS.flatMap((delimiter) => {
    const rows = lines.map((line) =>
      line.startsWith('#') && !line.includes(delimiter) ? [] : cellsOf(line, delimiter),
    );
    const first = rows.findIndex((row) => row.some(looksLikeUrl));
    const headingAt = rows
      .slice(0, first === -1 ? undefined : first)
      .findLastIndex((row) =>
        row.some((cell) =>
          wanted === undefined
            ? /url|uri|link|address|href|site|page/i.test(cell)
            : cell.toLowerCase() === wanted.toLowerCase(),
        ),
      );
    const heading =
      rows[headingAt] ?? rows.slice(0, Math.max(0, first)).findLast((row) => row.length === rows[first].length) ?? [];
    const data = rows.slice(Math.max(0, first)).filter((row) => row.some(looksLikeUrl));
    const isWide = data.length > 0 && data.filter((row) => row.length > 1).length > data.length / 2;
    const showsCells =
      delimiter === '\t' ||
      data.some((row) => !looksLikeUrl(row[0])) ||
      data.every((row) => row.at(-1) === '') ||
      lines[first]?.trimStart().startsWith('"');
    // A title or comment may hold the delimiter too. A heading is as wide as every row, and spaced as they are.
    const isSpaced = (at: number): boolean => lines[at].includes(`${delimiter} `);
    const fitsHeading = (): boolean => {
      const at = rows.indexOf(heading);
      const namesUrl = heading.some((cell) => /^[#\s]*(?:url|uri|link|href)s?$/i.test(cell));
      return (
        namesUrl ||
        (!lines[at].startsWith('#') &&
          isSpaced(at) === isSpaced(first) &&
          data.every((row) => row.length >= heading.length))
      );
    };
    const isTable =
      (heading.length > 1 && ((isWide && fitsHeading()) || (first === -1 && headingAt !== -1))) ||
      (isWide && showsCells) ||
      (wanted !== undefined && headingAt !== -1);
    return isTable ? [{ delimiter, heading, data, skipped: headingAt !== -1 ? headingAt + 1 : first }] : [];
  });
  const table = tables.sort((a, b) => b.heading.length - a.heading.length).at(0);
  const refuse = (reason: string): SurtkitError => new SurtkitError('bad-option', reason, { file });
  const named = table?.heading.findIndex((cell) => cell.toLowerCase() === (wanted ?? 'url').toLowerCase()) ?? -1;
  if (wanted !== undefined && named === -1) throw refuse(`no column is headed "${wanted}"`);
  if (!table || named !== -1) return table && { ...table, column: named };

  const columnsWith = (test: (cell: string) => boolean): number[] => [
    ...new Set(table.data.flatMap((row) => row.flatMap((cell, i) => (test(cell) ? [i] : [])))),
  ];
  const isHeaded = (column: number): boolean => /url|uri|link|href/i.test(table.heading[column] ?? '');
  const columns = [columnsWith(isFullUrl), columnsWith(looksLikeUrl)]
    .flatMap((found) => [found.filter(isHeaded), found])
    .find((found) => found.length > 0) ?? [0];
  if (columns.length === 1) return { ...table, column: columns[0] };
  throw refuse(
    `several columns hold URLs (${columns.map((column) => table.heading[column] ?? column + 1).join(', ')}); choose one by its heading with --column`,
  );
}

/** Most programs that write tabs quote nothing, so a cell may just happen to start with a quotation. */
const UNQUOTED_CELL = /(?<=^|\t)"[^"\t\n]+"[^"\t\n]+[^\t\n]*/gm;
const quote = (cell: string): string => `"${cell.replaceAll('"', '""')}"`;

async function* columnOf(
  batches: AsyncIterable<string[]>,
  { delimiter, column, skipped }: CsvLayout,
  file: string,
): AsyncGenerator<string[]> {
  const { parse } = await import('fast-csv');
  async function* text(): AsyncGenerator<string> {
    for await (const lines of batches) {
      const joined = `${lines.slice(skipped).join('\n')}\n`;
      if (lines.length > skipped) yield delimiter === '\t' ? joined.replace(UNQUOTED_CELL, quote) : joined;
      skipped = Math.max(0, skipped - lines.length);
    }
  }
  const cells: string[] = [];
  try {
    for await (const row of through<string[]>(text(), parse({ delimiter }))) {
      if (cells.push(row[column] ?? '') === 1000) yield cells.splice(0);
    }
  } catch (error) {
    throw error instanceof SurtkitError
      ? error
      : new SurtkitError('unsupported', `unreadable CSV: ${(error as Error).message.slice(0, 200)}`, { file });
  }
  yield cells;
}

/**
 * The URLs of a text with one to a line, or of a CSV export with a URL column, in batches and as they are written.
 * Blank lines and `#` comments are passed over, and so, with a warning, is whatever else is no URL.
 */
export async function* readUrlList(
  input: TextInput,
  { column, onWarning }: UrlListOptions = {},
): AsyncGenerator<string[]> {
  const file = nameOfInput(input);
  const source = readLines(input);
  const sample: string[] = [];
  for (let next; sample.length < SAMPLE_LINES && !sample.some(isFullUrl) && !(next = await source.next()).done;)
    for (const line of next.value) sample.push(line);
  const table = findTable(
    sample.slice(0, SAMPLE_LINES).map((line) => line.slice(0, 8192)),
    file,
    column,
  );
  async function* lines(): AsyncGenerator<string[]> {
    yield sample;
    yield* source;
  }

  let [row, passedOver, example] = [table?.skipped ?? 0, 0, ''];
  for await (const texts of table ? columnOf(lines(), table, file) : lines()) {
    const urls: string[] = [];
    for (const text of texts) {
      row++;
      let url = text.trim();
      if (!WEB_URL.test(url)) {
        if (url.startsWith('"') && url.endsWith('"')) url = url.slice(1, -1).replaceAll('""', '"').trim();
        if (url === '' || url.startsWith('#')) continue;
        if (!looksLikeUrl(url)) {
          if (passedOver++ === 0) example = `${table ? 'row' : 'line'} ${row}: ${JSON.stringify(url.slice(0, 60))}`;
          continue;
        }
      }
      urls.push(url);
    }
    yield urls;
  }
  if (passedOver > 0) onWarning?.(`${file}: passed over ${passedOver} with no URL, the first in ${example}`);
}
