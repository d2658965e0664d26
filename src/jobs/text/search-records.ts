// What a thread does: it searches records whose stored bytes it is given. Any that is damaged, or needs other records,
// is left to the retriever on the main thread.
import { ArchiveFile } from '../../archive/archive-file.js';
import type { ArchiveRecord } from '../../archive/record.js';
import { bytesSource } from '../../core/byte-source.js';
import { SurtkitError } from '../../core/errors.js';
import { nodeRuntime } from '../../node/runtime.js';
import { claimFaultOf } from '../../retrieve/captured-record.js';
import { TextMatcher } from './matcher.js';
import { verdictOn, type Verdict } from './verdict.js';

/** What the index says of a record, and how many bytes of a batch belong to it. */
export interface RecordClaim {
  readonly url: string;
  readonly timestamp: string;
  readonly length: number;
  readonly size: number;
}

export interface RecordBatch {
  readonly search: string;
  /** For each claim in turn: {@link LEAD} bytes, the record, and the start of what follows it. */
  readonly bytes: ArrayBuffer;
  readonly claims: readonly RecordClaim[];
  /** Whether access rules apply. They were checked for the claim, so the record must then agree with it exactly. */
  readonly isGuarded: boolean;
}

/** A record at the very start of a source is parsed by other rules, so each comes with the byte before it. */
export const LEAD = 1;

let latestMatcher: TextMatcher | undefined;

function standsAlone(record: ArchiveRecord, claim: RecordClaim, isGuarded: boolean): boolean {
  if (record.type === 'revisit' || record.headers.raw('warc-segment-number') !== undefined) return false;
  if (record.length === undefined || record.length > claim.length) return false;
  if (isGuarded) return record.url === claim.url && record.timestamp === claim.timestamp.slice(0, 14);
  return claimFaultOf(record.parsed, claim) === undefined;
}

export async function searchRecords(
  { search, bytes, claims, isGuarded }: RecordBatch,
  signal?: AbortSignal,
): Promise<(Verdict | undefined)[]> {
  if (latestMatcher?.search !== search) latestMatcher = new TextMatcher(search);
  const matcher = latestMatcher;

  async function searchOne(stored: Uint8Array, claim: RecordClaim): Promise<Verdict | undefined> {
    try {
      const file = new ArchiveFile(bytesSource(stored, claim.url), claim.url, nodeRuntime, signal);
      const record = await file.recordAt(LEAD);
      if (!standsAlone(record, claim, isGuarded)) return undefined;
      const { body, http } = record;
      return await verdictOn({ record, holder: record, body, http, file, close: async () => undefined }, matcher);
    } catch (error) {
      if (error instanceof SurtkitError) return undefined;
      throw error;
    }
  }

  const verdicts: (Verdict | undefined)[] = [];
  let start = 0;
  for (const claim of claims) {
    verdicts.push(await searchOne(Buffer.from(bytes, start, claim.size), claim));
    start += claim.size;
  }
  return verdicts;
}
