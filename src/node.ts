/**
 * All of `surtkit`, and what needs files, threads or sockets.
 *
 * @packageDocumentation
 */
export * from './index.js';
export { openIndex } from './lookup/node/open.js';

export type { ThreadOptions } from './threads/pool.js';
export { readCapture, readPayload } from './retrieve/read-capture.js';
export type { RetrieveOptions } from './retrieve/retriever.js';

export type { Destination } from './output/destination.js';
export type { FormatName, OutputOptions } from './output/formats.js';
export { writeCaptures } from './output/write-captures.js';
export type { ZipNumOptions } from './output/zipnum.js';

export type { DropOptions } from './sort/convert.js';
export type { IndexInput, Progress, ReportOptions, ScanOptions } from './sort/index-reader.js';
export { mergeIndexes, type MergeOptions, type MergeSummary } from './sort/merge.js';
export type { SortOptions } from './sort/sorter.js';

export { indexArchives, writeIndex, type IndexOptions, type WriteIndexOptions } from './indexer/index-archives.js';
export type { ArchiveInput, InputOptions, NamedArchive } from './indexer/inputs.js';
export type { ReadOptions } from './indexer/range-task.js';
export type { CaptureOptions } from './indexer/recipe.js';
export type { IndexSummary } from './indexer/tally.js';
export { updateIndexes, type UpdateSummary } from './indexer/update-indexes.js';
export { captureOfRecord, type RecordOptions, type WarcioHeaders, type WarcioRecord } from './indexer/warcio-record.js';

export type { SpellingName } from './url/spellings.js';
export { auditIndex, type Audit, type AuditOptions } from './collection/audit.js';
export { bestCapture } from './collection/best-capture.js';
export type { Counts, Dimension } from './collection/counter.js';
export type { Example, Finding } from './collection/findings.js';
export { rekeyIndexes, type RekeyOptions, type RekeySummary } from './collection/rekey.js';
export { sampleCaptures, type SampleOptions } from './collection/sample.js';
export { Scope } from './collection/scope.js';
export type { Selection } from './collection/selection.js';
export { collectStats, type Stats, type StatsGroup, type StatsOptions } from './collection/stats.js';
export type { TextInput } from './source/node/text-lines.js';
export { UrlFilter, type UrlFilterOptions } from './collection/url-filter.js';
export { readUrlList, type UrlListOptions } from './collection/url-list.js';

export { createHandler, serve } from './server/entry.js';
export type { Handler, HandlerOptions } from './server/handler.js';
export type { ServeOptions, Server } from './server/listen.js';
