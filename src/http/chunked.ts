// Recorders often remove HTTP's chunk framing but keep `Transfer-Encoding: chunked`. So the header is only a hint, and
// a body is dechunked only if its bytes really are chunked (RFC 9112, section 7.1).
import { fromBytes } from '../core/byte-string.js';
import { concatBytes, peekPieces, type Pieces } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import type { HeaderBlock } from './header-block.js';
import { tokensOf } from './message.js';

const LF = 0x0a;
const SIZE_LINE = /^0*([0-9a-f]{1,12})[ \t]*(?:;[^\n]*)?\r?\n$/i;
const START_OF_SIZE_LINE = /^(?:[0-9a-f]+[ \t]*(?:;[^\n]*)?\r?)?$/i;
const TRAILER_LINE = /^[\w-]+[ \t]*:/;
const MAX_LINE = 8192;
/** This many bytes at the start of a body are examined to decide whether it is chunked. */
const LOOK_AHEAD = 1 << 20;

export const claimsChunks = (headers: HeaderBlock | undefined): boolean =>
  tokensOf(headers, 'transfer-encoding').includes('chunked');

/** What a dechunker expects next. `junk` means stray bytes after the last chunk, and `broken` means invalid framing. */
type DechunkerState = 'size' | 'data' | 'data-end' | 'trailer' | 'done' | 'junk' | 'broken';

export class Dechunker {
  state: DechunkerState = 'size';
  wholeChunks = 0;
  /** How many bytes of the present chunk are still to come. */
  #left = 0;
  /** An unfinished line, carried over from the previous piece. */
  #line = '';

  /** Consumes the next piece of the body, and returns the chunk data in it. */
  push(piece: Uint8Array): Uint8Array[] {
    const data: Uint8Array[] = [];
    for (let at = 0; at < piece.length && this.state !== 'junk' && this.state !== 'broken';) {
      if (this.state === 'data') {
        const part = piece.subarray(at, at + this.#left);
        data.push(part);
        at += part.length;
        this.#left -= part.length;
        if (this.#left === 0) this.state = 'data-end';
        continue;
      }
      const lineFeed = piece.indexOf(LF, at);
      const end = Math.min(lineFeed === -1 ? piece.length : lineFeed + 1, at + MAX_LINE);
      this.#line += fromBytes(piece, at, end);
      at = end;
      if (this.#line.endsWith('\n')) this.#endLine();
      else this.#checkPartOfLine();
    }
    return data;
  }

  #checkPartOfLine(): void {
    const line = this.#line;
    if (this.state === 'size' && (line.length >= MAX_LINE || !START_OF_SIZE_LINE.test(line))) this.state = 'broken';
    else if (this.state === 'data-end' && line !== '\r') this.state = 'broken';
    else if (line.length >= MAX_LINE || (this.state === 'done' && line.trim() !== '')) this.state = 'junk';
  }

  #endLine(): void {
    const line = this.#line;
    const isEmpty = line === '\r\n' || line === '\n';
    this.#line = '';
    if (this.state === 'size') {
      this.#startChunk(line);
    } else if (this.state === 'data-end') {
      this.state = isEmpty ? 'size' : 'broken';
      if (isEmpty) this.wholeChunks++;
    } else if (isEmpty) {
      this.state = 'done';
    } else if (this.state === 'done' || !TRAILER_LINE.test(line)) {
      this.state = 'junk';
    }
  }

  #startChunk(sizeLine: string): void {
    const digits = SIZE_LINE.exec(sizeLine)?.[1];
    if (digits === undefined) {
      this.state = 'broken';
      return;
    }
    this.#left = parseInt(digits, 16);
    this.state = this.#left === 0 ? 'trailer' : 'data';
  }

  /** Whether the final, zero-length chunk was reached. Some recorders leave out the empty line after it. */
  get isComplete(): boolean {
    return this.state === 'done' || (this.state === 'trailer' && this.wholeChunks > 0 && this.#line.trim() === '');
  }
}

/** Whether the data is only numbers. A plain list of numbers, one to a line, can look like chunk framing by chance. */
const isListOfNumbers = (data: readonly Uint8Array[]): boolean =>
  data.every((part) => /^[0-9a-f\s]*$/i.test(fromBytes(part.subarray(0, 4096))));

/**
 * Whether the data starts with control characters, which rules out plain text whose first line happens to be a number.
 */
const isBinary = ([first]: readonly Uint8Array[]): boolean =>
  first !== undefined && /[\0-\x08\x0e-\x1a\x1c-\x1f]/.test(fromBytes(first.subarray(0, 256)));

/** Guesses whether a body is chunked, when its framing has not reached a final chunk. */
function isFramedSoFar({ state, wholeChunks }: Dechunker, data: readonly Uint8Array[], mayBeCut: boolean): boolean {
  if (state === 'broken' || isListOfNumbers(data)) return false;
  return wholeChunks > 0 || mayBeCut || isBinary(data);
}

/**
 * Returns the body without any chunk framing. Set `mayBeCut` if the body is known to be truncated, so that unfinished
 * framing is accepted.
 */
export function dechunkBytes(body: Uint8Array, mayBeCut: boolean): Uint8Array {
  const dechunker = new Dechunker();
  const data = dechunker.push(body);
  return dechunker.isComplete || isFramedSoFar(dechunker, data, mayBeCut) ? concatBytes(data) : body;
}

/** An HTTP body as the archive stores it, with any chunk framing and content encoding. */
export interface StoredBody {
  /** The name that messages use. */
  readonly name: string;
  readonly headers: HeaderBlock | undefined;
  /** Whether the record is marked as truncated. */
  readonly isTruncated: boolean;
  /** Reads the body from its start. */
  read(): Pieces;
}

async function provesComplete(pieces: Pieces): Promise<boolean> {
  const dechunker = new Dechunker();
  for await (const piece of pieces) {
    dechunker.push(piece);
    if (dechunker.state === 'broken' || dechunker.state === 'junk') return false;
  }
  return dechunker.isComplete;
}

async function isFramed(body: StoredBody, start: Uint8Array, isWhole: boolean): Promise<boolean> {
  const dechunker = new Dechunker();
  const data = dechunker.push(start);
  if (isWhole) return dechunker.isComplete || isFramedSoFar(dechunker, data, body.isTruncated);
  // If the start is only numbers, or one unfinished chunk of text, the whole body must be read to decide.
  if (isFramedSoFar(dechunker, data, body.isTruncated)) return true;
  return dechunker.state !== 'broken' && provesComplete(body.read());
}

/** Streams a body without any chunk framing. */
export async function* dechunk(body: StoredBody): AsyncGenerator<Uint8Array, void> {
  if (!claimsChunks(body.headers)) {
    yield* body.read();
    return;
  }
  const { start, isWhole, pieces } = await peekPieces(body.read(), LOOK_AHEAD);
  const dechunker = (await isFramed(body, start, isWhole)) ? new Dechunker() : undefined;
  for await (const piece of pieces) {
    yield* dechunker ? dechunker.push(piece) : [piece];
    if (dechunker?.state === 'broken') {
      throw new SurtkitError('damaged', `the chunk framing of ${body.name} breaks off after a sound start`);
    }
  }
}
