import type { Window } from './window.js';

/** Takes a member's uncompressed bytes, which are valid only during the call. */
export interface Sink {
  /** Returns true to stop decoding. */
  push(bytes: Buffer, length: number): boolean;
  /** Whether only the first few bytes are wanted. Small steps also save what precedes an error. */
  readonly isPeeking: boolean;
}

export interface MemberFault {
  readonly cause: string;
  /** The member decoded without complaint at least up to here. */
  readonly soundUntil: number;
  /** The member's end, if it is certain in spite of the fault. */
  readonly end?: number;
}

/** A compression whose files are a series of independent members: gzip, or zstd with its frames. */
export interface Codec {
  readonly name: string;
  readonly magic: Buffer;
  /** The most bytes of a payload that it copies without a break. */
  readonly longestVerbatimRun: number;
  /** Decodes and checks the member at `offset`, and returns where it ends. The end means nothing if the sink stopped it. */
  decode(window: Window, offset: number, sink: Sink): Promise<number | MemberFault>;
  /** Whether a member of `size` uncompressed bytes might end just before `offset`. */
  endsBefore(window: Window, offset: number, size: number): Promise<boolean>;
}

export const OUTPUT_SIZE = 256 << 10;

export const stepSize = (sink: Sink, decoded: number): number =>
  sink.isPeeking ? Math.min(OUTPUT_SIZE, 128 + (decoded >> 1)) : OUTPUT_SIZE;
