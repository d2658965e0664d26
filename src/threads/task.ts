import { SurtkitError, type ErrorCode, type Place } from '../errors.js';

/** Work that any thread can do. Input and output are plain data; an `ArrayBuffer` among their properties is moved. */
export interface Task<Input extends object, Output extends object> {
  readonly name: string;
  run(input: Input, signal?: AbortSignal): Output | Promise<Output>;
}

/** Cloning an error drops its class and its own properties. */
type SentError =
  { readonly code: ErrorCode; readonly reason: string; readonly place: Place } | { readonly other: unknown };

export interface Request {
  readonly task: string;
  readonly input: object;
}
export type Reply = 'ready' | { readonly output: object } | { readonly error: SentError };

export const buffersIn = (data: object): ArrayBuffer[] =>
  Object.values(data).filter((value) => value instanceof ArrayBuffer);

export function describeError(error: unknown): SentError {
  if (!(error instanceof SurtkitError)) return { other: error };
  return { code: error.code, reason: error.reason, place: { file: error.file, offset: error.offset } };
}

export const reviveError = (sent: SentError): unknown =>
  'other' in sent ? sent.other : new SurtkitError(sent.code, sent.reason, sent.place);
