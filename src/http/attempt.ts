import { SurtkitError } from '../errors.js';
import { TransientFailure, unlessAborted } from './retry.js';
import type { Hop, HttpReply, Transport } from './transport.js';

/** Timers overflow beyond this, and then fire at once. */
const MAX_TIMEOUT = 2 ** 31 - 1;

/** Only the error's code is passed on, since its text may quote the URL with its credentials. */
function connectionFailure(error: unknown): TransientFailure {
  const { code, cause } = Object(error) as { code?: unknown; cause?: { code?: unknown } };
  const known = cause?.code ?? code;
  return new TransientFailure(typeof known === 'string' ? `the connection failed (${known})` : 'the connection failed');
}

/** One try at a request. Whatever goes wrong on the network, a stall included, is thrown as a `TransientFailure`. */
export class Attempt {
  readonly #controller = new AbortController();

  constructor(
    private readonly transport: Transport,
    private readonly timeout: number,
    private readonly signal: AbortSignal | undefined,
  ) {
    signal?.addEventListener('abort', this.end);
  }

  /** Drops whatever has not been read. */
  readonly end = (): void => {
    this.signal?.removeEventListener('abort', this.end);
    this.#controller.abort();
  };

  /** Only time spent waiting for the server counts as a stall, so a slow reader is not cut off. */
  async #waitFor<Value>(work: Promise<Value>): Promise<Value> {
    const timer = setTimeout(this.end, Math.min(this.timeout, MAX_TIMEOUT));
    try {
      return await unlessAborted(work, this.#controller.signal);
    } catch (error) {
      this.signal?.throwIfAborted();
      if (error instanceof SurtkitError || error instanceof TransientFailure) throw error;
      if (this.#controller.signal.aborted) throw new TransientFailure(`no answer within ${this.timeout / 1000} s`);
      throw connectionFailure(error);
    } finally {
      clearTimeout(timer);
    }
  }

  async *#watched(body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    const pieces = body[Symbol.asyncIterator]();
    for (;;) {
      const next = await this.#waitFor(pieces.next());
      if (next.done) return;
      yield next.value;
    }
  }

  async send(hop: Omit<Hop, 'signal'>): Promise<HttpReply> {
    const reply = await this.#waitFor(this.transport({ ...hop, signal: this.#controller.signal }));
    return { ...reply, body: this.#watched(reply.body) };
  }
}
