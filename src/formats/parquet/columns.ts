import { fieldText, type Capture } from '../../cdx/capture.js';
import { FIELD_OF_COLUMN, parquetTime, SHA1_LABEL } from './fields.js';
import { describeHost, splitUrl, type HostColumns, type WrittenUrl } from './url-columns.js';

/** What a row's columns are taken from. */
export interface Row {
  readonly capture: Capture;
  /** Missing if the timestamp is not a valid date. */
  readonly time: number | undefined;
  readonly url: WrittenUrl;
  readonly host: HostColumns | undefined;
  /** The crawl, segment and subset in a file name of Common Crawl. */
  readonly path: RegExpExecArray | null;
}

/** How each type of column is declared. */
export const COLUMN_TYPES = {
  text: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  int16: { type: 'INT32', converted_type: 'INT_16' },
  int32: { type: 'INT32' },
  int64: { type: 'INT64' },
  time: { type: 'INT64', converted_type: 'TIMESTAMP_MILLIS' },
} as const;

type ParquetColumn = [type: keyof typeof COLUMN_TYPES, value: (row: Row) => string | number | undefined];

export const CRAWL_PATH = /crawl-data\/([^/]+)\/segments\/([^/]+)\/([^/]+)\//;

const field = (column: string): Record<string, ParquetColumn> => ({
  [column]: ['text', ({ capture }) => fieldText(capture, FIELD_OF_COLUMN[column])],
});
const label = (position: number): ParquetColumn => ['text', ({ host }) => host?.labels[position]];

/** Whether a digest has the label `sha1:` and no other. The table stores such a digest without its label. */
export const hasSha1Label = (digest: string): boolean =>
  digest.startsWith(SHA1_LABEL) && !digest.includes(':', SHA1_LABEL.length);

const withoutSha1Label = (digest: string | undefined): string | undefined =>
  digest !== undefined && hasSha1Label(digest) ? digest.slice(SHA1_LABEL.length) : digest;

/** The columns of Common Crawl's table, in its order. */
export const COLUMNS: Readonly<Record<string, ParquetColumn>> = {
  ...field('url_surtkey'),
  ...field('url'),
  url_host_name: ['text', ({ host }) => host?.name],
  url_host_tld: label(0),
  url_host_2nd_last_part: label(1),
  url_host_3rd_last_part: label(2),
  url_host_4th_last_part: label(3),
  url_host_5th_last_part: label(4),
  url_host_registry_suffix: ['text', ({ host }) => host?.registry?.suffix],
  url_host_registered_domain: ['text', ({ host }) => host?.registry?.domain],
  url_host_private_suffix: ['text', ({ host }) => host?.private?.suffix],
  url_host_private_domain: ['text', ({ host }) => host?.private?.domain],
  url_host_name_reversed: ['text', ({ host }) => host?.labels.join('.') || undefined],
  url_protocol: ['text', ({ url }) => url.protocol],
  url_port: ['int32', ({ url }) => url.port],
  url_path: ['text', ({ url }) => url.path],
  url_query: ['text', ({ url }) => url.query],
  fetch_time: ['time', ({ time }) => time],
  fetch_status: [
    'int16',
    ({ capture: { status } }) => (status !== undefined && Math.abs(status) < 0x8000 ? status : undefined),
  ],
  ...field('fetch_redirect'),
  content_digest: ['text', ({ capture }) => withoutSha1Label(fieldText(capture, 'digest'))],
  ...field('content_mime_type'),
  ...field('content_mime_detected'),
  ...field('content_charset'),
  ...field('content_languages'),
  ...field('content_truncated'),
  ...field('warc_filename'),
  warc_record_offset: ['int64', ({ capture }) => capture.offset],
  warc_record_length: ['int64', ({ capture }) => capture.length],
  warc_segment: ['text', ({ path }) => path?.[2]],
  crawl: ['text', ({ path }) => path?.[1]],
  subset: ['text', ({ path }) => path?.[3]],
};

/** The values from which a capture's columns are taken. `hosts` caches the columns of each host. */
export function toRow(capture: Capture, hosts: Map<string, HostColumns>): Row {
  const url = splitUrl(capture.url);
  if (url.host && !hosts.has(url.host)) hosts.set(url.host, describeHost(url.host));
  const host = url.host ? hosts.get(url.host) : undefined;
  return { capture, time: parquetTime(capture.timestamp), url, host, path: CRAWL_PATH.exec(capture.filename ?? '') };
}
