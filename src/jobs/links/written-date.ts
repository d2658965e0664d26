import { SurtkitError } from '../../core/errors.js';
import { parseDate, toTimestamp } from '../../core/timestamp.js';

/** Matches `26 January 2014` and `Jan 26, 2014`, with or without a weekday and a time. */
const NAMED_MONTH =
  /^(?:[a-z]+,? )?(?:\d{1,2}[ -][a-z]{3,9}\.?[ -]|[a-z]{3,9}\.? \d{1,2},? )\d{4}(?: \d\d?:\d\d(?::\d\d)?)?$/i;
/** Matches a time of day with `PM` or the name of a zone. Such names are ambiguous, and the day is close enough. */
const WORDY_TIME = /(?:T|,? (?:at )?)\d\d?:\d\d[\d:.+ -]*(?!Z$|UTC$|GMT$)[a-z]{2,5}(?: [a-z]{3,5})?$/i;
/** Bookmark services count seconds from 1970. As a timestamp, such a number would be before the year 1900. */
const UNIX_TIME = /^1[0-8]\d{8}$/;

/** The timestamp of a date that a person wrote. `place` says where in the file, for the error. */
export function timestampOfWritten(written: string, file: string, place: string): string {
  const text = written
    .trim()
    .replace(/(?<=\b\d\d?)(?:st|nd|rd|th)\b/, '')
    .replace(WORDY_TIME, '');
  if (UNIX_TIME.test(text)) return toTimestamp(new Date(1000 * Number(text)));
  const named = NAMED_MONTH.test(text) ? new Date(`${text} UTC`) : undefined;
  if (named && !Number.isNaN(named.getTime())) return toTimestamp(named).slice(0, text.includes(':') ? 14 : 8);
  const timestamp = parseDate(text);
  if (timestamp !== undefined && /^(?:19|2\d)/.test(timestamp)) return timestamp;
  const cause = /^\d\d?[-/.]\d\d?[-/.]\d{2,4}\b/.test(text) ? 'may have the day or the month first' : 'is no date';
  const reason = `${place}: ${JSON.stringify(written.trim().slice(0, 60))} ${cause}; write it as 2014-01-26`;
  throw new SurtkitError('unsupported', reason, { file });
}
