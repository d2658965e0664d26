// The library calls that search page text. They load the search, and with it the HTML parser, only when they are used.
import type { Capture } from '../../cdx/capture.js';
import { checkArgument, checkOptions, pickOptions, TEXT } from '../../core/options.js';
import type { Index } from '../../lookup/index.js';
import { checkQuery, INDEX, QUERY_OPTIONS } from '../../lookup/option-tables.js';
import type { Query } from '../../lookup/query.js';
import { extractCaptures as extractSelection } from '../extract/extract.js';
import { EXTRACT_OPTIONS, type ExtractOptions, type ExtractSummary } from '../extract/options.js';
import { CONTAINING_OPTIONS } from '../option-tables.js';
import type { ContainingOptions } from './options.js';

/**
 * The captures whose page text holds all the words, and all the phrases in double quotes, of `text`. Each has a
 * `snippet` among its `extra` fields. A page that cannot be read is reported to `onDamage`; without that, it is thrown
 * after the last capture.
 *
 * @example
 * ```ts
 * for await (const { url, extra } of capturesContaining(index, '"sea level" rise')) console.log(url, extra.snippet);
 * ```
 */
export async function* capturesContaining(
  index: Index,
  text: string,
  options: ContainingOptions = {},
): AsyncGenerator<Capture, void> {
  checkArgument('the index', index, INDEX);
  checkArgument('the text', text, TEXT);
  checkQuery(options, CONTAINING_OPTIONS);
  const { quoteMatches, TextSearch } = await import('./text-search.js');
  const search = new TextSearch(index, text, options);
  try {
    const query = { ...pickOptions<Query>(options, QUERY_OPTIONS), stage: search.stage(quoteMatches) };
    yield* options.url === undefined ? index.scan(query) : index.lookup(options.url, query);
  } finally {
    await search.close();
  }
  search.throwUnreported();
}

/**
 * Writes captures out: as a self-contained WARC (`.warc.gz`), as a WACZ (`.wacz`), as the text of pages (`.jsonl`), or
 * as files in a new folder (a path that ends in `/`). Repeating the call resumes an interrupted download. Damage is
 * reported to `onDamage`; without that, it is thrown once the rest has been written.
 *
 * @example
 * ```ts
 * await extractCaptures(index, 'site.warc.gz', { url: '*.example.com', archives: 'crawl/' });
 * ```
 */
export async function extractCaptures(
  index: Index,
  output: string,
  options: ExtractOptions = {},
): Promise<ExtractSummary> {
  checkArgument('the index', index, INDEX);
  checkOptions(options, EXTRACT_OPTIONS);
  if (options.containing === undefined) return extractSelection(index, output, options);
  const { keepMatches, TextSearch } = await import('./text-search.js');
  const search = new TextSearch(index, options.containing, { ...options, onProgress: undefined });
  const extracting = extractSelection(index, output, { ...options, stage: search.stage(keepMatches) });
  const summary = await extracting.finally(() => search.close());
  search.throwUnreported();
  return { ...summary, damaged: summary.damaged + search.unread };
}
