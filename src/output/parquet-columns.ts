import { fieldText, type Capture } from '../cdx/capture.js';
import { startOfPeriod, toDate } from '../cdx/timestamp.js';
import { domainOfHost } from '../url/domain.js';

/** What a row's columns are taken from. */
export interface Row {
  readonly capture: Capture;
  /** Missing if the timestamp names no moment. */
  readonly time: number | undefined;
  readonly url: URL | null;
  readonly host: Host | undefined;
  /** The crawl, segment and subset in a file name of Common Crawl. */
  readonly path: RegExpExecArray | null;
}

interface Host {
  readonly name: string;
  /** From the last; none for an address. */
  readonly labels: string[];
  readonly registry: ReturnType<typeof domainOfHost>;
  readonly private: ReturnType<typeof domainOfHost>;
}

type Column = [type: 'text' | 'int16' | 'int32' | 'int64' | 'time', value: (row: Row) => string | number | undefined];

const CRAWL_PATH = /crawl-data\/([^/]+)\/segments\/([^/]+)\/([^/]+)\//;

/** Columns that hold a field of the index as it is. */
export const FIELD_OF_COLUMN: Readonly<Record<string, string>> = {
  url_surtkey: 'urlkey',
  url: 'url',
  fetch_status: 'status',
  fetch_redirect: 'redirect',
  content_digest: 'digest',
  content_mime_type: 'mime',
  content_mime_detected: 'mime-detected',
  content_charset: 'charset',
  content_languages: 'languages',
  content_truncated: 'truncated',
  warc_filename: 'filename',
  warc_record_offset: 'offset',
  warc_record_length: 'length',
};

const field = (column: string): Record<string, Column> => ({
  [column]: ['text', ({ capture }) => fieldText(capture, FIELD_OF_COLUMN[column])],
});
const label = (position: number): Column => ['text', ({ host }) => host?.labels[position]];

/** The columns of Common Crawl's table, in its order. */
export const COLUMNS: Readonly<Record<string, Column>> = {
  ...field('url_surtkey'),
  ...field('url'),
  url_host_name: ['text', ({ host }) => host?.name],
  url_host_tld: label(0),
  url_host_2nd_last_part: label(1),
  url_host_3rd_last_part: label(2),
  url_host_4th_last_part: label(3),
  url_host_5th_last_part: label(4),
  url_host_registry_suffix: ['text', ({ host }) => host?.registry.publicSuffix],
  url_host_registered_domain: ['text', ({ host }) => host?.registry.registeredDomain],
  url_host_private_suffix: ['text', ({ host }) => host?.private.publicSuffix],
  url_host_private_domain: ['text', ({ host }) => host?.private.registeredDomain],
  url_host_name_reversed: ['text', ({ host }) => host?.labels.join('.') || undefined],
  url_protocol: ['text', ({ url }) => url?.protocol.slice(0, -1)],
  url_port: ['int32', ({ url }) => (url?.port ? Number(url.port) : undefined)],
  url_path: ['text', ({ url }) => url?.pathname],
  url_query: ['text', ({ url }) => url?.search.slice(1) || undefined],
  fetch_time: ['time', ({ time }) => time],
  fetch_status: [
    'int16',
    ({ capture: { status } }) => (status !== undefined && Math.abs(status) < 0x8000 ? status : undefined),
  ],
  ...field('fetch_redirect'),
  ...field('content_digest'),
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

function describeHost(name: string): Host {
  const registry = domainOfHost(name);
  return {
    name,
    labels: registry.publicSuffix ? name.split('.').reverse() : [],
    registry,
    private: domainOfHost(name, true),
  };
}

/** A part that is out of range carries over, so that it comes back as another. */
function timeOf(timestamp: string): number | undefined {
  const [digits, moment] = [startOfPeriod(timestamp), toDate(timestamp)];
  const parts = [moment.getUTCMonth() + 1, moment.getUTCDate(), moment.getUTCHours(), moment.getUTCMinutes()];
  return parts.every((part, i) => part === Number(digits.slice(4 + 2 * i, 6 + 2 * i))) ? moment.getTime() : undefined;
}

/** `previous` saves looking the same host up again. */
export function toRow(capture: Capture, previous: Row | undefined): Row {
  const url = URL.parse(capture.url);
  const host = !url?.hostname
    ? undefined
    : url.hostname === previous?.host?.name
      ? previous.host
      : describeHost(url.hostname);
  return { capture, time: timeOf(capture.timestamp), url, host, path: CRAWL_PATH.exec(capture.filename ?? '') };
}
