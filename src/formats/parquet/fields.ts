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

/** The label that Common Crawl's table omits, since all its digests are SHA-1. */
export const SHA1_LABEL = 'sha1:';

/** This metadata key says that {@link SHA1_LABEL} was stripped from the digests, so that a reader can restore it. */
export const DIGEST_LABEL_KEY = 'surtkit.v1.sha1-labels';

/** A timestamp in milliseconds, or `undefined` if it is not a valid date. */
export function parquetTime(timestamp: string): number | undefined {
  const digits = startOfPeriod(timestamp);
  const moment = toDate(timestamp);
  // An out-of-range month, day, hour or minute carries over, so the date's parts then differ from the timestamp's.
  const parts = [moment.getUTCMonth() + 1, moment.getUTCDate(), moment.getUTCHours(), moment.getUTCMinutes()];
  return parts.every((part, i) => part === Number(digits.slice(4 + 2 * i, 6 + 2 * i))) ? moment.getTime() : undefined;
}

/** The timestamp of a time in milliseconds, or 14 zeros for `undefined`. */
export function parquetTimestamp(time: number | undefined): string {
  if (time === undefined) return '0'.repeat(14);
  const moment = new Date(time);
  return toTimestamp(moment) + (time % 1000 === 0 ? '' : moment.toISOString().slice(-4, -1));
}
