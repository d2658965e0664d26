import { constants, createInflateRaw } from 'node:zlib';

interface ZlibHandle {
  writeSync(
    flush: number,
    input: Uint8Array,
    inStart: number,
    inLength: number,
    output: Uint8Array,
    outStart: number,
    outLength: number,
  ): void;
  reset(): void;
  onerror(message: string): void;
}

/**
 * Inflates into the caller's buffer, synchronously, and says how much input that took. `node:zlib` has no public call for
 * that, and a new stream for each member would double the time. So this file, and no other, drives a stream's handle.
 */
export class Inflater {
  /** Of the last step. */
  read = 0;
  written = 0;
  error: string | undefined;
  readonly #stream = createInflateRaw() as unknown as { _handle: ZlibHandle; _writeState: Uint32Array };

  constructor() {
    this.#stream._handle.onerror = (message) => (this.error = message);
  }

  reset(): void {
    this.#stream._handle.reset();
    this.error = undefined;
  }

  /** If neither the input nor the room is used up, the stream has ended. After an error both counts are 0. */
  step(input: Uint8Array, start: number, length: number, output: Uint8Array, room: number): void {
    const { _handle: handle, _writeState: left } = this.#stream;
    handle.writeSync(constants.Z_NO_FLUSH, input, start, length, output, 0, room);
    this.written = this.error ? 0 : room - left[0];
    this.read = this.error ? 0 : length - left[1];
  }
}
