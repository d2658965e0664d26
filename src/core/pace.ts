const SLICE_MILLISECONDS = 4;

type Defer = (resume: () => void) => unknown;

/** Defers a call by posting a message. A timer would be delayed by 4 ms, or by a second in a hidden browser tab. */
function deferByMessage(resume: () => void): void {
  const { port1, port2 } = new MessageChannel();
  port1.addEventListener('message', () => {
    port1.close();
    resume();
  });
  port1.start();
  port2.postMessage(undefined);
}

const defer: Defer = (globalThis as { setImmediate?: Defer }).setImmediate ?? deferByMessage;

/** The part of an `AbortSignal` that is needed to stop work, so that a cheaper object can stand in for one. */
export type Stop = Pick<AbortSignal, 'throwIfAborted'>;

/** Tells long work when to yield to the event loop, which synchronous reads of local files would otherwise block. */
export class Pace {
  readonly #signal: Stop | undefined;
  #deadline = 0;

  constructor(signal?: Stop) {
    this.#signal = signal;
  }

  get isDue(): boolean {
    const now = Date.now();
    this.#deadline ||= now + SLICE_MILLISECONDS;
    return now > this.#deadline;
  }

  /** Lets other work run, and throws if the signal was aborted meanwhile. */
  async pause(): Promise<void> {
    await new Promise<void>((resume) => defer(resume));
    this.#signal?.throwIfAborted();
    this.#deadline = 0;
  }
}
