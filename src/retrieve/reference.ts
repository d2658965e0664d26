import type { ArchiveRecord } from '../archive/record.js';
import type { Capture } from '../cdx/capture.js';
import { hasEmptyDigest } from '../cdx/empty-digest.js';
import { parseDate } from '../core/timestamp.js';
import type { Evidence, Reference } from '../lookup/query.js';
import { isPart, lacksItsBody } from './answers.js';

const NOT_ORIGINALS = new Set(['metadata', 'request', 'warcinfo']);

const withoutBrackets = (uri: string | undefined): string | undefined => uri?.replace(/^<(.*)>$/, '$1');

/** Reads ETag or Last-Modified. Heritrix copies them into WARC headers, since its revisits may have no HTTP headers. */
const validatorOf = (record: ArchiveRecord, name: string): string | undefined =>
  record.http?.headers.get(name) ?? record.headers.get(`WARC-${name}`);

/** Normalizes an ETag for weak comparison. Apache appends `-gzip` or `-br` to the ETag of a page, but not of a 304. */
const entityTagOf = (record: ArchiveRecord): string | undefined =>
  validatorOf(record, 'ETag')
    ?.replace(/^W\/|"/g, '')
    .replace(/-(?:gzip|br)$/, '');

const lastModifiedOf = (record: ArchiveRecord): string | undefined =>
  parseDate(validatorOf(record, 'Last-Modified') ?? '');

/** Whether a revisit records a "not modified" reply. It is `undefined` if there is neither a 304 nor a WARC-Profile. */
const isNotModified = ({ headers, http }: ArchiveRecord): boolean | undefined =>
  http?.status === 304 || headers.get('WARC-Profile')?.includes('server-not-modified');

function compareValidators(revisit: ArchiveRecord, candidate: ArchiveRecord): Evidence {
  let evidence: Evidence = 'possible';
  for (const read of [entityTagOf, lastModifiedOf]) {
    const ours = read(revisit);
    const theirs = read(candidate);
    if (ours === undefined) continue;
    if (theirs !== undefined) return ours === theirs ? 'validated' : 'other';
    evidence = 'unconfirmed';
  }
  return evidence;
}

/** What the record of a candidate shows about its being the original of a revisit. */
export function weighRecord(revisit: ArchiveRecord, claim: Capture, candidate: ArchiveRecord): Evidence {
  const wantsPage = isNotModified(revisit);
  const wantsNothing = !wantsPage && hasEmptyDigest(claim);
  if (NOT_ORIGINALS.has(candidate.type)) return 'unfit';
  if (candidate.type !== 'revisit' && !wantsNothing && lacksItsBody(candidate.http, candidate)) return 'unfit';
  const id = withoutBrackets(revisit.headers.get('WARC-Refers-To'));
  if (id !== undefined && id === withoutBrackets(candidate.headers.get('WARC-Record-ID'))) return 'named';
  if (!wantsPage) return id === undefined ? 'possible' : 'other';
  if (candidate.type !== 'revisit' && isPart(candidate)) return 'other';
  const evidence = compareValidators(revisit, candidate);
  return id === undefined || evidence === 'validated' ? evidence : 'other';
}

/** What a revisit's record says of its original. */
export function referenceOf(revisit: ArchiveRecord): Reference {
  const { headers, http } = revisit;
  return {
    url: withoutBrackets(headers.get('WARC-Refers-To-Target-URI')),
    timestamp: parseDate(headers.get('WARC-Refers-To-Date') ?? ''),
    isNotModified: isNotModified(revisit),
    status: http?.status,
  };
}
