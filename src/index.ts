/// <reference lib="esnext.disposable" preserve="true" />
/**
 * SURT keys, index lines, lookup, indexing and content. This entry point runs wherever JavaScript does.
 *
 * @packageDocumentation
 */
export { SurtkitError, type Damage, type ErrorCode, type ErrorDetails } from './core/errors.js';

export { pywbDialect, waybackDialect, type PywbOptions } from './url/dialect-options.js';
export { dialects, type Dialect, type DialectName, type ParserName } from './url/dialects.js';
export { domainOfKey, type Domain } from './url/domain.js';
export { fromHeritrixSurt, toHeritrixSurt, toSurtPrefix } from './url/heritrix.js';
export { parseKey, type KeyParts } from './url/key-parts.js';
export type { Layout } from './url/layout.js';
export type { UrlParts } from './url/parts.js';
export { PrefixSet } from './url/prefix-set.js';
export { requestUrl, type KeyedRequest } from './url/request.js';
export { steps, type Step, type StepName } from './url/steps.js';
export { canonicalize, explainSurt, surt, type Change, type SurtOptions } from './url/surt.js';

export type { Capture } from './cdx/capture.js';
export { formatCdxj, parseCdxj } from './cdx/cdxj.js';

export type { RemoteOptions } from './core/remote-options.js';
export type { ByteSource } from './core/byte-source.js';

export type { IndexLocation } from './lookup/index-files.js';
export type { Captures } from './lookup/memory-index.js';
export type { AccessOptions } from './lookup/access/options.js';
export type { Index, IndexContent, OpenOptions } from './lookup/index.js';
export { openIndex } from './web/open-index.js';
export type { ReachOptions } from './lookup/file-reference.js';
export type { Filter, MatchType, Query, Reference } from './lookup/query.js';
export type { Results } from './lookup/results.js';

export type { Archive, ArchiveOptions } from './archive/archive.js';
export type { RecordFormat } from './archive/parsed-record.js';
export type { ArchiveRecord } from './archive/record.js';
export type { HeaderBlock } from './http/header-block.js';
export type { HttpMessage } from './http/message.js';
export type { ByteInput } from './source/input.js';
export { indexArchives, openArchive, readPayload, readText } from './web/read.js';

export type { Progress, ReportOptions } from './core/reporting.js';
export type { CaptureOptions } from './indexer/capture-builder.js';
export type { ArchiveInput, IndexArchivesOptions, NamedArchive, ReadOptions } from './indexer/index-inputs.js';
export type { IndexingOptions } from './indexer/range-reader.js';
export { captureOfRecord, type RecordOptions, type WarcioHeaders, type WarcioRecord } from './indexer/warcio-record.js';

export type { ArchiveRoot, RetrieveOptions } from './retrieve/archive-finder.js';
export { bestCapture } from './retrieve/best-capture.js';
