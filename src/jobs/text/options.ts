import { FUNCTION, NUMBER, type OptionTable } from '../../core/options.js';
import type { ReportOptions } from '../../core/reporting.js';
import { REMOTE_OPTIONS } from '../../http/option-tables.js';
import type { Query } from '../../lookup/query.js';
import type { ThreadOptions } from '../../node/threads/pool.js';
import type { RetrieveOptions } from '../../retrieve/archive-finder.js';
import { ARCHIVES } from '../../retrieve/option-tables.js';

/** How the pages are read whose text is searched. `onDamage` is told of each that cannot be. */
export interface PageReadingOptions
  extends Omit<RetrieveOptions, 'index'>, Omit<ReportOptions, 'onWarning'>, ThreadOptions {}

/** Options of {@link capturesContaining}. */
export interface ContainingOptions extends Omit<Query, 'signal'>, PageReadingOptions {
  /** A URL or pattern. Default: the whole index. */
  readonly url?: string | URL;
}

export const PAGE_READING_OPTIONS: OptionTable<PageReadingOptions> = {
  ...REMOTE_OPTIONS,
  archives: ARCHIVES,
  threads: NUMBER,
  onDamage: FUNCTION,
  onProgress: FUNCTION,
};
