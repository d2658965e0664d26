import type { Damage } from '../core/errors.js';
import { findRecord, isDamaged, type DamagedSpan, type Framing, type Span } from './framing.js';
import type { ParsedRecord } from './parsed-record.js';
import type { NeedsOf } from './record-parser.js';
import { recover } from './recovery.js';

export interface ReaderListener {
  onDamage(damage: Damage): void;
  /** Called for each departure from the format that lost nothing. */
  onQuirk(cause: string, offset: number): void;
}

/**
 * Reads an archive's intact records in order, and reports every damaged byte that it skips. All reading goes through
 * it.
 */
export class RecordReader {
  constructor(
    private readonly framing: Framing,
    private readonly needsOf: NeedsOf,
    private readonly listener: ReaderListener,
    /** Where the next record should start. */
    public position = 0,
  ) {}

  get isAtEnd(): boolean {
    return this.position >= this.framing.window.size;
  }

  /** Moves to the first record before `limit`. That is a guess, since the record may be a part of a payload. */
  async guessStart(limit: number): Promise<void> {
    this.position = await findRecord(this.framing, this.position, limit);
  }

  /** Advances past the next record and returns it, or past padding or damage and returns `undefined`. */
  step(): ParsedRecord | undefined | Promise<ParsedRecord | undefined> {
    const span = this.framing.read(this.position, this.needsOf);
    return span instanceof Promise ? span.then((known) => this.pass(known)) : this.pass(span);
  }

  /** Moves past the span at the present position. */
  pass(span: Span): ParsedRecord | undefined | Promise<undefined> {
    if (isDamaged(span)) return this.#passDamage(span);
    const offset = this.position;
    this.position = span.next;
    if (span.quirk) this.listener.onQuirk(span.quirk, offset);
    if (span.loss) this.listener.onDamage(this.#damageFrom(offset, span.loss));
    return span.record;
  }

  #damageFrom(offset: number, cause: string): Damage {
    return { file: this.framing.window.source.name, offset, length: this.position - offset, cause };
  }

  async #passDamage(span: DamagedSpan): Promise<undefined> {
    // A stream's end is known only once reading there has failed.
    if (this.isAtEnd) return undefined;
    const start = this.position;
    const { offset, uncertainUntil } = await recover(this.framing, span);
    this.position = offset;
    const damage = this.#damageFrom(start, span.cause);
    this.listener.onDamage(
      uncertainUntil ? { ...damage, uncertain: { offset, length: uncertainUntil - offset } } : damage,
    );
    return undefined;
  }
}
