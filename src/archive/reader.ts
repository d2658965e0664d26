import type { Damage } from '../core/errors.js';
import { findHead, isFault, type Fault, type Framing, type Reading } from './framing.js';
import type { NeedsOf } from './record-parser.js';
import type { ArchiveRecord } from './parsed-record.js';
import { recover } from './recovery.js';

export interface ReaderListener {
  damage(damage: Omit<Damage, 'file'>): void;
  quirk(cause: string, offset: number): void;
}

/** Reads an archive's intact records in order, and reports every byte that it passes over. */
export class ArchiveReader {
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

  /** Moves to the first head before `limit`. It is a guess: that head may be part of a payload. */
  async guessStart(limit: number): Promise<void> {
    this.position = await findHead(this.framing, this.position, limit);
  }

  /** Moves on by a record, which it returns, or by a stretch of padding or damage. */
  step(): ArchiveRecord | undefined | Promise<ArchiveRecord | undefined> {
    const reading = this.framing.read(this.position, this.needsOf);
    return reading instanceof Promise ? reading.then((known) => this.#pass(known)) : this.#pass(reading);
  }

  #pass(reading: Reading): ArchiveRecord | undefined | Promise<undefined> {
    if (isFault(reading)) return this.#passDamage(reading);
    const offset = this.position;
    this.position = reading.next;
    if (reading.quirk) this.listener.quirk(reading.quirk, offset);
    if (reading.loss) this.listener.damage({ offset, length: reading.next - offset, cause: reading.loss });
    return reading.record;
  }

  async #passDamage(reading: Fault): Promise<undefined> {
    const offset = this.position;
    // A stream's end is known only once it has been met.
    if (this.isAtEnd) return undefined;
    const { offset: next, uncertainUntil } = await recover(this.framing, reading);
    this.position = next;
    const damage = { offset, length: next - offset, cause: reading.cause };
    this.listener.damage(
      uncertainUntil ? { ...damage, uncertain: { offset: next, length: uncertainUntil - next } } : damage,
    );
    return undefined;
  }
}
