// Deflate keeps incompressible data in stored blocks (RFC 1951 section 3.2.4). A stored block that follows another
// starts on a byte boundary, with a type byte, its length, the complement of its length, and its raw content. So a run
// of them can be checked in place, or skipped, once the inflater has shown where it starts.
import type { Inflater } from '../core/runtime.js';
import type { Window } from '../core/window.js';

const HEADER = 5;
const NOT_LAST = 0;
const LAST = 1;
/** Shorter blocks are left to the inflater, which takes many in one call. */
const MIN_LENGTH = 1024;
/** Compressed blocks can refer this far back. */
const HISTORY = 32 << 10;
/** The search for a run is abandoned if none starts after this many blocks. */
const MAX_TRIES = 2;
/** How many block headers are read before checking whether to yield to the event loop. */
const HEADERS_AT_ONCE = 512;

/** An inflater that can stop between blocks. */
export interface BlockInflater extends Inflater {
  /** Like `step`, but stops at the end of a block, which shows as input and output room both being left over. */
  stepInBlock: Inflater['step'];
}

export const knowsBlocks = (inflater: Inflater): inflater is BlockInflater => 'stepInBlock' in inflater;

/** The length in the header of a stored block of some type, or -1 if there is no such header. */
function storedLength(bytes: Uint8Array, at: number, type: number): number {
  if (at + HEADER > bytes.length || bytes[at] !== type) return -1;
  const length = bytes[at + 1] | (bytes[at + 2] << 8);
  const complement = bytes[at + 3] | (bytes[at + 4] << 8);
  return (length ^ complement) === 0xffff ? length : -1;
}

/** Finds and reads one run of stored blocks. Wherever it stops, the inflater can go on from `at`. */
export class StoredRun {
  /** Whether `take` has asked for no more. */
  isStopped = false;
  /** Where the latest blocks start. Enough are kept to cover `HISTORY` bytes, if the run is that long. */
  readonly #blockStarts: number[] = [];
  #blockEnd = 0;

  /** `take` is given the content in order, and returns true to stop. */
  constructor(
    private readonly window: Window,
    private readonly inflater: BlockInflater,
    private readonly output: Uint8Array,
    public at: number,
    private readonly take: (content: Uint8Array) => boolean,
  ) {}

  #lengthHere(type: number): number {
    return storedLength(this.window.bytes, this.at - this.window.start, type);
  }

  /** Inflates up to `length` bytes of input, and returns whether a block ended before they were used up. */
  #step(length: number): boolean {
    const { window, inflater, output } = this;
    inflater.stepInBlock(window.bytes, this.at - window.start, length, output, output.length);
    const { read, written, error } = inflater;
    this.at += read;
    if (written > 0) this.isStopped ||= this.take(new Uint8Array(output.buffer, output.byteOffset, written));
    return !error && read < length && written < output.length;
  }

  /**
   * Inflates the next block if it is a stored one. The header alone cannot prove that, since the inflater may already
   * hold the block's first bits. But only a stored block yields exactly one byte of output from its first six bytes.
   */
  #inflateStored(limit: number): boolean {
    const length = this.#lengthHere(NOT_LAST);
    if (length < MIN_LENGTH || this.at + HEADER + length > limit) return false;
    this.#step(HEADER + 1);
    if (this.inflater.read !== HEADER + 1 || this.inflater.written !== 1) return false;
    this.#step(length - 1);
    return true;
  }

  /**
   * Inflates until two stored blocks in a row have passed, and returns whether they did. The first proves that the
   * second starts on a byte boundary, so the second's header can be trusted to say that it is not the last block. The
   * window must hold all that lies before `limit`.
   */
  enter(limit: number): boolean {
    for (let tries = 0; tries < MAX_TRIES && this.#step(limit - this.at); tries++) {
      if (this.#inflateStored(limit) && this.#inflateStored(limit)) return !this.isStopped;
    }
    return false;
  }

  /** Moves past the header of the next block, unless the run ends here. */
  #openBlock(): boolean {
    const length = this.#lengthHere(NOT_LAST);
    if (length < MIN_LENGTH) return false;
    const starts = this.#blockStarts;
    starts.push(this.at);
    this.at += HEADER;
    this.#blockEnd = this.at + length;
    while (starts.length > 1 && this.#blockEnd - starts[1] - HEADER * starts.length >= HISTORY) starts.shift();
    return true;
  }

  /** Hands on as much content as the window holds. Returns whether the run may go on after that. */
  #readWindow(): boolean {
    const { bytes, start, end, size } = this.window;
    const { buffer, byteOffset } = bytes;
    while (!this.isStopped && this.at + HEADER <= end) {
      if (this.at >= this.#blockEnd && !this.#openBlock()) return false;
      const length = Math.min(this.#blockEnd, end) - this.at;
      this.isStopped = this.take(new Uint8Array(buffer, byteOffset + this.at - start, length));
      this.at += length;
    }
    return !this.isStopped && end < size;
  }

  /** Passes the run's content to `take`, straight from the window. Call this after `enter` has succeeded. */
  async read(): Promise<void> {
    const { window, inflater, output } = this;
    while (this.#readWindow()) await window.load(this.at, HEADER);
    if (this.isStopped || this.#blockStarts.length === 0 || this.#lengthHere(LAST) !== -1) return;
    // A compressed block that follows may refer back to the last blocks, so the inflater must see those too.
    const [start] = this.#blockStarts;
    const blocks = await window.view(start, this.at - start);
    inflater.step(blocks, 0, blocks.length, output, output.length);
  }
}

/** Skips a run of stored blocks by their headers. Returns where the last one before `limit` starts, if any. */
export async function skipRun(window: Window, start: number, limit: number): Promise<number | undefined> {
  const { source, pace } = window;
  const scratch = window.runtime.allocate(HEADER);
  const lastHeader = Math.min(limit, window.size) - HEADER;
  let lastStart: number | undefined;
  let at = start;

  function pass(header: Uint8Array): boolean {
    const length = storedLength(header, 0, NOT_LAST);
    if (length < MIN_LENGTH) return false;
    lastStart = at;
    at += HEADER + length;
    return at <= lastHeader;
  }

  /** Reads headers straight from a synchronous source, since the window's read-ahead would load half of each block. */
  function passDirectly(): boolean | Promise<boolean> {
    for (let count = 0; count < HEADERS_AT_ONCE; count++) {
      const header = source.read(at, HEADER, scratch);
      if (header instanceof Promise) return header.then(pass);
      if (!pass(header)) return false;
    }
    return true;
  }

  let isReadCheap = !source.remote;
  for (let goesOn = at <= lastHeader; goesOn;) {
    if (pace.isDue) await pace.pause();
    const passed: boolean | Promise<boolean> = isReadCheap ? passDirectly() : window.view(at, HEADER).then(pass);
    isReadCheap = !(passed instanceof Promise);
    goesOn = await passed;
  }
  return lastStart;
}
