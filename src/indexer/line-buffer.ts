import type { Runtime } from '../core/runtime.js';

/** Pending text is encoded at this size. Strings kept longer survive collections and grow V8's young generation. */
const MAX_WAITING = 4 << 10;
const PAGE_SIZE = 256 << 10;
const MAX_IDLE_PAGES = 64;

const encoder = new TextEncoder();
/** A pool of pages for all buffers of a thread. Pages are long-lived, so the garbage collector would free them late. */
const idlePages: Uint8Array[] = [];

/** Gathers lines as UTF-8. */
export class LineBuffer {
  /** How many bytes have been encoded since the last `take`. */
  size = 0;
  #waiting = '';
  readonly #pages: { readonly bytes: Uint8Array; filled: number }[] = [];

  constructor(private readonly runtime: Runtime) {}

  add(line: string): void {
    this.#waiting += `${line}\n`;
    if (this.#waiting.length > MAX_WAITING) this.#encode();
  }

  #encode(): void {
    let text = this.#waiting;
    this.#waiting = '';
    for (let page = this.#pages.at(-1); text !== ''; page = undefined) {
      if (!page) {
        page = { bytes: idlePages.pop() ?? new Uint8Array(PAGE_SIZE), filled: 0 };
        this.#pages.push(page);
      }
      const { read, written } = encoder.encodeInto(text, page.bytes.subarray(page.filled));
      page.filled += written;
      this.size += written;
      text = text.slice(read);
    }
  }

  /** Returns the lines in an ArrayBuffer of their own, and empties this buffer. */
  take(): Uint8Array {
    this.#encode();
    const lines = this.runtime.allocate(this.size);
    let end = 0;
    for (const { bytes, filled } of this.#pages.splice(0)) {
      lines.set(bytes.subarray(0, filled), end);
      end += filled;
      if (idlePages.length < MAX_IDLE_PAGES) idlePages.push(bytes);
    }
    this.size = 0;
    return lines;
  }
}
