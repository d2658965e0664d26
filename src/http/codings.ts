import { isUtf8 } from 'node:buffer';
import {
  brotliDecompressSync,
  constants,
  createBrotliDecompress,
  createInflate,
  createInflateRaw,
  inflateRawSync,
} from 'node:zlib';
import { Dechunker, isChunked } from './chunked.js';
import type { Head } from './header-block.js';
import { SurtkitError } from '../core/errors.js';
import { through } from '../node/through.js';
import { gunzipBody } from '../retrieve/gunzip.js';

type Body = AsyncIterable<Buffer>;

/** What was applied to a payload besides chunking, in that order. Each header may come several times. */
export function encodingsOf(http: Head | undefined): string[] {
  const text = http?.text.toLowerCase() ?? '';
  return [/^content-encoding[ \t]*:(.*)/gm, /^transfer-encoding[ \t]*:(.*)/gm]
    .flatMap((header) => Array.from(text.matchAll(header), (found) => found[1].match(/[\w-]+/g) ?? []).flat())
    .filter((name) => name !== 'chunked' && name !== 'identity');
}

export async function* dechunk(payload: Body, http: Head | undefined): AsyncGenerator<Buffer> {
  if (!isChunked(http)) {
    yield* payload;
    return;
  }
  const dechunker = new Dechunker();
  for await (const piece of payload) yield* dechunker.push(piece, false);
  yield* dechunker.push(Buffer.alloc(0), true);
}

/** A body's first bytes, and the whole body again. */
export async function peekBody(body: Body): Promise<[Buffer, Body]> {
  const pieces = body[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  for (let next; start.length < 64 && !(next = await pieces.next()).done;) start = Buffer.concat([start, next.value]);
  async function* whole(): AsyncGenerator<Buffer> {
    if (start.length > 0) yield start;
    yield* { [Symbol.asyncIterator]: () => pieces };
  }
  return [start, whole()];
}

/** Crawlers cut long bodies, and what they kept is still worth having. */
const LENIENT = { finishFlush: constants.Z_SYNC_FLUSH };
const LENIENT_BROTLI = { finishFlush: constants.BROTLI_OPERATION_FLUSH };

const isZlib = (start: Buffer): boolean => (start[0] & 15) === 8 && (start[0] * 256 + start[1]) % 31 === 0;

/** Some crawlers decode a body and keep the header. Two of the encodings have no magic, so they are tried. */
export function isEncodedAs(encoding: string, start: Buffer): boolean {
  if (encoding === 'gzip' || encoding === 'x-gzip') return start[0] === 0x1f && start[1] === 0x8b;
  if (encoding === 'zstd') return start[0] === 0x28 && start[1] === 0xb5;
  const [sample, maxOutputLength] = [start.subarray(0, 2048), 1 << 20];
  try {
    if (encoding === 'br')
      return brotliDecompressSync(sample, { ...LENIENT_BROTLI, maxOutputLength }).length > 0 || !isUtf8(sample);
    if (encoding === 'deflate' && !isZlib(start)) return inflateRawSync(sample, LENIENT).length > 0 && !isUtf8(sample);
  } catch (error) {
    return error instanceof RangeError;
  }
  return start.length > 0;
}

async function* unzstd(body: Body): AsyncGenerator<Buffer> {
  const stream = await (await import('@structured-world/structured-zstd')).createDecompressStream();
  try {
    // Small steps bound what a step can yield.
    for await (const piece of body)
      for (let at = 0; at < piece.length; at += 1024) yield Buffer.from(stream.push(piece.subarray(at, at + 1024)));
    yield Buffer.from(stream.finish());
  } finally {
    stream.free();
  }
}

const DECODERS = new Map<string, (body: Body, start: Buffer) => Body>([
  ['gzip', gunzipBody],
  ['x-gzip', gunzipBody],
  ['deflate', (body, start) => through(body, (isZlib(start) ? createInflate : createInflateRaw)(LENIENT))],
  ['br', (body) => through(body, createBrotliDecompress(LENIENT_BROTLI))],
  ['zstd', unzstd],
]);

/** A payload as a browser would see it: without chunk framing and content encoding. */
export async function* decodePayload(payload: Body, http: Head | undefined, url: string): AsyncGenerator<Buffer> {
  let body: Body = dechunk(payload, http);
  const encodings = encodingsOf(http).reverse();
  try {
    for (const encoding of encodings.filter((name) => DECODERS.has(name)).slice(0, 4)) {
      const [start, whole] = await peekBody(body);
      body = isEncodedAs(encoding, start) ? DECODERS.get(encoding)!(whole, start) : whole;
    }
    yield* body;
  } catch (error) {
    if (error instanceof SurtkitError) throw error;
    throw new SurtkitError(
      'damaged',
      `the payload of ${url} is not valid ${encodings.join(' in ')}: ${(error as Error).message}`,
    );
  }
}
