const SLICE_MILLISECONDS = 4;

type Defer = (resume: () => void) => unknown;

/** A browser delays a timer by 4 ms, and by a second in a hidden tab. It does not delay a message. */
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

/** An `AbortSignal`, or anything cheaper that can say the same. */
export type Stop = Pick<AbortSignal, 'throwIfAborted'>;

/** Local files are read synchronously, so long work must hand the event loop back now and then. */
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
