const SLICE_MILLISECONDS = 4;

type Defer = (resume: () => void) => unknown;

const defer: Defer = (globalThis as { setImmediate?: Defer }).setImmediate ?? setTimeout;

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
