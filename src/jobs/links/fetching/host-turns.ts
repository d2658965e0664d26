import { SurtkitError } from '../../../core/errors.js';
import { MAX_RETRY_AFTER, sleep } from '../../../http/retry.js';

interface HostState {
  /** It settles once the last request in the host's queue has ended. */
  last: Promise<unknown>;
  queued: number;
  /** The time, as `Date.now` gives it, before which the host gets no request. */
  restsUntil: number;
}

/** Gives each host one request at a time with a pause between them, and a few hosts their turns at once. */
export class HostTurns {
  readonly #states = new Map<string, HostState>();
  readonly #waiting: (() => void)[] = [];
  #free: number;

  constructor(
    hostsAtOnce: number,
    private readonly signal: AbortSignal,
  ) {
    this.#free = hostsAtOnce;
  }

  async #inSlot<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resume) => this.#waiting.push(resume));
    try {
      this.signal.throwIfAborted();
      return await work();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    }
  }

  /** A resting host takes no slot, so that the others go on. */
  async #afterRest<Result>(state: HostState, work: () => Promise<Result>): Promise<Result | SurtkitError> {
    const rest = state.restsUntil - Date.now();
    if (rest > MAX_RETRY_AFTER) {
      return new SurtkitError('unreadable', `the server asks for a wait of ${Math.ceil(rest / 1000)} s`);
    }
    if (rest > 0) await sleep(rest, this.signal);
    return this.#inSlot(work);
  }

  #forgetWhenRested(host: string, state: HostState): void {
    if (state.queued > 0 || this.#states.get(host) !== state) return;
    const rest = Math.min(state.restsUntil - Date.now(), MAX_RETRY_AFTER);
    if (rest <= 0) this.#states.delete(host);
    else setTimeout(() => this.#forgetWhenRested(host, state), rest).unref();
  }

  /** Runs `work` in a host's next turn. If that is too far off, it gives the error that says so. */
  take<Result>(host: string, work: () => Promise<Result>): Promise<Result | SurtkitError> {
    const state = this.#states.get(host) ?? { last: Promise.resolve(), queued: 0, restsUntil: 0 };
    this.#states.set(host, state);
    state.queued++;
    const result = state.last.then(() => this.#afterRest(state, work));
    const end = (): void => {
      state.queued--;
      this.#forgetWhenRested(host, state);
    };
    state.last = result.then(end, end);
    return result;
  }

  /** Leaves a host alone for some milliseconds. Call it during the host's turn. */
  rest(host: string, milliseconds: number): void {
    const state = this.#states.get(host)!;
    state.restsUntil = Math.max(state.restsUntil, Date.now() + milliseconds);
  }
}
