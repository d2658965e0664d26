import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { DIGEST_LABELS } from '../lines.js';
import { bytesOfRows, type EncodedRows, type TableWriter } from '../rows/table.js';
import { COLUMN_TYPES, COLUMNS } from './columns.js';
import { ParquetEncoder } from './encoder.js';
import { DIGEST_LABEL_KEY, SHA1_LABEL } from './fields.js';
import type { RowGroupLayout } from './row-group.js';

type RowGroup = Parameters<typeof writeMetadata>[1]['row_groups'][number];

const MAGIC = Buffer.from('PAR1');

const ELEMENTS = Object.entries(COLUMNS).map(([name, [type]]) => ({
  name,
  repetition_type: 'OPTIONAL' as const,
  ...COLUMN_TYPES[type],
}));

/** What the footer says of a row group that starts at `start`. */
function describeGroup({ rows, columns }: RowGroupLayout, start: number): RowGroup {
  const chunks: RowGroup['columns'] = [];
  let offset = start;
  for (const [column, { dictionarySize, size, uncompressedSize }] of columns.entries()) {
    const hasDictionary = dictionarySize > 0;
    chunks.push({
      file_offset: BigInt(offset),
      meta_data: {
        type: ELEMENTS[column].type,
        encodings: hasDictionary ? ['PLAIN', 'RLE', 'RLE_DICTIONARY'] : ['PLAIN', 'RLE'],
        path_in_schema: [ELEMENTS[column].name],
        codec: 'SNAPPY',
        num_values: BigInt(rows),
        total_uncompressed_size: BigInt(uncompressedSize),
        total_compressed_size: BigInt(size),
        data_page_offset: BigInt(offset + dictionarySize),
        dictionary_page_offset: hasDictionary ? BigInt(offset) : undefined,
      },
    });
    offset += size;
  }
  return {
    columns: chunks,
    num_rows: BigInt(rows),
    total_byte_size: BigInt(columns.reduce((sum, { uncompressedSize }) => sum + uncompressedSize, 0)),
    total_compressed_size: BigInt(offset - start),
  };
}

function footerOf(groups: RowGroup[], hadLabels: boolean): Uint8Array {
  const footer = new ByteWriter();
  writeMetadata(footer, {
    version: 2,
    created_by: 'surtkit',
    schema: [{ name: 'root', num_children: ELEMENTS.length }, ...ELEMENTS],
    num_rows: groups.reduce((sum, group) => sum + group.num_rows, 0n),
    row_groups: groups,
    key_value_metadata: hadLabels ? [{ key: DIGEST_LABEL_KEY, value: SHA1_LABEL }] : [],
    metadata_length: 0,
  });
  footer.appendBytes(MAGIC);
  return footer.getBytes();
}

async function* joinGroups(parts: AsyncIterable<EncodedRows>, dropped: Set<string>): AsyncGenerator<Uint8Array> {
  const groups: RowGroup[] = [];
  let offset = MAGIC.length;
  let hasLabelledDigests = false;
  let hasBareDigests = false;
  for await (const part of parts) {
    const layout = part.layout!;
    if (layout.rows === 0) continue;
    if (groups.length === 0) yield MAGIC;
    yield bytesOfRows(part);
    groups.push(describeGroup(layout, offset));
    offset += part.size;
    for (const name of layout.dropped) dropped.add(name);
    hasLabelledDigests ||= layout.hasLabelledDigests;
    hasBareDigests ||= layout.hasBareDigests;
  }
  if (groups.length === 0) yield MAGIC;
  if (hasLabelledDigests && hasBareDigests) dropped.add(DIGEST_LABELS);
  yield footerOf(groups, hasLabelledDigests && !hasBareDigests);
}

/** Writes Common Crawl's table. Each part is a row group. */
export const PARQUET_WRITER: TableWriter = {
  groupSize: 4 << 20,
  encoder: (size) => new ParquetEncoder(size),
  join: (parts, _, dropped) => joinGroups(parts, dropped),
};
