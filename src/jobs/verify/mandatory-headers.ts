// The fields that a record "shall" have, which are the same in WARC 1.0 and 1.1 (sections 5 and 6 of both).
import type { ParsedRecord } from '../../archive/parsed-record.js';

/** Pairs each header name with its lowercase form, which `headers.raw` needs. */
const fields = (...names: string[]): [name: string, lowerCase: string][] =>
  names.map((name) => [name, name.toLowerCase()]);

const ALWAYS = ['WARC-Type', 'WARC-Record-ID', 'WARC-Date', 'Content-Length'];
const OF_ANY_TYPE = fields(...ALWAYS);
const WITH_TARGET = fields(...ALWAYS, 'WARC-Target-URI');
const BY_TYPE = new Map([
  ['response', WITH_TARGET],
  ['resource', WITH_TARGET],
  ['request', WITH_TARGET],
  ['conversion', WITH_TARGET],
  ['revisit', [...WITH_TARGET, ...fields('WARC-Profile')]],
  ['continuation', [...WITH_TARGET, ...fields('WARC-Segment-Origin-ID', 'WARC-Segment-Number')]],
]);

/** A moment in UTC, at any of the precisions that WARC 1.1 allows. */
const WARC_DATE = /^\d{4}(?:-\d\d(?:-\d\d(?:T\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?Z)?)?)?$/;

function lacksDigestOfOriginal({ type, headers }: ParsedRecord): boolean {
  if (type !== 'revisit' || headers.raw('warc-payload-digest')) return false;
  return headers.raw('warc-profile')?.includes('/identical-payload-digest') === true;
}

/** What is wrong with the mandatory headers of a WARC record. */
export function headerFaultsOf(record: ParsedRecord): string[] {
  const faults: string[] = [];
  for (const [name, lowerCase] of BY_TYPE.get(record.type) ?? OF_ANY_TYPE) {
    if (!record.headers.raw(lowerCase)) faults.push(`the record has no ${name}`);
  }
  if (lacksDigestOfOriginal(record)) faults.push('the revisit of an identical payload has no WARC-Payload-Digest');
  if (record.date !== '' && (record.timestamp === undefined || !WARC_DATE.test(record.date)))
    faults.push(`the WARC-Date is not a date in UTC as WARC writes it: ${JSON.stringify(record.date.slice(0, 40))}`);
  return faults;
}
