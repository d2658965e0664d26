import {
  BOOLEAN,
  FUNCTION,
  hasMethod,
  INTERNAL,
  isText,
  NUMBER,
  TEXT,
  type Kind,
  type OptionTable,
} from '../../core/options.js';
import type { ReportOptions } from '../../core/reporting.js';
import { REMOTE_OPTIONS } from '../../http/option-tables.js';
import { QUERY_OPTIONS } from '../../lookup/option-tables.js';
import type { Query } from '../../lookup/query.js';
import type { ThreadOptions } from '../../node/threads/pool.js';
import type { RetrieveOptions } from '../../retrieve/archive-finder.js';
import { ARCHIVES } from '../../retrieve/option-tables.js';
import type { SortOptions } from '../../sort/sorter.js';
import type { UrlList } from './selection.js';

/** Options of {@link extractCaptures}. */
export interface ExtractOptions
  extends Omit<Query, 'fields' | 'signal'>, Omit<RetrieveOptions, 'index'>, ReportOptions, SortOptions, ThreadOptions {
  /** A URL or pattern, or a list of those. Default: the whole index. */
  readonly url?: string | URL | UrlList;
  /** Take only the pages whose text holds these words, and these phrases in double quotes. */
  readonly containing?: string;
  /** Write every capture to a folder, and not just the latest good one of each URL. */
  readonly all?: boolean;
  /** Check each record against its own digests, and report a mismatch as damage. Default: true. */
  readonly verify?: boolean;
  /**
   * False turns off the fast path that copies gzip members after checking them in threads.
   * @internal
   */
  readonly shortcut?: boolean;
}

/** What an extraction did. */
export interface ExtractSummary {
  /** How many captures were selected. If none was, nothing is written. */
  readonly selected: number;
  /** How many records, files or pages were written. */
  readonly written: number;
  /** How many damaged records, and revisits without an original, were reported. */
  readonly damaged: number;
}

const URLS: Kind = {
  description: 'a string, a URL or a list of those',
  accepts: (value) =>
    isText(value) ||
    value instanceof URL ||
    hasMethod(value, Symbol.iterator) ||
    hasMethod(value, Symbol.asyncIterator),
};

const queryOptions: Omit<typeof QUERY_OPTIONS, 'fields'> & { fields?: Kind } = { ...QUERY_OPTIONS };
delete queryOptions.fields;

export const EXTRACT_OPTIONS: OptionTable<ExtractOptions> = {
  ...queryOptions,
  ...REMOTE_OPTIONS,
  url: URLS,
  archives: ARCHIVES,
  containing: TEXT,
  all: BOOLEAN,
  verify: BOOLEAN,
  shortcut: INTERNAL,
  threads: NUMBER,
  memory: NUMBER,
  tempDir: TEXT,
  onDamage: FUNCTION,
  onProgress: FUNCTION,
  onWarning: FUNCTION,
};
