// The fast path for WARC output. Threads check the gzip members of a group, and pick those that can be copied
// unchanged: undamaged, with the right URL, time and digests, and needing no other record.
import { NEXT_RECORD_SLACK, type ArchiveFile } from '../../archive/archive-file.js';
import { CHECK_DIGESTS, type DigestCheck } from '../../archive/digest-check.js';
import { isDamaged, type Framing } from '../../archive/framing.js';
import { MemberFraming } from '../../archive/member-framing.js';
import type { ParsedRecord } from '../../archive/parsed-record.js';
import { headersOnly, type NeedsOf } from '../../archive/record-parser.js';
import type { Capture } from '../../cdx/capture.js';
import { gzip } from '../../compression/gzip.js';
import { bytesSource } from '../../core/byte-source.js';
import { hasBytesAt } from '../../core/bytes.js';
import { Window } from '../../core/window.js';
import { nodeRuntime } from '../../node/runtime.js';
import type { Pool } from '../../node/threads/pool.js';
import { joinBytes, type Task } from '../../node/threads/task.js';
import { claimFaultOf } from '../../retrieve/captured-record.js';
import { USUAL_REQUEST } from '../../retrieve/requests.js';

/** A larger record is streamed by the general path. */
const MAX_SCREENED = 4 << 20;
/** This many stored bytes hold the headers of the next record. */
const NEXT_HEADERS = NEXT_RECORD_SLACK / 4;

/** A capture, and where its member starts among the bytes of a task. */
interface Placed {
  readonly capture: Capture;
  readonly start: number;
  /** Whether the archive ends with the member. */
  readonly isLast: boolean;
}

/** The record in the gzip member that spans exactly `start` to `end`, unless it has damage or a quirk. */
async function regularRecord(
  framing: Framing,
  start: number,
  end: number,
  needsOf: NeedsOf,
): Promise<ParsedRecord | undefined> {
  if (!hasBytesAt(await framing.window.view(start, gzip.magic.length), 0, gzip.magic)) return undefined;
  const span = await framing.read(start, needsOf);
  return isDamaged(span) || span.quirk || span.loss || span.next !== end ? undefined : span.record;
}

/** Whether a neighbouring record was read, and is not a request other than GET, which would have to be copied too. */
const isNoKeyedRequest = (record: ParsedRecord | undefined): boolean =>
  record !== undefined && (record.type !== 'request' || record.method === 'GET');

/** Whether a record is sound, is the one that was asked for, and needs no original and no further segment. */
function standsAlone(record: ParsedRecord | undefined, capture: Capture): record is ParsedRecord {
  if (record?.format !== 'warc' || record.type === 'revisit' || record.type === 'request') return false;
  if (record.headers.raw('warc-segment-number') !== undefined || claimFaultOf(record, capture)) return false;
  return !record.watcher || (record.watcher as DigestCheck).finish().failing.length === 0;
}

async function verdictsOn(
  bytes: Buffer,
  placed: readonly Placed[],
  needsOf: NeedsOf,
  signal?: AbortSignal,
): Promise<boolean[]> {
  const framing = new MemberFraming(await Window.open(bytesSource(bytes, 'members'), nodeRuntime, signal), gzip);
  const read = ({ start, capture }: Placed): Promise<ParsedRecord | undefined> =>
    regularRecord(framing, start, start + capture.length!, needsOf);

  async function hasPlainPredecessor(record: ParsedRecord): Promise<boolean> {
    if (record.headers.raw('warc-concurrent-to') === undefined) return true;
    const start = bytes.lastIndexOf(gzip.magic, record.offset - 1);
    return start !== -1 && isNoKeyedRequest(await regularRecord(framing, start, record.offset, headersOnly));
  }

  const verdicts: boolean[] = [];
  let next = await read(placed[0]);
  for (const [i, { capture, start, isLast }] of placed.entries()) {
    const record = next;
    const end = start + capture.length!;
    next = i + 1 < placed.length ? await read(placed[i + 1]) : undefined;
    const isPlain =
      standsAlone(record, capture) &&
      (isLast || isNoKeyedRequest(next?.offset === end ? next : await framing.peek(end))) &&
      (await hasPlainPredecessor(record));
    verdicts.push(isPlain);
  }
  return verdicts;
}

export const screenTask: Task<
  { bytes: ArrayBuffer; placed: Placed[]; verify: boolean },
  { bytes: ArrayBuffer; verdicts: boolean[] }
> = {
  name: 'screen',
  async run({ bytes, placed, verify }, signal) {
    const needsOf = verify ? () => CHECK_DIGESTS : headersOnly;
    return { bytes, verdicts: await verdictsOn(Buffer.from(bytes), placed, needsOf, signal) };
  },
};

/** The stored members of those captures that can be copied as they are. */
export async function screen(
  { source }: ArchiveFile,
  captures: readonly Capture[],
  pool: Pool,
  verify: boolean,
): Promise<Map<Capture, Uint8Array>> {
  const { offset: first } = captures[0];
  if (first === undefined || !hasBytesAt(await source.read(first, gzip.magic.length), 0, gzip.magic)) return new Map();
  // A padding byte precedes the members, since a member at offset 0 of a source is parsed by other rules.
  const parts: Uint8Array[] = [new Uint8Array(1)];
  const placed: Placed[] = [];
  let size = 1;
  /** The offset in the archive up to which bytes have been read. */
  let readEnd = 0;
  for (const capture of captures) {
    const { offset, length = Infinity } = capture;
    if (offset === undefined || length > MAX_SCREENED) continue;
    const from = Math.max(readEnd, offset - USUAL_REQUEST);
    const wantedEnd = offset + length + NEXT_HEADERS;
    // The ranges of close records overlap, and the overlap is read only once.
    if (wantedEnd > from) {
      const part = await source.read(from, wantedEnd - from);
      parts.push(part);
      size += part.length;
      readEnd = from + part.length;
    }
    if (readEnd >= offset + length)
      placed.push({ capture, start: size - (readEnd - offset), isLast: readEnd === offset + length });
  }
  if (placed.length === 0) return new Map();
  const { bytes, verdicts } = await pool.run(screenTask, { bytes: joinBytes(parts), placed, verify });
  const plain = placed.filter((_, i) => verdicts[i]);
  return new Map(plain.map(({ capture, start }) => [capture, new Uint8Array(bytes, start, capture.length)]));
}
