import { SurtkitError, type ErrorCode, type ErrorDetails } from '../../core/errors.js';

/** Work that any thread can do. Input and output are plain data, whose top-level `ArrayBuffer`s are transferred. */
export interface Task<Input extends object, Output extends object> {
  readonly name: string;
  run(input: Input, signal?: AbortSignal): Output | Promise<Output>;
}

/** An error as sent between threads. It is taken apart, since cloning would drop its class and its own properties. */
export type SentError =
  { readonly code: ErrorCode; readonly reason: string; readonly place: ErrorDetails } | { readonly other: unknown };

export interface Request {
  readonly task: string;
  readonly input: object;
}
export type Reply = 'ready' | { readonly output: object } | { readonly error: SentError };

export const buffersIn = (data: object): ArrayBuffer[] =>
  Object.values(data).filter((value) => value instanceof ArrayBuffer);

export function describeError(error: unknown): SentError {
  if (!(error instanceof SurtkitError)) return { other: error };
  return {
    code: error.code,
    reason: error.reason,
    place: { file: error.file, offset: error.offset, status: error.status, option: error.option },
  };
}

export const reviveError = (sent: SentError): unknown =>
  'other' in sent ? sent.other : new SurtkitError(sent.code, sent.reason, sent.place);

/** Concatenates bytes into an unshared `ArrayBuffer`, which can be transferred to another thread. */
export function joinBytes(pieces: readonly Uint8Array[]): ArrayBuffer {
  const whole = Buffer.allocUnsafeSlow(pieces.reduce((size, piece) => size + piece.length, 0));
  let filled = 0;
  for (const piece of pieces) {
    whole.set(piece, filled);
    filled += piece.length;
  }
  return whole.buffer;
}
