// The shortcut for WARC output. Threads check the gzip members of a group, and name those that can be copied with no more
// ado: sound, of the right URL and time, true to their digests, and in need of no other record.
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

/** The record that fills just the bytes from `start` to `end`, with neither fault nor quirk. */
async function regularRecord(
  framing: Framing,
  start: number,
  end: number,
  needsOf: NeedsOf,
): Promise<ParsedRecord | undefined> {
  const span = await framing.read(start, needsOf);
  return isDamaged(span) || span.quirk || span.loss || span.next !== end ? undefined : span.record;
}

/** Whether a neighbouring record is known not to be a request that would have to be copied. */
const isNoKeyedRequest = (record: ParsedRecord | undefined): boolean =>
  record !== undefined && (record.type !== 'request' || record.method === 'GET');

async function isPlain(
  framing: Framing,
  bytes: Buffer,
  { capture, start, isLast }: Placed,
  verify: boolean,
): Promise<boolean> {
  const end = start + capture.length!;
  const record = await regularRecord(framing, start, end, verify ? () => CHECK_DIGESTS : headersOnly);
  if (record?.format !== 'warc' || record.type === 'revisit' || record.type === 'request') return false;
  if (record.headers.raw('warc-segment-number') !== undefined || claimFaultOf(record, capture)) return false;
  if (verify && (record.watcher as DigestCheck).finish().failing.length > 0) return false;
  if (!isLast && !isNoKeyedRequest(await framing.peek(end))) return false;
  if (record.headers.raw('warc-concurrent-to') === undefined) return true;
  const previous = bytes.lastIndexOf(gzip.magic, start - 1);
  return previous !== -1 && isNoKeyedRequest(await regularRecord(framing, previous, start, headersOnly));
}

export const screenTask: Task<
  { bytes: ArrayBuffer; placed: Placed[]; verify: boolean },
  { bytes: ArrayBuffer; verdicts: boolean[] }
> = {
  name: 'screen',
  async run({ bytes, placed, verify }, signal) {
    const buffer = Buffer.from(bytes);
    const framing = new MemberFraming(await Window.open(bytesSource(buffer, 'members'), nodeRuntime, signal), gzip);
    const verdicts: boolean[] = [];
    for (const one of placed) verdicts.push(await isPlain(framing, buffer, one, verify));
    return { bytes, verdicts };
  },
};

/** The stored members of those captures that can be copied as they are. */
export async function screen(
  { source }: ArchiveFile,
  captures: readonly Capture[],
  pool: Pool,
  verify: boolean,
): Promise<Map<Capture, Uint8Array>> {
  // A zero precedes the members, since the one at the very start of a source is read by other rules.
  const parts: Uint8Array[] = [new Uint8Array(1)];
  const placed: Placed[] = [];
  let size = 1;
  for (const capture of captures) {
    const { offset, length = Infinity } = capture;
    if (offset === undefined || length > MAX_SCREENED) continue;
    const before = Math.min(offset, USUAL_REQUEST);
    const part = await source.read(offset - before, before + length + NEXT_HEADERS);
    if (part.length < before + length || !hasBytesAt(part, before, gzip.magic)) continue;
    placed.push({ capture, start: size + before, isLast: part.length === before + length });
    parts.push(part);
    size += part.length;
  }
  if (placed.length === 0) return new Map();
  const { bytes, verdicts } = await pool.run(screenTask, { bytes: joinBytes(parts), placed, verify });
  const plain = placed.filter((_, i) => verdicts[i]);
  return new Map(plain.map(({ capture, start }) => [capture, new Uint8Array(bytes, start, capture.length)]));
}
