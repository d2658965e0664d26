import { toBytes } from '../core/byte-string.js';
import { slicePieces, type Pieces } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import { dechunk, type StoredBody } from '../http/chunked.js';
import { isInterim } from '../http/message.js';
import { DigestCheck, type DigestVerdict } from './digest-check.js';
import type { ArchiveRecord } from './record.js';
import { hashesTo, type StatedDigest } from './stated-digest.js';

/** The rarer things that writers take for the payload. They are read only once the usual ones have failed. */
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
      // A payload that cannot be decoded, or read a second time, was not hashed in this way.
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

/** The causes of a record's faults, given what one pass over its bytes has found. */
export async function digestFaultsAfter({ fitting, failing }: DigestVerdict, record: ArchiveRecord): Promise<string[]> {
  const payload = failing.find(({ covers }) => covers === 'payload');
  if (!payload || !(await fitsRarePayload(record, payload))) return failing.map((digest) => causeOf(digest, fitting));
  return failing.filter(({ text }) => text !== payload.text).map((digest) => causeOf(digest, [payload]));
}

/** Gives a check what precedes the payload, which nearly always is at hand as the text of the HTTP headers. */
async function giveHead(check: DigestCheck, record: ArchiveRecord): Promise<void> {
  const { http, headerLength, blockEnd } = record.parsed;
  const end = blockEnd - record.storedPayloadLength;
  const text = http?.text ?? '';
  if (text.length === end - headerLength) check.takeHead(toBytes(text));
  else for await (const piece of slicePieces(record.bytes(), headerLength, end)) check.takeHead(piece);
}

/** Checks a record's digests on the bytes that its user reads anyway. */
export class DigestWatch {
  /** The record's stored payload, which is hashed as it is read. */
  readonly body: StoredBody;
  /** Is set once the payload has been read to its end. */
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

  /** Why the record does not match its digests. If it has not been read through, that is done now. */
  async faults(): Promise<string[]> {
    const { record } = this;
    if (!this.#verdict && new DigestCheck(record.parsed, record.runtime).needsBytes) {
      const pieces = this.#readPayload();
      while (!(await pieces.next()).done);
    }
    return this.#verdict ? digestFaultsAfter(this.#verdict, record) : [];
  }
}

/** Why a record does not match its block and payload digests. It is empty if they fit, or cannot be checked. */
export const digestFaultsOf = (record: ArchiveRecord): Promise<string[]> => new DigestWatch(record).faults();
