// What `lookup --containing` adds to a lookup.
import { STANDARD_FIELDS } from '../cdx/capture.js';
import { impliedFormat } from '../formats/index-output.js';
import { keepMatches, quoteMatches, TextSearch } from '../jobs/text/text-search.js';
import type { Index } from '../lookup/index.js';
import type { Query } from '../lookup/query.js';
import type { ThreadOptions } from '../node/threads/pool.js';
import { destinationOf, outputOptionsOf, pick, remoteOptionsOf, type FormatFlags } from './options.js';
import type { QueryFlags } from './query-options.js';
import { Reporter } from './reporter.js';

/** In a table, the snippet gets a column, and is not packed into `extra`. */
const CSV_FIELDS = ['urlkey', 'timestamp', ...STANDARD_FIELDS, 'snippet'];
const FORMATS_WITH_SNIPPET = ['cdxj', 'json', 'csv'];

/** Calls `print` with a query that keeps only the pages with `text`, and with the fields to print. */
export async function printContaining(
  index: Index,
  text: string,
  query: Omit<Query, 'signal'>,
  flags: QueryFlags & FormatFlags & ThreadOptions,
  print: (query: Query, fields: readonly string[] | undefined) => Promise<boolean>,
): Promise<boolean> {
  const reporter = Reporter.for(flags);
  const reading = { ...pick(flags, 'archives', 'threads'), ...remoteOptionsOf(flags), ...reporter.options };
  const search = new TextSearch(index, text, { ...query, ...reading });
  const format = impliedFormat(destinationOf(flags), outputOptionsOf(flags)) ?? 'cdxj';
  const stage = search.stage(FORMATS_WITH_SNIPPET.includes(format) ? quoteMatches : keepMatches);
  const fields = flags.fields ?? (format === 'csv' ? CSV_FIELDS : undefined);
  return reporter.watch(print({ ...query, stage }, fields).finally(() => search.close()));
}
