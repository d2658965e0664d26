import type { FileHandle } from 'node:fs/promises';
import { sliceSource, type ByteSource } from '../core/byte-source.js';
import { explainSystemError } from '../core/errors.js';
import { readFully } from '../node/file.js';
import { temporaryPathIn } from '../node/output/temporary-file.js';

/** A temporary file that is unlinked as soon as it is open, so that not even a killed process leaves it behind. */
export class SpillFile implements ByteSource {
  readonly #handle: FileHandle;
  size = 0;

  private constructor(
    handle: FileHandle,
    readonly name: string,
  ) {
    this.#handle = handle;
  }

  static async create(folder: string): Promise<SpillFile> {
    const { open, unlink } = await import('node:fs/promises');
    const path = temporaryPathIn(folder);
    const name = `temporary file in ${folder}`;
    try {
      const handle = await open(path, 'wx+', 0o600);
      await unlink(path);
      return new SpillFile(handle, name);
    } catch (error) {
      throw explainSystemError(error, 'unwritable', name);
    }
  }

  async write(bytes: Uint8Array, offset: number): Promise<void> {
    try {
      for (let written = 0; written < bytes.length;) {
        const { bytesWritten } = await this.#handle.write(bytes, written, bytes.length - written, offset + written);
        written += bytesWritten;
      }
    } catch (error) {
      throw explainSystemError(error, 'unwritable', this.name);
    }
    this.size = Math.max(this.size, offset + bytes.length);
  }

  /** Appends chunks, and returns them as a source. */
  async append(chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>): Promise<ByteSource> {
    const start = this.size;
    for await (const chunk of chunks) await this.write(chunk, this.size);
    return sliceSource(this, start, this.size - start);
  }

  read(offset: number, length: number, scratch: Uint8Array = Buffer.allocUnsafe(length)): Uint8Array {
    return readFully(this.#handle.fd, scratch.subarray(0, length), offset, this.name);
  }

  close(): Promise<void> {
    return this.#handle.close();
  }
}
