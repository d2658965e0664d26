import { parquetMetadataAsync, parquetSchema, type RowGroup, type SchemaTree } from 'hyparquet';
import { blankCapture, setField } from '../../cdx/capture.js';
import { cdxjLineOf } from '../../cdx/cdxj.js';
import type { ByteSource } from '../../core/byte-source.js';
import { escapeBlanks } from '../../url/percent.js';
import { unreadable } from '../csv-reader.js';
import { DIGEST_LABEL_KEY, FIELD_OF_COLUMN, parquetTimestamp, SHA1_LABEL } from './fields.js';
import { ColumnReader } from './pages.js';

const ROWS_PER_CHUNK = 1000;

/** Columns that repeat a part of the URL or of the file name. */
const DERIVED_COLUMN = /^(?:url_(?:host_\w+|protocol|port|path|query)|warc_segment|crawl|subset)$/;

function openColumn(source: ByteSource, schema: SchemaTree, group: RowGroup, name: string): ColumnReader {
  const node = schema.children.find(({ element }) => element.name === name);
  const column = group.columns.find(({ meta_data }) => meta_data?.path_in_schema.join() === name)?.meta_data;
  if (!node || !column || node.element.repetition_type === 'REPEATED')
    throw new Error(`it has no plain column ${name}, as Common Crawl's table has`);
  return new ColumnReader(source, column, [schema, node]);
}

/** `columns` holds the keys, the times, and then the values of `fields`. */
function toLines([keys, times, ...columns]: unknown[][], fields: readonly string[], hadLabels: boolean): Buffer {
  const lines = keys.map((key, row) => {
    const time = times[row];
    if (typeof key !== 'string') throw new Error('a row has no url_surtkey');
    if (time !== null && !(time instanceof Date)) throw new Error('the column fetch_time holds no timestamps');
    const capture = blankCapture(escapeBlanks(key), parquetTimestamp(time?.getTime()));
    for (let column = 0; column < fields.length; column++) {
      const value = columns[column][row];
      if (value !== null) setField(capture, fields[column], typeof value === 'bigint' ? String(value) : value);
    }
    if (hadLabels && capture.digest?.includes(':') === false) capture.digest = SHA1_LABEL + capture.digest;
    return `${cdxjLineOf(capture)}\n`;
  });
  return Buffer.from(lines.join(''));
}

/** Reads a table with Common Crawl's columns, as CDXJ. It holds one page of each column at a time. */
export async function* parquetToLines(
  source: ByteSource,
  onWarning?: (message: string) => void,
): AsyncGenerator<Buffer> {
  const slice = async (start: number, end = source.size): Promise<ArrayBuffer> =>
    new Uint8Array(await source.read(start, end - start)).buffer;
  try {
    const metadata = await parquetMetadataAsync({ byteLength: source.size, slice });
    const schema = parquetSchema(metadata);
    const names = schema.children.map(({ element }) => element.name);
    const stored = Object.keys(FIELD_OF_COLUMN).filter((name) => name !== 'url_surtkey' && names.includes(name));
    const wanted = ['url_surtkey', 'fetch_time', ...stored];
    const fields = stored.map((name) => FIELD_OF_COLUMN[name]);
    const hadLabels = metadata.key_value_metadata?.some(({ key }) => key === DIGEST_LABEL_KEY) === true;
    for (const group of metadata.row_groups) {
      const readers = wanted.map((name) => openColumn(source, schema, group, name));
      for (let left = Number(group.num_rows); left > 0; left -= ROWS_PER_CHUNK) {
        const columns: unknown[][] = [];
        for (const reader of readers) columns.push(await reader.read(Math.min(left, ROWS_PER_CHUNK)));
        yield toLines(columns, fields, hadLabels);
      }
    }
    const unknown = names.filter((name) => !wanted.includes(name) && !DERIVED_COLUMN.test(name));
    if (unknown.length > 0) onWarning?.(`${source.name}: these columns were left out: ${unknown.join(', ')}`);
  } catch (error) {
    throw unreadable(error, 'Parquet', source.name);
  }
}
