import { fromBytes } from '../core/byte-string.js';
import { slicePieces, type Pieces } from '../core/bytes.js';
import { comparableDigest, toBase32, withoutAlgorithm } from '../core/digest.js';
import type { HashName, Runtime } from '../core/runtime.js';
import { claimsChunks, dechunk } from '../http/chunked.js';
import type { Reread } from './framing.js';
import type { ParsedRecord } from './parsed-record.js';

/** A digest header of a record that can be checked against the record's own bytes. */
export interface StatedDigest {
  readonly covers: 'block' | 'payload';
  readonly algorithm: HashName;
  /** The header's value. */
  readonly text: string;
}

const ALGORITHM = /^(?:urn:)?(md5|sha-?(?:1|256|384|512)):/i;

/** A digest header's value, unless its algorithm is unknown or it is a mere placeholder. */
export function readDigest(covers: StatedDigest['covers'], text: string | undefined): StatedDigest | undefined {
  const label = ALGORITHM.exec(text ?? '')?.[1];
  if (text === undefined || label === undefined || withoutAlgorithm(text).length < 20) return undefined;
  return { covers, algorithm: label.toLowerCase().replace('-', '') as HashName, text };
}

/** The digests that a record states for its own bytes, that of the block first. */
export function statedDigestsOf({ headers, type }: ParsedRecord): StatedDigest[] {
  const block = readDigest('block', headers.raw('warc-block-digest'));
  // The payload digest of a revisit, a segment or a truncated record covers more bytes than the record holds.
  const isPart =
    type === 'revisit' || (headers.raw('warc-segment-number') ?? headers.raw('warc-truncated')) !== undefined;
  const payload = isPart ? undefined : readDigest('payload', headers.raw('warc-payload-digest'));
  // Some writers copy the payload digest into both headers.
  const digests = block?.text === payload?.text ? [payload] : [block, payload];
  return digests.filter((digest) => digest !== undefined);
}

/** Whether a digest's text encodes `hash`, in hex, Base32 or either Base64 alphabet, with or without padding. */
export function spellsHash(digest: string, hash: Uint8Array): boolean {
  const value = withoutAlgorithm(digest);
  const base32 = toBase32(hash);
  if (value === base32 || comparableDigest(digest) === base32) return true;
  const base64 = value.replaceAll('-', '+').replaceAll('_', '/').replace(/=+$/, '');
  return base64 === btoa(fromBytes(hash)).replace(/=+$/, '');
}

export async function hashesTo(pieces: Pieces, { algorithm, text }: StatedDigest, runtime: Runtime): Promise<boolean> {
  const hasher = runtime.createHasher(algorithm);
  for await (const piece of pieces) hasher.update(piece);
  return spellsHash(text, hasher.digest());
}

/** Whether a record's bytes match a digest. Writers differ on whether a payload digest includes the chunk framing. */
export async function matchesDigest(
  record: ParsedRecord,
  digest: StatedDigest,
  reread: Reread,
  runtime: Runtime,
): Promise<boolean> {
  const start = digest.covers === 'block' ? record.headerLength : record.payloadStart;
  const read = (): Pieces => slicePieces(reread(), start, record.blockEnd);
  if (await hashesTo(read(), digest, runtime)) return true;
  if (digest.covers === 'block' || !claimsChunks(record.http)) return false;
  const dechunked = dechunk({ name: record.url, headers: record.http, isTruncated: false, read });
  return hashesTo(dechunked, digest, runtime).catch(() => false);
}
