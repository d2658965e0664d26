import { IndexLine } from '../cdx/line.js';
import type { ByteString } from '../core/byte-string.js';
import { pickOptions, urlText } from '../core/options.js';
import { LineFormat, textPieces, toChunk } from '../formats/lines.js';
import type { Index } from '../lookup/index.js';
import { QUERY_OPTIONS } from '../lookup/option-tables.js';
import type { Query } from '../lookup/query.js';
import { targetOf } from '../lookup/ranges.js';
import { batchesOf } from '../lookup/scan.js';
import { asBuffer } from '../node/file.js';
import { Pool, type ThreadOptions } from '../node/threads/pool.js';
import { Sorter, type SortOptions } from '../sort/sorter.js';

/** Some of an index's captures: those of a lookup, or without `url` those of the whole index. */
export interface Selection extends Query, SortOptions, ThreadOptions {
  readonly url?: string | URL;
  readonly signal?: AbortSignal;
}

/** Sorts lines on this thread, in bounded memory. */
export async function* sortTexts(
  batches: AsyncIterable<ByteString[]>,
  options: SortOptions & { signal?: AbortSignal },
): AsyncGenerator<ByteString[]> {
  async function* chunks(): AsyncGenerator<Buffer> {
    for await (const texts of batches) yield toChunk(texts);
  }
  const { memory = 64 << 20, tempDir, signal } = options;
  const sorter = new Sorter(new Pool(1, signal), { memory, tempDir });
  for await (const chunk of sorter.sort(chunks()))
    for (const { text } of textPieces(asBuffer(chunk))) yield text.split('\n').slice(0, -1);
}

/** The selected lines in the order of their keys, so that the captures of a URL, and the URLs of a host, come together. */
export async function* linesByKey(index: Index, selection: Selection): AsyncGenerator<IndexLine[]> {
  const { url, reverse, closest } = selection;
  const query = pickOptions<Query>(selection, QUERY_OPTIONS);
  const batches = batchesOf((url === undefined ? index.scan(query) : index.lookup(url, query)).nextLines);
  if (!reverse && closest === undefined && (url === undefined || targetOf(urlText(url), query).match !== 'exact')) {
    yield* batches;
    return;
  }
  const format = new LineFormat(undefined);
  async function* texts(): AsyncGenerator<ByteString[]> {
    for await (const lines of batches) yield lines.map((line) => format.ofLine(line));
  }
  for await (const sorted of sortTexts(texts(), selection)) yield sorted.map((text) => IndexLine.parse(text)!);
}
