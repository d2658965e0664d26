import { startOfPeriod, toDate, toTimestamp } from '../../core/timestamp.js';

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

/** Common Crawl's digests are SHA-1, and do not say so. */
export const SHA1_LABEL = 'sha1:';

/** A file has this key in its metadata if each digest that has no label had {@link SHA1_LABEL} in its index. */
export const DIGEST_LABEL_KEY = 'surtkit.v1.sha1-labels';

/** A timestamp in milliseconds, or `undefined` if it names no moment. */
export function parquetTime(timestamp: string): number | undefined {
  const digits = startOfPeriod(timestamp);
  const moment = toDate(timestamp);
  // A part that is out of range carries over into the next, so the moment then has other parts than the timestamp.
  const parts = [moment.getUTCMonth() + 1, moment.getUTCDate(), moment.getUTCHours(), moment.getUTCMinutes()];
  return parts.every((part, i) => part === Number(digits.slice(4 + 2 * i, 6 + 2 * i))) ? moment.getTime() : undefined;
}

/** The timestamp of a time in milliseconds. No time gives zeros. */
export function parquetTimestamp(time: number | undefined): string {
  if (time === undefined) return '0'.repeat(14);
  const moment = new Date(time);
  return toTimestamp(moment) + (time % 1000 === 0 ? '' : moment.toISOString().slice(-4, -1));
}
