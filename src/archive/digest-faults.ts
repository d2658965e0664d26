import { toBytes } from '../core/byte-string.js';
import { slicePieces, type Pieces } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import { dechunk, type StoredBody } from '../http/chunked.js';
import { isInterim } from '../http/message.js';
import { DigestCheck, type DigestVerdict } from './digest-check.js';
import type { ArchiveRecord } from './record.js';
import { hashesTo, type StatedDigest } from './stated-digest.js';

/** The less common byte sequences that writers hash as the payload. They are tried only if the usual ones fail. */
function* rarePayloadsOf(record: ArchiveRecord): Generator<Pieces> {
  const { status, payloadStart, blockEnd } = record.parsed;
  if (isInterim(status)) {
    yield slicePieces(record.bytes(), payloadStart, blockEnd);
    yield record.storedPayload();
    yield dechunk(record.body);
  }
  if (record.http?.headers.raw('content-encoding') !== undefined) yield record.payload();
}

async function fitsRarePayload(record: ArchiveRecord, digest: StatedDigest): Promise<boolean> {
  for (const pieces of rarePayloadsOf(record)) {
    try {
      if (await hashesTo(pieces, digest, record.runtime)) return true;
    } catch (error) {
      // If the payload cannot be decoded or reread, this candidate counts as no match.
      if (!(error instanceof SurtkitError) || error.code === 'unreadable') throw error;
    }
  }
  return false;
}

function causeOf({ covers, text }: StatedDigest, fitting: readonly StatedDigest[]): string {
  if (covers === 'block') {
    const doubt = fitting.length > 0 ? '; the payload fits its own digest' : '';
    return `the block does not match its WARC-Block-Digest ${text}${doubt}`;
  }
  const doubt = fitting.length > 0 ? '; the block fits its own digest, so the writer is probably at fault' : '';
  return `the payload does not match its WARC-Payload-Digest ${text}${doubt}`;
}

/** Describes each failing digest of a verdict, after trying the less common interpretations of the payload. */
export async function digestFaultsAfter({ fitting, failing }: DigestVerdict, record: ArchiveRecord): Promise<string[]> {
  const payload = failing.find(({ covers }) => covers === 'payload');
  if (!payload || !(await fitsRarePayload(record, payload))) return failing.map((digest) => causeOf(digest, fitting));
  return failing.filter(({ text }) => text !== payload.text).map((digest) => causeOf(digest, [payload]));
}

/** Feeds the bytes before the payload to a check. These are nearly always the HTTP headers, which need no rereading. */
async function giveHead(check: DigestCheck, record: ArchiveRecord): Promise<void> {
  const { http, headerLength, blockEnd } = record.parsed;
  const end = blockEnd - record.storedPayloadLength;
  const text = http?.text ?? '';
  if (text.length === end - headerLength) check.takeHead(toBytes(text));
  else for await (const piece of slicePieces(record.bytes(), headerLength, end)) check.takeHead(piece);
}

/** Checks a record's digests while the caller reads its bytes, which saves a second read. */
export class DigestWatch {
  /** The record's stored payload, which is hashed as it is read. */
  readonly body: StoredBody;
  /** Set once the payload has been read to its end. */
  #verdict: DigestVerdict | undefined;

  constructor(private readonly record: ArchiveRecord) {
    this.body = { ...record.body, read: () => this.#readPayload() };
  }

  async *#readPayload(): AsyncGenerator<Uint8Array, void> {
    const { record } = this;
    const check = new DigestCheck(record.parsed, record.runtime);
    await giveHead(check, record);
    for await (const piece of record.storedPayload()) {
      check.takePayload(piece);
      yield piece;
    }
    this.#verdict = check.finish();
  }

  /** The whole record, as `ArchiveRecord.bytes` gives it. */
  async *bytes(): AsyncGenerator<Uint8Array, void> {
    const { parsed, runtime } = this.record;
    const check = new DigestCheck(parsed, runtime);
    const payloadStart = parsed.blockEnd - this.record.storedPayloadLength;
    let position = 0;
    for await (const piece of this.record.bytes()) {
      const part = (start: number, end: number): Uint8Array =>
        piece.subarray(Math.max(0, start - position), Math.max(0, end - position));
      check.takeHead(part(parsed.headerLength, payloadStart));
      check.takePayload(part(payloadStart, parsed.blockEnd));
      position += piece.length;
      yield piece;
    }
    // A large record can turn out to have another length than it declares.
    if (position === parsed.size) this.#verdict = check.finish();
  }

  /** Describes each digest that does not match. Reads the record first, if the caller has not read all of it. */
  async faults(): Promise<string[]> {
    const { record } = this;
    if (!this.#verdict && new DigestCheck(record.parsed, record.runtime).needsBytes) {
      const pieces = this.#readPayload();
      while (!(await pieces.next()).done);
    }
    return this.#verdict ? digestFaultsAfter(this.#verdict, record) : [];
  }
}

/** Describes each block or payload digest that does not match. A digest that cannot be checked is left out. */
export const digestFaultsOf = (record: ArchiveRecord): Promise<string[]> => new DigestWatch(record).faults();
