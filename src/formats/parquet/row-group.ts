import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';
import { joinBytes } from '../../node/threads/task.js';
import type { ColumnPages } from './column-chunks.js';
import { newSnappy } from './snappy.js';

/** The sizes of a column's pages with their headers. The dictionary comes first, and has size 0 if there is none. */
export interface ColumnLayout {
  readonly dictionarySize: number;
  readonly size: number;
  readonly uncompressedSize: number;
}

/** What the file's footer needs to know of a row group that another thread has encoded. */
export interface RowGroupLayout {
  readonly rows: number;
  readonly columns: readonly ColumnLayout[];
  /** The names of the fields that were dropped, since the table has no column for them. */
  readonly dropped: readonly string[];
  readonly hasLabelledDigests: boolean;
  readonly hasBareDigests: boolean;
}

type PageKind = Omit<Parameters<typeof writePageHeader>[1], 'compressed_page_size' | 'uncompressed_page_size'>;

function dataPage(rows: number, hasDictionary: boolean): PageKind {
  return {
    type: 'DATA_PAGE',
    data_page_header: {
      num_values: rows,
      encoding: hasDictionary ? 'RLE_DICTIONARY' : 'PLAIN',
      definition_level_encoding: 'RLE',
      repetition_level_encoding: 'RLE',
    },
  };
}

/** Compresses the pages of each column, and joins them with their headers. */
export function packColumns(
  rows: number,
  columns: readonly { finish(rows: number): ColumnPages }[],
): { buffer: ArrayBuffer; layouts: ColumnLayout[] } {
  // Each row group gets its own compressor. A shared one keeps state, so the output would depend on thread scheduling.
  const compress = newSnappy();
  const pieces: Uint8Array[] = [];
  const layouts = columns.map((column) => {
    const layout = { dictionarySize: 0, size: 0, uncompressedSize: 0 };
    const addPage = (kind: PageKind, page: Uint8Array): void => {
      const stored = compress(page);
      const header = new ByteWriter();
      writePageHeader(header, { ...kind, uncompressed_page_size: page.length, compressed_page_size: stored.length });
      pieces.push(header.getBytes(), stored);
      layout.size += header.offset + stored.length;
      layout.uncompressedSize += header.offset + page.length;
    };
    const { data, dictionary } = column.finish(rows);
    if (dictionary) {
      const header = { num_values: dictionary.count, encoding: 'PLAIN' } as const;
      addPage({ type: 'DICTIONARY_PAGE', dictionary_page_header: header }, dictionary.data);
      layout.dictionarySize = layout.size;
    }
    addPage(dataPage(rows, dictionary !== undefined), data);
    return layout;
  });
  return { buffer: joinBytes(pieces), layouts };
}
