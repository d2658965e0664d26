// The search, and with it the HTML parser, is loaded only when this is called.
import type { Capture } from '../../cdx/capture.js';
import { checkArgument, pickOptions, TEXT } from '../../core/options.js';
import type { Index } from '../../lookup/index.js';
import { checkQuery, INDEX, QUERY_OPTIONS } from '../../lookup/option-tables.js';
import type { Query } from '../../lookup/query.js';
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
