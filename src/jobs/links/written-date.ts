import { SurtkitError } from '../../core/errors.js';
import { parseDate, toTimestamp } from '../../core/timestamp.js';

/** Matches `26 January 2014` and `Jan 26, 2014`, with or without a weekday and a time. */
const NAMED_MONTH =
  /^(?:[a-z]+,? )?(?:\d{1,2}[ -][a-z]{3,9}\.?[ -]|[a-z]{3,9}\.? \d{1,2},? )\d{4}(?: \d\d?:\d\d(?::\d\d)?)?$/i;

/** The timestamp of a date that a person wrote. `place` says where in the file, for the error. */
export function timestampOfWritten(written: string, file: string, place: string): string {
  const text = written.trim();
  const named = NAMED_MONTH.test(text) ? new Date(`${text} UTC`) : undefined;
  if (named && !Number.isNaN(named.getTime())) return toTimestamp(named).slice(0, text.includes(':') ? 14 : 8);
  const timestamp = parseDate(text);
  if (timestamp !== undefined && /^(?:19|2\d)/.test(timestamp)) return timestamp;
  const cause = /^\d\d?[-/.]\d\d?[-/.]\d{2,4}\b/.test(text) ? 'may have the day or the month first' : 'is no date';
  const reason = `${place}: ${JSON.stringify(text.slice(0, 60))} ${cause}; write it as 2014-01-26`;
  throw new SurtkitError('unsupported', reason, { file });
}
