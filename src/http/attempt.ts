import { SurtkitError } from '../core/errors.js';
import { TransientFailure, unlessAborted } from './retry.js';
import type { Hop, HttpReply, Transport } from './transport.js';

/** `setTimeout` overflows on a longer delay than this, and then fires at once. */
const MAX_TIMEOUT = 2 ** 31 - 1;
/** All attempts end with this one reason, since making an error for each would take a tenth of a request's time. */
const DROPPED = /* @__PURE__ */ new Error('dropped');

/** Only the error's code is passed on, since its text may quote the URL with its credentials. */
function connectionFailure(error: unknown): TransientFailure {
  const { code, cause } = Object(error) as { code?: unknown; cause?: { code?: unknown } };
  const known = cause?.code ?? code;
  return new TransientFailure(typeof known === 'string' ? `the connection failed (${known})` : 'the connection failed');
}

/** One try at a request. Whatever goes wrong on the network, a stall included, is thrown as a `TransientFailure`. */
export class Attempt {
  /** Aborts the current request. Each redirect gets a new controller. */
  #controller: AbortController | undefined;

  constructor(
    private readonly transport: Transport,
    private readonly timeout: number,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** Aborts the request, and discards any unread part of its body. */
  end(): void {
    this.#controller?.abort(DROPPED);
  }

  /** Awaits the server, with a timeout. Only this wait is timed, so a slow reader of the body is not cut off. */
  async #waitFor<Value>(work: Promise<Value>, stop: AbortSignal): Promise<Value> {
    const timer = setTimeout(() => this.end(), Math.min(this.timeout, MAX_TIMEOUT));
    try {
      return await unlessAborted(work, stop);
    } catch (error) {
      this.signal?.throwIfAborted();
      if (stop.aborted) throw new TransientFailure(`no answer within ${this.timeout / 1000} s`);
      if (error instanceof SurtkitError || error instanceof TransientFailure) throw error;
      throw connectionFailure(error);
    } finally {
      clearTimeout(timer);
    }
  }

  async *#watched(body: AsyncIterable<Uint8Array>, stop: AbortSignal): AsyncGenerator<Uint8Array> {
    const pieces = body[Symbol.asyncIterator]();
    for (;;) {
      const next = await this.#waitFor(pieces.next(), stop);
      if (next.done) return;
      yield next.value;
    }
  }

  /** Sends one request. It first aborts the previous one, whose reply was a redirect. */
  async send(hop: Omit<Hop, 'signal'>): Promise<HttpReply> {
    this.end();
    this.#controller = new AbortController();
    const stop = this.signal ? AbortSignal.any([this.signal, this.#controller.signal]) : this.#controller.signal;
    const reply = await this.#waitFor(this.transport({ ...hop, signal: stop }), stop);
    return { ...reply, body: this.#watched(reply.body, stop) };
  }
}
