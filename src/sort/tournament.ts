import { LF } from '../cdx/line.js';

const WORD = 4;
/** Lines with a common prefix this long get the code 0 and are compared in full, so that codes fit in a double. */
const MAX_CODED_DEPTH = 1 << 19;
const DEPTH_WEIGHT = 2 ** 35 / WORD;

/**
 * Merges sorted runs of lines in a tree of losers. Each line carries a code for where and how it first differs from the
 * line that last beat it (offset-value coding), so most matches are decided by two numbers and never look at the lines.
 */
class Tournament {
  readonly #bytes: Buffer;
  readonly #view: DataView;
  /** For each run: where its first line starts and ends, and where the run ends. */
  readonly #starts: Int32Array;
  readonly #ends: Int32Array;
  readonly #limits: Int32Array;
  readonly #codes: Float64Array;
  /** The run that lost at each node. The root is 1, node `n` has children `2n` and `2n + 1`, and runs are leaves. */
  readonly #losers: Int32Array;

  constructor(buffer: ArrayBuffer, runEnds: readonly number[]) {
    this.#bytes = Buffer.from(buffer);
    this.#view = new DataView(buffer);
    this.#limits = Int32Array.from(runEnds);
    this.#starts = this.#limits.map((_, run) => (run === 0 ? 0 : runEnds[run - 1]));
    this.#ends = this.#starts.map((start) => this.#bytes.indexOf(LF, start));
    this.#codes = Float64Array.from(runEnds, (_, run) => this.#code(this.#starts[run], this.#ends[run], 0));
    this.#losers = new Int32Array(runEnds.length);
  }

  /** A line's four bytes at `depth`, as a number that sorts as they do. Its low three bits count how many there are. */
  #value(start: number, end: number, depth: number): number {
    const left = end - start - depth;
    const word = this.#view.getUint32(start + depth);
    return left >= WORD ? word * 8 + WORD : (word - (word % 256 ** (WORD - left))) * 8 + left;
  }

  #code(start: number, end: number, depth: number): number {
    return depth >= MAX_CODED_DEPTH ? 0 : (MAX_CODED_DEPTH - depth) * DEPTH_WEIGHT + this.#value(start, end, depth);
  }

  /** The depth of the first word in which two lines differ, or one of them ends. */
  #parting(a: number, b: number, length: number, depth: number): number {
    const view = this.#view;
    while (depth + WORD <= length && view.getInt32(a + depth, true) === view.getInt32(b + depth, true)) depth += WORD;
    return depth;
  }

  /** Compares the first lines of two runs with equal codes, gives the loser its new code, and returns the winner. */
  #breakTie(a: number, b: number): number {
    const code = this.#codes[a];
    if (code === Infinity) return a;
    const aStart = this.#starts[a];
    const aEnd = this.#ends[a];
    const bStart = this.#starts[b];
    const bEnd = this.#ends[b];
    const known = code === 0 ? 0 : MAX_CODED_DEPTH - WORD * Math.floor(code / (WORD * DEPTH_WEIGHT));
    const depth = this.#parting(aStart, bStart, Math.min(aEnd - aStart, bEnd - bStart), known | 0);
    const difference = this.#value(aStart, aEnd, depth) - this.#value(bStart, bEnd, depth);
    if (difference > 0) this.#codes[a] = this.#code(aStart, aEnd, depth);
    else this.#codes[b] = difference === 0 ? 0 : this.#code(bStart, bEnd, depth);
    return difference > 0 ? b : a;
  }

  #play(node: number): number {
    if (node >= this.#losers.length) return node - this.#losers.length;
    const a = this.#play(2 * node);
    const b = this.#play(2 * node + 1);
    let winner = this.#codes[a] < this.#codes[b] ? a : b;
    if (this.#codes[a] === this.#codes[b]) winner = this.#breakTie(a, b);
    this.#losers[node] = a + b - winner;
    return winner;
  }

  /** Moves a run on to its next line, and finds the new winner. */
  #replay(run: number): number {
    const codes = this.#codes;
    const losers = this.#losers;
    const previous = this.#starts[run];
    const previousEnd = this.#ends[run];
    const start = previousEnd + 1;
    if (start === this.#limits[run]) codes[run] = Infinity;
    else {
      const end = this.#bytes.indexOf(LF, start);
      const depth = this.#parting(previous, start, Math.min(previousEnd - previous, end - start), 0);
      const isRepeat =
        end - start === previousEnd - previous &&
        this.#value(start, end, depth) === this.#value(previous, previousEnd, depth);
      codes[run] = isRepeat ? 0 : this.#code(start, end, depth);
      this.#starts[run] = start;
      this.#ends[run] = end;
    }
    for (let node = (run + losers.length) >> 1; node > 0; node >>= 1) {
      const other = losers[node];
      // The bit mask picks the run with the lower code, without a branch that the processor would mispredict.
      const winner =
        codes[run] === codes[other]
          ? this.#breakTie(run, other)
          : run ^ ((run ^ other) & -Number(codes[other] < codes[run]));
      losers[node] = run + other - winner;
      run = winner;
    }
    return run;
  }

  writeAt(at: number): number {
    const bytes = this.#bytes;
    let last = at;
    for (let run = this.#play(1); this.#codes[run] !== Infinity; run = this.#replay(run)) {
      const start = this.#starts[run];
      const end = this.#ends[run] + 1;
      if (this.#codes[run] === 0 && bytes.compare(bytes, last, at, start, end) === 0) continue;
      bytes.copyWithin(at, start, end);
      last = at;
      at += end - start;
    }
    return at;
  }
}

/** Merges the runs at the start of `buffer` into the room after them, without repeats. Returns the output's end. */
export const mergeRuns = (buffer: ArrayBuffer, runEnds: readonly number[]): number =>
  new Tournament(buffer, runEnds).writeAt(runEnds.at(-1)!);
