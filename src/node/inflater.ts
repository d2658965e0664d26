import { constants, createInflate, createInflateRaw } from 'node:zlib';
import type { BlockInflater } from '../compression/stored-blocks.js';
import type { DeflateFormat } from '../core/runtime.js';

interface ZlibHandle {
  writeSync(
    flush: number,
    input: Uint8Array,
    inputStart: number,
    inputLength: number,
    output: Uint8Array,
    outputStart: number,
    outputLength: number,
  ): void;
  reset(): void;
  onerror(message: string): void;
}

interface ZlibStream {
  readonly _handle: ZlibHandle;
  /** After a write: the room that is left in the output, and the input that is left. */
  readonly _writeState: Uint32Array;
}

/**
 * `node:zlib` has no public call that inflates into a given buffer and says where the input ended, and a new stream for
 * each gzip member would double the time. So this file, and no other, drives a stream's private handle.
 */
export class ZlibInflater implements BlockInflater {
  read = 0;
  written = 0;
  error: string | undefined;
  readonly #stream: ZlibStream;

  constructor(format: DeflateFormat) {
    this.#stream = (format === 'raw' ? createInflateRaw() : createInflate()) as unknown as ZlibStream;
    this.#stream._handle.onerror = (message) => {
      this.error = message;
    };
  }

  reset(): void {
    this.#stream._handle.reset();
    this.error = undefined;
  }

  step(input: Uint8Array, start: number, length: number, output: Uint8Array, room: number): void {
    this.#write(constants.Z_NO_FLUSH, input, start, length, output, room);
  }

  stepInBlock(input: Uint8Array, start: number, length: number, output: Uint8Array, room: number): void {
    this.#write(constants.Z_BLOCK, input, start, length, output, room);
  }

  #write(flush: number, input: Uint8Array, start: number, length: number, output: Uint8Array, room: number): void {
    const { _handle: handle, _writeState: left } = this.#stream;
    handle.writeSync(flush, input, start, length, output, 0, room);
    this.written = this.error ? 0 : room - left[0];
    this.read = this.error ? 0 : length - left[1];
  }
}
