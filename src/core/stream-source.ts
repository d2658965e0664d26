import { explainSystemError, SurtkitError } from './errors.js';
import type { ByteSource } from './byte-source.js';

const PAGE_SIZE = 1 << 20;
const LOOK_BACK_PAGES = 32;

/** A forward-only stream as a source for one reader. The last 32 MiB can be read again. */
export class StreamSource implements ByteSource {
  readonly size = Infinity;
  readonly #chunks: AsyncIterator<Uint8Array>;
  /** A ring: the byte at offset `n` is in page `n / PAGE_SIZE % LOOK_BACK_PAGES`. */
  readonly #pages: Uint8Array[] = [];
  #unstored: Uint8Array = new Uint8Array(0);
  #received = 0;

  constructor(
    stream: AsyncIterable<Uint8Array>,
    readonly name: string,
  ) {
    this.#chunks = stream[Symbol.asyncIterator]();
  }

  /** The first offset that can still be read, with room for a reader's next look ahead. */
  get earliest(): number {
    return Math.max(0, this.#received - (LOOK_BACK_PAGES - 4) * PAGE_SIZE);
  }

  /** The rest of the page that holds `offset`, or `length` bytes of it. */
  #pageAt(offset: number, length: number): Uint8Array {
    const page = (this.#pages[Math.floor(offset / PAGE_SIZE) % LOOK_BACK_PAGES] ??= new Uint8Array(PAGE_SIZE));
    return page.subarray(offset % PAGE_SIZE, (offset % PAGE_SIZE) + Math.min(length, PAGE_SIZE));
  }

  async #receiveUpTo(end: number): Promise<void> {
    while (this.#received < end) {
      if (this.#unstored.length === 0) {
        const next = await this.#chunks.next();
        if (next.done) return;
        if (typeof next.value === 'string')
          throw new SurtkitError('bad-option', 'the stream must give bytes, not text', { file: this.name });
        this.#unstored = next.value;
      }
      const room = this.#pageAt(this.#received, this.#unstored.length);
      room.set(this.#unstored.subarray(0, room.length));
      this.#unstored = this.#unstored.subarray(room.length);
      this.#received += room.length;
    }
  }

  async read(offset: number, length: number, scratch?: Uint8Array): Promise<Uint8Array> {
    await this.#receiveUpTo(offset + length).catch((error: unknown) => {
      throw explainSystemError(error, 'unreadable', this.name);
    });
    if (offset < this.#received - LOOK_BACK_PAGES * PAGE_SIZE) {
      throw new SurtkitError('too-large', 'a stream cannot be read again this far back; save it to a file first', {
        file: this.name,
        offset,
      });
    }
    const size = Math.max(0, Math.min(length, this.#received - offset));
    const bytes = scratch && scratch.length >= size ? scratch.subarray(0, size) : new Uint8Array(size);
    for (let filled = 0; filled < size;) {
      const part = this.#pageAt(offset + filled, size - filled);
      bytes.set(part, filled);
      filled += part.length;
    }
    return bytes;
  }

  /** The stream's size, once a short read has shown its end. */
  get received(): number {
    return this.#received;
  }

  close(): void {
    // Not awaited: a stream that is waiting for input would never answer.
    void this.#chunks.return?.().catch(() => undefined);
  }
}
