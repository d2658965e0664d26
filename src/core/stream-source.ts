import type { ByteSource } from './byte-source.js';
import { NO_BYTES, type Pieces } from './bytes.js';
import { explainSystemError, SurtkitError } from './errors.js';

const PAGE_SIZE = 64 << 10;
/** Extra room in the buffer, so that a reader can read this far ahead and still go back to an earlier `earliest`. */
const LOOK_AHEAD = 4 << 20;

/** Adapts a forward-only stream to a `ByteSource`. The last `lookBack` bytes can be read again. */
export class StreamSource implements ByteSource {
  size = Infinity;
  readonly #pieces: AsyncIterator<Uint8Array>;
  /** A ring buffer: the byte at offset `n` is in page `n / PAGE_SIZE % pageCount`. */
  readonly #pages: Uint8Array[] = [];
  readonly #pageCount: number;
  #unstored = NO_BYTES;
  #received = 0;
  /** This promise chain serializes reads. It stays rejected after a failure, which the stream reports only once. */
  #receiving = Promise.resolve();

  constructor(
    stream: Pieces,
    readonly name: string,
    private readonly lookBack = 28 << 20,
  ) {
    this.#pieces = stream[Symbol.asyncIterator]();
    this.#pageCount = Math.ceil((lookBack + LOOK_AHEAD) / PAGE_SIZE);
  }

  get earliest(): number {
    return Math.max(0, this.#received - this.lookBack);
  }

  /** Returns a view of up to `length` buffered bytes from `offset`, ending no later than the page that holds them. */
  #pageAt(offset: number, length: number): Uint8Array {
    const number = Math.floor(offset / PAGE_SIZE) % this.#pageCount;
    this.#pages[number] ??= new Uint8Array(PAGE_SIZE);
    const start = offset % PAGE_SIZE;
    return this.#pages[number].subarray(start, start + Math.min(length, PAGE_SIZE));
  }

  async #receiveUpTo(end: number): Promise<void> {
    while (this.#received < Math.min(end, this.size)) {
      if (this.#unstored.length === 0) {
        const next = await this.#pieces.next();
        if (next.done) {
          this.size = this.#received;
          return;
        }
        if (typeof next.value === 'string') {
          throw new SurtkitError('bad-option', 'the stream must give bytes, not text', { file: this.name });
        }
        this.#unstored = next.value;
      }
      const room = this.#pageAt(this.#received, this.#unstored.length);
      room.set(this.#unstored.subarray(0, room.length));
      this.#unstored = this.#unstored.subarray(room.length);
      this.#received += room.length;
    }
  }

  async read(offset: number, length: number, scratch?: Uint8Array): Promise<Uint8Array> {
    this.#receiving = this.#receiving.then(() => this.#receiveUpTo(offset + length));
    try {
      await this.#receiving;
    } catch (error) {
      throw explainSystemError(error, 'unreadable', this.name);
    }
    if (offset < this.#received - this.#pageCount * PAGE_SIZE) {
      const reason = 'a stream cannot be read again this far back; save it to a file first';
      throw new SurtkitError('too-large', reason, { file: this.name, offset });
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

  close(): void {
    // This is not awaited, since a stream that is waiting for input would never answer.
    void this.#pieces.return?.().catch(() => undefined);
  }
}
