import type { Codec, Sink } from '../compression/codec.js';
import { inflate } from '../compression/deflate.js';
import { gzip } from '../compression/gzip.js';
import { pullFrom } from '../compression/pull.js';
import { startsZstd, zstdOfPayloads } from '../compression/zstd.js';
import { fromBytes, isUtf8 } from '../core/byte-string.js';
import { asPieces, hasBytesAt, peekPieces, type Pieces } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import { StreamSource } from '../core/stream-source.js';
import { Window } from '../core/window.js';
import { dechunk, type StoredBody } from './chunked.js';
import type { HeaderBlock } from './header-block.js';
import { tokensOf } from './message.js';

/** The file that a decoder's errors name. It tells them from errors of the archive, which name their own file. */
const PAYLOAD = 'the payload';

/** This many bytes of a body are examined to check that it really uses a content coding, such as gzip. */
export const CODING_SAMPLE = 32 << 10;
/** Nested codings are limited, since each multiplies the size that a small body can expand to. */
const MAX_CODINGS = 8;

interface Coding {
  /** Whether a body's first bytes are in this coding. Some crawlers decode a body but keep its Content-Encoding. */
  isUsedBy(sample: Uint8Array, runtime: Runtime): boolean | Promise<boolean>;
  /**
   * Decodes a body. One that ends early is no error, since crawlers truncate long bodies and the start is still useful.
   */
  decode(body: Pieces, runtime: Runtime, sample: Uint8Array): Pieces;
}

/**
 * Decodes gzip members or zstd frames until the body ends, or until other bytes, such as stray server output, follow.
 */
async function decodeMembers(codec: Codec, body: Pieces, runtime: Runtime, sink: Sink): Promise<void> {
  const source = new StreamSource(body, PAYLOAD, 0);
  const window = await Window.open(source, runtime);
  try {
    for (let at = 0; at < window.size;) {
      const end = await codec.decode(window, at, sink);
      if (typeof end !== 'number' && end.kind === 'corrupt') throw new Error(end.cause);
      if (typeof end !== 'number') break;
      at = end;
    }
    // The rest is read too, since the archive's own checksum comes after it.
    while (window.end < window.size) await window.load(window.end, 1);
  } finally {
    source.close();
  }
}

/**
 * Whether a sample could be an empty body, compressed: that gives a few control characters, or `;` or `?` in Brotli.
 */
const mayBeEncodedNothing = (sample: Uint8Array): boolean =>
  sample.length <= 16 && /^[;?]$|[\0-\x08\x0e-\x1f]/.test(fromBytes(sample));

/** Detects a coding that has no magic number, by checking that a sample decodes without error. */
async function decodesWithoutFault(decoded: Pieces, sample: Uint8Array): Promise<boolean> {
  let size = 0;
  try {
    for await (const piece of decoded) {
      size += piece.length;
      if (size > 4 * CODING_SAMPLE) break;
    }
  } catch (error) {
    if (error instanceof SurtkitError && error.code === 'unsupported') throw error;
    return false;
  }
  return size > 0 || mayBeEncodedNothing(sample);
}

const isZlib = (sample: Uint8Array): boolean => (sample[0] & 0x8f) === 8 && (sample[0] * 256 + sample[1]) % 31 === 0;

const GZIP: Coding = {
  isUsedBy: (sample) => hasBytesAt(sample, 0, gzip.magic),
  decode: (body, runtime) => pullFrom((sink) => decodeMembers(gzip, body, runtime, sink)),
};

const ZSTD: Coding = {
  isUsedBy: startsZstd,
  decode: (body, runtime) => pullFrom((sink) => decodeMembers(zstdOfPayloads, body, runtime, sink)),
};

/** The standard asks for zlib's wrapper, but browsers also take deflate data without it. */
const DEFLATE: Coding = {
  isUsedBy(sample, runtime) {
    // A short text can inflate to a few bytes by chance.
    const isText = !/[\0-\x08\x0e-\x1f]/.test(fromBytes(sample)) && isUtf8(fromBytes(sample));
    return !isText && decodesWithoutFault(DEFLATE.decode(asPieces(sample), runtime, sample), sample);
  },
  decode: (body, runtime, sample) => inflate(body, isZlib(sample) ? 'zlib' : 'raw', runtime, PAYLOAD),
};

const BROTLI: Coding = {
  isUsedBy: (sample, runtime) => decodesWithoutFault(runtime.decodeBrotli(asPieces(sample)), sample),
  decode: (body, runtime) => runtime.decodeBrotli(body),
};

const CODINGS = new Map([
  ['gzip', GZIP],
  ['x-gzip', GZIP],
  ['deflate', DEFLATE],
  ['br', BROTLI],
  ['zstd', ZSTD],
]);

/**
 * Lists the codings in a message's headers, in the order they were applied. Unknown ones are ignored, as in browsers.
 */
export function claimedCodings(headers: HeaderBlock | undefined): string[] {
  const names = [...tokensOf(headers, 'content-encoding'), ...tokensOf(headers, 'transfer-encoding')];
  return names.filter((name) => CODINGS.has(name));
}

/** Whether a body that starts with these bytes really uses the named coding. */
export async function isInCoding(name: string, start: Uint8Array, runtime: Runtime): Promise<boolean> {
  return start.length > 0 && CODINGS.get(name)!.isUsedBy(start.subarray(0, CODING_SAMPLE), runtime);
}

/** A body as a browser would see it: without chunk framing, and with every coding undone. */
export async function* decodeBody(body: StoredBody, runtime: Runtime): AsyncGenerator<Uint8Array, void> {
  const names = claimedCodings(body.headers).reverse();
  if (names.length > MAX_CODINGS) {
    throw new SurtkitError(
      'too-large',
      `the payload of ${body.name} has more than the limit of ${MAX_CODINGS} codings`,
    );
  }
  let decoded: Pieces = dechunk(body);
  try {
    for (const name of names) {
      const { start, pieces } = await peekPieces(decoded, CODING_SAMPLE);
      decoded = (await isInCoding(name, start, runtime)) ? CODINGS.get(name)!.decode(pieces, runtime, start) : pieces;
    }
    yield* decoded;
  } catch (error) {
    const isOfArchive = error instanceof SurtkitError && error.file !== PAYLOAD;
    if (isOfArchive || (error as Error).name === 'AbortError' || names.length === 0) throw error;
    const cause = error instanceof SurtkitError ? error.reason : (error as Error).message;
    throw new SurtkitError('damaged', `the payload of ${body.name} is not valid ${names.join(' in ')}: ${cause}`);
  }
}
