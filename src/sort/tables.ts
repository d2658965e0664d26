import { blankCapture, setField, type Capture } from '../cdx/capture.js';
import { formatCdxj } from '../cdx/cdxj.js';
import { toTimestamp } from '../cdx/timestamp.js';
import { SurtkitError } from '../errors.js';
import type { Head } from '../lookup/head.js';
import { unguard } from '../output/csv.js';
import { FIELD_OF_COLUMN } from '../output/parquet-columns.js';
import { through } from '../source/node/through.js';
import type { ByteSource } from '../source/source.js';
import { escapeBlanks } from '../url/percent.js';

const LINES_PER_CHUNK = 2000;

function toLine(urlkey: string, timestamp: string, fields: Iterable<[string, unknown]>): string {
  const capture: Capture = blankCapture(escapeBlanks(urlkey), escapeBlanks(timestamp));
  for (const [name, value] of fields) setField(capture, name, value);
  return `${formatCdxj(capture)}\n`;
}

const unreadable = (error: unknown, format: string, file: string): unknown =>
  error instanceof SurtkitError
    ? error
    : new SurtkitError('damaged', `unreadable ${format}: ${(error as Error).message.slice(0, 200)}`, { file });

/** A column without a heading is passed over. */
function toFieldName(heading: string | null | undefined): string | undefined {
  const name = heading?.trim();
  return /^(?:urlkey|timestamp|url|mime|status|digest|length|offset|filename|extra)$/i.test(name ?? '')
    ? name!.toLowerCase()
    : name || undefined;
}

/** Reads the CSV that surtkit writes, as CDXJ. */
export async function* csvToLines(
  pieces: AsyncIterable<Buffer>,
  { delimiter, linesAbove }: Extract<Head, { kind: 'csv' }>,
  file: string,
): AsyncGenerator<Buffer> {
  const { parse } = await import('fast-csv');
  const lines: string[] = [];
  let row = linesAbove + 1;
  try {
    const rows = through<Record<string, string>>(
      pieces,
      parse({ delimiter, skipLines: linesAbove, trim: true, headers: (names) => names.map(toFieldName) }),
    );
    for await (const { urlkey, timestamp, extra, ...cells } of rows) {
      row++;
      if (!urlkey && !timestamp) continue;
      const fields = Object.entries(cells).flatMap(([name, cell]): [string, unknown][] =>
        cell ? [[name, unguard(cell)]] : [],
      );
      // A spreadsheet turns a timestamp into 2.01401E+13.
      if (!/^\d{4,}$/.test(timestamp)) throw new Error(`the timestamp of row ${row} is "${timestamp}"`);
      if (cells.url === '' && fields.length === 0 && !extra) throw new Error(`row ${row} ends after its timestamp`);
      lines.push(
        toLine(unguard(urlkey), timestamp, [...fields, ...Object.entries(JSON.parse(extra || '{}') as object)]),
      );
      if (lines.length === LINES_PER_CHUNK) yield Buffer.from(lines.splice(0).join(''));
    }
  } catch (error) {
    throw unreadable(error, 'CSV', file);
  }
  yield Buffer.from(lines.join(''));
}

function timestampOf(time: Date | null): string {
  if (!time) return '0'.repeat(14);
  return toTimestamp(time) + (time.getUTCMilliseconds() === 0 ? '' : time.toISOString().slice(-4, -1));
}

/** Reads a table with Common Crawl's columns, as CDXJ, a row group at a time. */
export async function* parquetToLines(source: ByteSource): AsyncGenerator<Buffer> {
  const { parquetMetadataAsync, parquetReadObjects } = await import('hyparquet');
  const slice = async (start: number, end = source.size): Promise<ArrayBuffer> =>
    new Uint8Array(await source.read(start, end - start)).buffer;
  const file = { byteLength: source.size, slice };
  try {
    const metadata = await parquetMetadataAsync(file);
    const stored = Object.keys(FIELD_OF_COLUMN).filter(
      (column) => column !== 'url_surtkey' && metadata.schema.some(({ name }) => name === column),
    );
    let rowStart = 0;
    for (const group of metadata.row_groups) {
      const rowEnd = rowStart + Number(group.num_rows);
      const rows = await parquetReadObjects({
        file,
        metadata,
        rowStart,
        rowEnd,
        columns: ['url_surtkey', 'fetch_time', ...stored],
      });
      const lines = rows.map((row: Record<string, unknown>) => {
        const fields = stored.flatMap((column): [string, unknown][] =>
          row[column] === null
            ? []
            : [[FIELD_OF_COLUMN[column], typeof row[column] === 'bigint' ? Number(row[column]) : row[column]]],
        );
        return toLine(row.url_surtkey as string, timestampOf(row.fetch_time as Date | null), fields);
      });
      yield Buffer.from(lines.join(''));
      rowStart = rowEnd;
    }
  } catch (error) {
    throw unreadable(error, 'Parquet', source.name);
  }
}
