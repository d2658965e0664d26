import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import type { Codec } from '../compression/codec.js';
import { isFault, WRONG_LENGTH, type Framing, type Reading } from '../archive/framing.js';
import { gzip } from '../compression/gzip.js';
import { MemberContent } from '../archive/member-content.js';
import { MemberFraming } from '../archive/member-framing.js';
import { PlainFraming } from '../archive/plain-framing.js';
import { HEADS_ONLY } from '../archive/record-parser.js';
import { readSnapshotHead, SnapshotFraming } from '../archive/snapshot.js';
import type { Window } from '../core/window.js';
import { openZstd, startsZstd } from '../compression/zstd.js';
import { SurtkitError } from '../core/errors.js';
import { StreamSource } from '../core/stream-source.js';

const PIECE = 128 << 10;
const SEPARATOR = 4;
/** What follows the declared end is held back until it is known to be payload, or is this long. */
const MAX_HELD = 1 << 20;

/** The framing of the record at `offset`, told from its own first bytes. */
export async function framingAt(window: Window, offset: number): Promise<Framing> {
  // A stream cannot come back for a dictionary.
  const early = window.source instanceof StreamSource ? await openZstd(window) : undefined;
  const start = (await window.view(offset, 16)).toString('latin1');
  const codec: Codec | undefined = start.startsWith('\x1f\x8b')
    ? gzip
    : startsZstd(start)
      ? (early ?? (await openZstd(window)))
      : undefined;
  if (codec) return new MemberFraming(window, codec);
  const head = offset === 0 ? await readSnapshotHead(window) : undefined;
  return head ? new SnapshotFraming(window, head) : new PlainFraming(window, /^\s*WARC\//.test(start) ? 'warc' : 'arc');
}

export function requireRecord(
  reading: Reading,
  { window }: Framing,
  offset: number,
): Exclude<Reading, { cause: string }> {
  if (!isFault(reading) && reading.record) return reading;
  const cause = isFault(reading) ? reading.cause : 'not the start of a record';
  throw new SurtkitError('damaged', cause, { file: window.source.name, offset });
}

/** Hands on what is decoded, but for the separator. */
class ForwardedContent extends MemberContent {
  readonly output = new PassThrough({ highWaterMark: PIECE });
  #held = Buffer.alloc(0);

  override push(bytes: Buffer, length: number): boolean {
    super.push(bytes, length);
    const all = Buffer.concat([this.#held, bytes.subarray(0, length)]);
    const excess = this.parser.size - (this.parser.record?.blockEnd ?? Infinity);
    const kept = Math.min(all.length, Math.max(SEPARATOR, excess > MAX_HELD && !this.holdsAnotherRecord ? 0 : excess));
    this.output.write(all.subarray(0, all.length - kept));
    this.#held = all.subarray(all.length - kept);
    return this.holdsAnotherRecord;
  }

  async drain(): Promise<void> {
    if (this.output.destroyed) throw new Error('the reader has left');
    if (this.output.writableNeedDrain) await once(this.output, 'drain');
  }

  /** Where the declared length is wrong, the member knows better. */
  end(isLengthWrong: boolean): void {
    const held = this.#held;
    const separator = (this.parser.record!.format === 'warc' ? /(?:\r?\n){0,2}$/ : /\n?$/).exec(
      held.toString('latin1', Math.max(0, held.length - SEPARATOR)),
    )![0];
    const excess = isLengthWrong ? separator.length : this.parser.size - this.parser.record!.blockEnd;
    this.output.end(held.subarray(0, Math.max(0, held.length - excess)));
  }
}

/** The uncompressed bytes of a record, without its separator. Returns where the next record starts. */
export async function* recordBytes(framing: Framing, offset: number): AsyncGenerator<Buffer, number> {
  if (framing instanceof MemberFraming) {
    const content = new ForwardedContent(HEADS_ONLY);
    const decoding = (async () => {
      const { quirk, next } = requireRecord(await framing.readInto(offset, content), framing, offset);
      content.end(quirk === WRONG_LENGTH);
      return next;
    })();
    decoding.catch((error: Error) => content.output.destroy(error));
    yield* content.output;
    return await decoding;
  }
  const { record, quirk, next } = requireRecord(await framing.read(offset, HEADS_ONLY), framing, offset);
  const end = Math.max(offset + record!.length, quirk === WRONG_LENGTH ? next - record!.separator.length : 0);
  for (let at = offset; at < end; at += PIECE)
    yield Buffer.from(await framing.window.view(at, Math.min(PIECE, end - at)));
  return next;
}
