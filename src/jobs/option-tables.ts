import {
  BOOLEAN,
  FUNCTION,
  hasMethod,
  INTERNAL,
  isText,
  NUMBER,
  TEXT,
  TEXTS,
  type Kind,
  type OptionTable,
} from '../core/options.js';
import { OUTPUT_OPTIONS, SCAN_OPTIONS } from '../formats/option-tables.js';
import { INDEX_ARCHIVES_OPTIONS } from '../indexer/option-tables.js';
import { ACCESS_OPTIONS, type AccessOptions } from '../lookup/access/options.js';
import { INDEX, QUERY_OPTIONS } from '../lookup/option-tables.js';
import { ARCHIVES } from '../retrieve/option-tables.js';
import type { SortOptions } from '../sort/sorter.js';
import { SURT_OPTIONS } from '../url/option-tables.js';
import type { AuditOptions } from './audit/audit.js';
import type { IndexOptions, WriteIndexOptions } from './index/index-archives.js';
import type { UrlFilterOptions } from './links/url-filter.js';
import type { UrlListOptions } from './links/url-list.js';
import type { MergeOptions } from './merge/merge.js';
import type { RekeyOptions } from './rekey/rekey.js';
import type { SampleOptions } from './sample/sample.js';
import type { Selection } from './selection.js';
import type { StatsOptions } from './stats/stats.js';
import { PAGE_READING_OPTIONS, type ContainingOptions } from './text/options.js';

export const TEXT_INPUT: Kind = {
  description: 'a path or a stream',
  accepts: (value) => isText(value) || hasMethod(value, Symbol.asyncIterator),
};

export const URL_TEXT: Kind = {
  description: 'a string or a URL',
  accepts: (value) => isText(value) || value instanceof URL,
};

const SORT_OPTIONS: OptionTable<SortOptions> = { memory: NUMBER, tempDir: TEXT };

export const INDEX_OPTIONS: OptionTable<IndexOptions> = {
  ...INDEX_ARCHIVES_OPTIONS,
  dirRoot: TEXT,
  threads: NUMBER,
  rangeSize: INTERNAL,
};

export const WRITE_INDEX_OPTIONS: OptionTable<WriteIndexOptions> = {
  ...INDEX_OPTIONS,
  ...OUTPUT_OPTIONS,
  ...SORT_OPTIONS,
  sort: BOOLEAN,
};

const REWRITE_OPTIONS: OptionTable<Omit<MergeOptions, keyof AccessOptions>> = {
  ...SCAN_OPTIONS,
  ...OUTPUT_OPTIONS,
  ...SORT_OPTIONS,
  threads: NUMBER,
  dropArchives: TEXTS,
  dropPrefixes: TEXTS,
};

export const MERGE_OPTIONS: OptionTable<MergeOptions> = { ...REWRITE_OPTIONS, ...ACCESS_OPTIONS };

export const REKEY_OPTIONS: OptionTable<RekeyOptions> = { ...REWRITE_OPTIONS, ...SURT_OPTIONS };

export const AUDIT_OPTIONS: OptionTable<AuditOptions> = {
  ...SCAN_OPTIONS,
  ...SURT_OPTIONS,
  threads: NUMBER,
  archives: ARCHIVES,
  verify: BOOLEAN,
};

const SELECTION_OPTIONS: OptionTable<Selection> = {
  ...QUERY_OPTIONS,
  ...SORT_OPTIONS,
  threads: NUMBER,
  url: URL_TEXT,
};

export const STATS_OPTIONS: OptionTable<StatsOptions> = {
  ...SELECTION_OPTIONS,
  ...PAGE_READING_OPTIONS,
  by: TEXTS,
  containing: TEXT,
};

export const CONTAINING_OPTIONS: OptionTable<ContainingOptions> = {
  ...QUERY_OPTIONS,
  ...PAGE_READING_OPTIONS,
  url: URL_TEXT,
};

export const SAMPLE_OPTIONS: OptionTable<SampleOptions> = {
  ...SELECTION_OPTIONS,
  size: NUMBER,
  perYear: BOOLEAN,
  distinctUrls: BOOLEAN,
  seed: NUMBER,
};

const SCOPE: Kind = { description: 'a Scope', accepts: (value) => hasMethod(value, 'covers') };

export const URL_FILTER_OPTIONS: OptionTable<UrlFilterOptions> = {
  ...QUERY_OPTIONS,
  allow: SCOPE,
  deny: SCOPE,
  unique: BOOLEAN,
  missingFrom: INDEX,
};

export const URL_LIST_OPTIONS: OptionTable<UrlListOptions> = { column: TEXT, onWarning: FUNCTION };
