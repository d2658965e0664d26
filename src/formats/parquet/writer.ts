import { ByteWriter, ParquetWriter } from 'hyparquet-writer';
import { NUMBER_FIELDS, type Capture } from '../../cdx/capture.js';
import { DIGEST_LABELS } from '../lines.js';
import { COLUMNS, hasSha1Label, toRow, type Row } from './columns.js';
import { DIGEST_LABEL_KEY, FIELD_OF_COLUMN, SHA1_LABEL } from './fields.js';

const ROWS_PER_GROUP = 20_000;

const TYPES = {
  text: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  int16: { type: 'INT32', converted_type: 'INT_16' },
  int32: { type: 'INT32' },
  int64: { type: 'INT64' },
  time: { type: 'INT64', converted_type: 'TIMESTAMP_MILLIS' },
} as const;

const STORED_FIELDS = new Set(Object.values(FIELD_OF_COLUMN));

function toColumns(rows: readonly Row[]): { name: string; data: unknown[]; offsetIndex: boolean }[] {
  return Object.entries(COLUMNS).map(([name, [type, valueOf]]) => {
    const isWide = TYPES[type].type === 'INT64';
    const data = rows.map((row) => {
      const value = valueOf(row);
      if (value === undefined) return null;
      return isWide ? BigInt(value) : value;
    });
    return { name, data, offsetIndex: false };
  });
}

/** Captures as Common Crawl's table, a row group at a time. Fields that it has no column for are added to `dropped`. */
export async function* toParquet(batches: AsyncIterable<Capture[]>, dropped: Set<string>): AsyncGenerator<Uint8Array> {
  const columns = Object.entries(COLUMNS).map(([name, [type]]) => ({
    name,
    repetition_type: 'OPTIONAL' as const,
    ...TYPES[type],
  }));
  const bytes = new ByteWriter();
  const kvMetadata: { key: string; value: string }[] = [];
  const file = new ParquetWriter({
    writer: bytes,
    statistics: false,
    kvMetadata,
    schema: [{ name: 'root', num_children: columns.length }, ...columns],
  });
  const takeWritten = (): Uint8Array => {
    const written = new Uint8Array(bytes.buffer, 0, bytes.index);
    bytes.index = 0;
    return written;
  };

  const rows: Row[] = [];
  let hasLabelledDigests = false;
  let hasBareDigests = false;
  const writeGroup = async (): Promise<void> =>
    file.write({ columnData: toColumns(rows.splice(0)), rowGroupSize: Infinity });
  for await (const captures of batches) {
    for (const capture of captures) {
      for (const name in capture.extra) if (!STORED_FIELDS.has(name) || NUMBER_FIELDS.has(name)) dropped.add(name);
      const row = toRow(capture, rows.at(-1));
      if (row.time === undefined) dropped.add('timestamps that are no dates');
      rows.push(row);
      if (capture.digest === undefined) continue;
      hasLabelledDigests ||= hasSha1Label(capture.digest);
      hasBareDigests ||= !capture.digest.includes(':');
    }
    if (rows.length < ROWS_PER_GROUP) continue;
    await writeGroup();
    yield takeWritten();
  }
  if (rows.length > 0) await writeGroup();
  if (hasLabelledDigests && hasBareDigests) dropped.add(DIGEST_LABELS);
  else if (hasLabelledDigests) kvMetadata.push({ key: DIGEST_LABEL_KEY, value: SHA1_LABEL });
  await file.finish();
  yield takeWritten();
}
