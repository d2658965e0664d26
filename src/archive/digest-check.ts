// Checks a record's bytes against its digest headers. Writers differ on which bytes a digest covers, so a digest that
// matches any known interpretation is accepted.
import { NO_BYTES } from '../core/bytes.js';
import type { Hasher, HashName, Runtime } from '../core/runtime.js';
import { claimsChunks, Dechunker } from '../http/chunked.js';
import type { BlockWatcher, ParsedRecord } from './parsed-record.js';
import type { Needs } from './record-parser.js';
import { readDigest, spellsHash, type StatedDigest } from './stated-digest.js';

/** The result of checking a record's digests. */
export interface DigestVerdict {
  readonly fitting: StatedDigest[];
  readonly failing: StatedDigest[];
  /** The reason for each digest that could not be checked. */
  readonly unchecked: string[];
}

/** The algorithm of an unlabelled digest, by its length. No other common algorithm shares these three lengths. */
const UNLABELLED: readonly (readonly [RegExp, HashName])[] = [
  [/^(?:[A-Z2-7]{32}|[0-9a-fA-F]{40})$/, 'sha1'],
  [/^[0-9a-f]{64}$/i, 'sha256'],
  [/^[0-9a-f]{128}$/i, 'sha512'],
];

function readUnlabelled(covers: StatedDigest['covers'], text: string): StatedDigest | undefined {
  const algorithm = UNLABELLED.find(([pattern]) => pattern.test(text))?.[1];
  return algorithm && { covers, algorithm, text };
}

/** The reason why a payload digest may validly cover other bytes than the record holds, if there is one. */
function excuseOf({ headers, type, url }: ParsedRecord): string | undefined {
  if (headers.raw('warc-segment-number') !== undefined) return 'the payload digest of a segmented record';
  if (headers.raw('warc-truncated') !== undefined) return 'the payload digest of a truncated record';
  const isOtherProtocol = (type === 'response' || type === 'request') && !/^https?:/i.test(url);
  return isOtherProtocol ? 'the payload digest of another protocol than HTTP' : undefined;
}

/** Hashes a block while it is read, in each way that its writer may have computed the digests. */
export class DigestCheck implements BlockWatcher {
  readonly #digests: StatedDigest[] = [];
  readonly #unchecked: string[] = [];
  readonly #blockHasher: Hasher | undefined;
  readonly #payloadHasher: Hasher | undefined;
  readonly #dechunked: { readonly dechunker: Dechunker; readonly hasher: Hasher } | undefined;

  constructor(
    private readonly record: ParsedRecord,
    private readonly runtime: Runtime,
  ) {
    const block = this.#read('block', record.headers.raw('warc-block-digest'));
    // The payload digest of a revisit is that of its original.
    const payload =
      record.type === 'revisit' ? undefined : this.#read('payload', record.headers.raw('warc-payload-digest'));
    if (block) this.#blockHasher = runtime.createHasher(block.algorithm);
    if (payload) this.#payloadHasher = runtime.createHasher(payload.algorithm);
    if (payload && claimsChunks(record.http))
      this.#dechunked = { dechunker: new Dechunker(), hasher: runtime.createHasher(payload.algorithm) };
  }

  #read(covers: StatedDigest['covers'], text: string | undefined): StatedDigest | undefined {
    if (!text) return undefined;
    const digest = readDigest(covers, text) ?? readUnlabelled(covers, text);
    if (digest) this.#digests.push(digest);
    else this.#unchecked.push('a digest in an unknown algorithm or form');
    return digest;
  }

  /** Whether the record has a digest for which its bytes must be read. */
  get needsBytes(): boolean {
    return this.#digests.length > 0;
  }

  takeHead(bytes: Uint8Array): void {
    this.#blockHasher?.update(bytes);
  }

  takePayload(bytes: Uint8Array): void {
    this.#blockHasher?.update(bytes);
    this.#payloadHasher?.update(bytes);
    if (!this.#dechunked) return;
    const { dechunker, hasher } = this.#dechunked;
    for (const data of dechunker.push(bytes)) hasher.update(data);
  }

  #fits({ covers, text }: StatedDigest): boolean {
    if (covers === 'block') return spellsHash(text, this.#blockHasher!.digest());
    if (spellsHash(text, this.#payloadHasher!.digest())) return true;
    return this.#dechunked !== undefined && spellsHash(text, this.#dechunked.hasher.digest());
  }

  /** Whether a revisit's block digest is a known mistake: Wget hashes no bytes, and others copy the payload digest. */
  #isRevisitHabit({ algorithm, text }: StatedDigest): boolean {
    if (text === this.record.headers.raw('warc-payload-digest')) return true;
    const hasher = this.runtime.createHasher(algorithm);
    hasher.update(NO_BYTES);
    return spellsHash(text, hasher.digest());
  }

  #excuseFor(digest: StatedDigest): string | undefined {
    if (digest.covers === 'payload') return excuseOf(this.record);
    const isHabit = this.record.type === 'revisit' && this.#isRevisitHabit(digest);
    return isHabit ? "a revisit's block digest that its writer did not make of the block" : undefined;
  }

  /** Call this once, after the last byte. */
  finish(): DigestVerdict {
    const fitting = this.#digests.filter((digest) => this.#fits(digest));
    const verdict: DigestVerdict = { fitting, failing: [], unchecked: this.#unchecked };
    for (const digest of this.#digests) {
      // Some writers put one digest, of the block or of the payload, into both headers.
      if (fitting.some(({ text }) => text === digest.text)) continue;
      const excuse = this.#excuseFor(digest);
      if (excuse) verdict.unchecked.push(excuse);
      else verdict.failing.push(digest);
    }
    return verdict;
  }
}

/** With these needs, a record's `watcher` is a {@link DigestCheck} that has been given its block. */
export const CHECK_DIGESTS: Needs = {
  http: true,
  sha1: false,
  body: 0,
  watch: (record, runtime) => new DigestCheck(record, runtime),
};
