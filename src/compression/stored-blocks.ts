// Deflate keeps incompressible data in stored blocks (RFC 1951 section 3.2.4). After another stored block, one starts on
// a byte boundary: a byte for its type, its length, the complement of its length, and its content as it is. A run of them
// can be checked where it lies, or passed over, once the inflater has shown where it starts.
import type { Inflater } from '../core/runtime.js';
import type { Window } from '../core/window.js';

const HEADER = 5;
const NOT_LAST = 0;
const LAST = 1;
/** Shorter blocks are left to the inflater, which takes many in one call. */
const MIN_LENGTH = 1024;
/** Compressed blocks can refer this far back. */
const HISTORY = 32 << 10;
/** A run is given up if it does not start after one of this many blocks. */
const MAX_TRIES = 2;
/** How many headers are read between two looks at the clock. */
const HEADERS_AT_ONCE = 512;

/** An inflater that can stop between blocks. */
export interface BlockInflater extends Inflater {
  /** As `step`, but if neither the input nor the room is used up, a block has ended. It may have been the last. */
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
  /** Where the latest blocks start. Together they hold at least the history, if the run does. */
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

  /** Inflates up to `length` bytes, and returns whether a block ended before those did. */
  #step(length: number): boolean {
    const { window, inflater, output } = this;
    inflater.stepInBlock(window.bytes, this.at - window.start, length, output, output.length);
    const { read, written, error } = inflater;
    this.at += read;
    if (written > 0) this.isStopped ||= this.take(new Uint8Array(output.buffer, output.byteOffset, written));
    return !error && read < length && written < output.length;
  }

  /**
   * Inflates the next block if it is stored. Its bytes cannot prove that, since the inflater may hold its first bits
   * already. But no other kind of block makes exactly one byte out of its first six.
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
   * Inflates until two stored blocks in a row have passed, and returns whether they did. The first proves that the second
   * starts on a byte boundary, and so the header of the second proves that the stream goes on. The window must hold all
   * that lies before `limit`.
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

  /** Hands on the content of an entered run, straight from the window. */
  async read(): Promise<void> {
    const { window, inflater, output } = this;
    while (this.#readWindow()) await window.load(this.at, HEADER);
    if (this.isStopped || this.#blockStarts.length === 0 || this.#lengthHere(LAST) !== -1) return;
    // What follows may refer to the content of the last blocks, so the inflater is given those after all.
    const [start] = this.#blockStarts;
    const blocks = await window.view(start, this.at - start);
    inflater.step(blocks, 0, blocks.length, output, output.length);
  }
}

/** Follows an entered run by its headers alone. Returns where its last block before `limit` starts, if it has one. */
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

  /** The window would read ahead through half of each block, so a source that answers at once is read directly. */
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
