import type { Window } from '../core/window.js';

export const OUTPUT_SIZE = 256 << 10;

/** Takes a member's uncompressed bytes, which are valid only during the call. */
export interface Sink {
  /** Returns true to stop decoding. */
  push(bytes: Buffer, length: number): boolean;
  /** How many bytes are worth decoding next, up to {@link OUTPUT_SIZE}. */
  readonly room: number;
  /** Holds decoding up while a reader of the bytes is behind. */
  drain?(): Promise<void>;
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
  decode(window: Window, offset: number, sink: Sink): number | MemberFault | Promise<number | MemberFault>;
  /** Whether a member of `size` uncompressed bytes might end just before `offset`. */
  endsBefore(window: Window, offset: number, size: number): Promise<boolean>;
}
