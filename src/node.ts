/**
 * All of `surtkit`, and what needs files, threads or sockets.
 *
 * @packageDocumentation
 */
export * from './index.js';
export { openIndex } from './jobs/pass/open-index.js';

export type { ThreadOptions } from './node/threads/pool.js';
export { openArchive, readCapture, readPayload, readText } from './node/read-capture.js';
export type { StoredHeaders, StoredRecord } from './node/stored-record.js';

export type { Destination } from './node/output/destination.js';
export type { FormatName, OutputOptions } from './formats/index-output.js';
export { writeCaptures } from './formats/write-captures.js';
export type { ZipNumOptions } from './formats/zipnum/writer.js';

export type { DropOptions } from './jobs/merge/convert.js';
export type { IndexInput, ScanOptions } from './formats/index-reader.js';
export { mergeIndexes, type MergeOptions, type MergeSummary } from './jobs/merge/merge.js';
export type { SortOptions } from './sort/sorter.js';

export { indexArchives, writeIndex, type IndexOptions, type WriteIndexOptions } from './jobs/index/index-archives.js';
export type { PackageMetadata } from './jobs/package/package-zip.js';
export type { InputOptions } from './jobs/index/inputs.js';
export type { IndexSummary } from './indexer/tally.js';
export { updateIndexes, type UpdateSummary } from './jobs/index/update-indexes.js';

export type { SpellingName } from './url/spellings.js';
export { auditIndex, type Audit, type AuditOptions } from './jobs/audit/audit.js';
export type { Counts, Dimension } from './jobs/stats/counter.js';
export type { Example, Finding } from './jobs/audit/findings.js';
export type { FindingKind, Unchecked, VerifyFinding } from './jobs/verify/findings.js';
export { verifyArchives, type Verification, type VerifyOptions } from './jobs/verify/verify.js';
export { rekeyIndexes, type RekeyOptions, type RekeySummary } from './jobs/rekey/rekey.js';
export { sampleCaptures, type SampleOptions } from './jobs/sample/sample.js';
export { Scope } from './jobs/links/scope.js';
export type { Selection } from './jobs/selection.js';
export { collectStats, type Stats, type StatsGroup, type StatsOptions } from './jobs/stats/stats.js';
export type { TextInput } from './node/text-lines.js';
export { UrlFilter, type UrlFilterOptions } from './jobs/links/url-filter.js';
export { readUrlList, type UrlListOptions } from './jobs/links/url-list.js';
export { checkLinks, listLinks, repairLinks, saveLinks, watchLinks } from './jobs/links/entry.js';
export type {
  CheckLinksOptions,
  ContentState,
  DatedUrl,
  DeadLink,
  FetchingOptions,
  LinkCaptureOptions,
  LinkCheck,
  LinkList,
  LinkState,
  RepairedDocument,
  RepairLinksOptions,
  SaveLinksOptions,
  SaveSummary,
  WatchLinksOptions,
} from './jobs/links/options.js';

export { createHandler, serve } from './server/entry.js';
export type { CollectionsOptions } from './server/collections/options.js';
export type { Handler, HandlerOptions } from './server/handler.js';
export type { ServeOptions, Server } from './server/listen.js';

export { extractCaptures } from './jobs/extract/extract.js';
export { capturesContaining } from './jobs/text/containing.js';
export type { ContainingOptions, PageReadingOptions } from './jobs/text/options.js';
export type { ExtractOptions, ExtractSummary } from './jobs/extract/options.js';
export type { UrlList } from './jobs/extract/selection.js';

export type { CollectionStatus } from './collection/status.js';
export { addToCollection } from './jobs/collection/add.js';
export type { AddOptions, AddSummary, RemoveOptions, RemoveSummary } from './jobs/collection/options.js';
export { removeFromCollection } from './jobs/collection/remove.js';
export { collectionStatus, compactCollection, type CompactOptions } from './jobs/collection/upkeep.js';
