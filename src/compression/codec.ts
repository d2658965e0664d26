import type { Window } from '../core/window.js';

export const OUTPUT_SIZE = 256 << 10;

/** Receives the decompressed bytes of one gzip member or zstd frame, piece by piece. */
export interface Sink {
  /** Takes the first `length` bytes, which are valid only during the call. Returns true to stop decoding. */
  push(bytes: Uint8Array, length: number): boolean;
  /** How many bytes are worth decoding next, up to {@link OUTPUT_SIZE}. */
  readonly room: number;
  /** Whether the sink accepts stored deflate blocks straight from the window, whatever its `room`, to save a copy. */
  readonly takesStoredBlocks?: boolean;
  /** Awaited between steps, to pause decoding while the consumer is behind. */
  readonly drain?: () => Promise<void>;
}

/** Why a member could not be decoded. */
export interface MemberFault {
  /** `cut` if the input ended inside the member, and `foreign` if no member starts at the offset. */
  readonly kind: 'cut' | 'corrupt' | 'foreign';
  readonly cause: string;
  /** The member decoded without an error at least up to this offset. */
  readonly soundUntil: number;
  /** The member's end, if it is certain in spite of the fault. */
  readonly end?: number;
}

/** The offset after a sound member, or what is wrong with it. */
export type MemberEnd = number | MemberFault;

/** A compression whose files are a series of independent members: gzip, or zstd with its frames. */
export interface Codec {
  readonly name: string;
  /** The bytes that every member starts with. */
  readonly magic: Uint8Array;
  /** The longest run of incompressible input that can appear unchanged in a member. */
  readonly longestVerbatimRun: number;
  /** Decodes and checks the member at `offset`. The end that it returns means nothing if the sink stopped it. */
  decode(window: Window, offset: number, sink: Sink): MemberEnd | Promise<MemberEnd>;
  /** Whether a member of `size` uncompressed bytes might end just before `offset`. */
  endsBefore(window: Window, offset: number, size: number): Promise<boolean>;
}
