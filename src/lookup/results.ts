import { blankCapture, getField, setField, type Capture } from '../cdx/capture.js';
import type { IndexLine } from '../cdx/line.js';
import { whenReady } from '../core/byte-source.js';
import type { ByteString } from '../core/byte-string.js';
import { requireInteger, SurtkitError } from '../core/errors.js';
import { decodeCursor, encodeCursor, type Cursor } from './cursor.js';
import { compileCollapse, fieldName, type LineTest } from './filters.js';
import type { Query } from './query.js';
import type { Eager, Scan } from './scan.js';

/** A query's lines before collapsing and the limit. With a cursor, they start at the first line that has its mark. */
export interface Plan {
  readonly scan: Scan<IndexLine>;
  /** Returns the part of a line's sort order that a cursor can seek to. */
  readonly markOf: (line: IndexLine) => ByteString;
  readonly isCollapsed?: boolean;
}

export function captureOf(line: IndexLine, fields?: readonly string[]): Capture {
  let { capture } = line;
  if (fields) {
    const whole = capture;
    capture = blankCapture(whole.urlkey, whole.timestamp);
    for (const name of fields.map(fieldName)) {
      if (name !== 'urlkey' && name !== 'timestamp' && getField(whole, name) !== undefined)
        setField(capture, name, getField(whole, name));
    }
  }
  return line.origin.package ? { ...capture, package: line.origin.package.name } : capture;
}

/** The answer to a query. It is read as it is iterated, once, in constant memory. */
export class Results implements AsyncIterable<Capture> {
  readonly #query: Query;
  readonly #makePlan: (cursor: Cursor | undefined) => Plan | Promise<Plan>;
  #isDistinct: LineTest | undefined;
  #plan: Plan | undefined;
  #resumed: Cursor | undefined;
  #wanted: number;
  #batch: IndexLine[] = [];
  #at = 0;
  /** The last line consumed. `#count` is how many lines in a row have had its mark, itself included. */
  #last: IndexLine | undefined;
  #count = 0;
  #hasEnded = false;
  #isUsedUp = false;
  #nextCursor: Promise<string | undefined> | undefined;

  /** @internal */
  constructor(query: Query, makePlan: (cursor: Cursor | undefined) => Plan | Promise<Plan>) {
    requireInteger('limit', query.limit, 0);
    this.#query = query;
    this.#makePlan = makePlan;
    this.#wanted = query.limit ?? Infinity;
    this.#isDistinct = query.collapse === undefined ? undefined : compileCollapse(query.collapse);
    this.#resumed = query.cursor === undefined ? undefined : decodeCursor(query.cursor);
  }

  /** Consumes one line, and returns whether it is a result, rather than collapsed or already on an earlier page. */
  #pass(line: IndexLine): boolean {
    const { markOf } = this.#plan!;
    const resumed = this.#resumed;
    // Only an answer with a limit has a next page.
    if (resumed || this.#query.limit !== undefined) {
      this.#count = this.#last && markOf(this.#last) === markOf(line) ? this.#count + 1 : 1;
      this.#last = line;
    }
    if (!resumed) return this.#isDistinct?.(line) ?? true;
    if (markOf(line) !== resumed.mark || this.#count > resumed.count) {
      this.#resumed = undefined;
      return this.#isDistinct?.(line) ?? true;
    }
    // Show the previous page's last line to the collapse test, so that the next line is compared with it.
    if (this.#count === resumed.count) this.#isDistinct?.(line);
    return false;
  }

  /** The next result among the lines that have been read already. */
  #nextAtHand(): IndexLine | undefined {
    while (this.#at < this.#batch.length) {
      const line = this.#batch[this.#at++];
      if (this.#pass(line)) {
        this.#wanted--;
        return line;
      }
    }
    return undefined;
  }

  #begin(plan: Plan): void {
    this.#plan = plan;
    if (plan.isCollapsed) this.#isDistinct = undefined;
  }

  #receive(batch: IndexLine[] | undefined): void {
    this.#hasEnded = batch === undefined;
    this.#batch = batch ?? [];
    this.#at = 0;
  }

  /** Makes the plan, or else reads its next batch. */
  #advance(): Eager<void> {
    if (!this.#plan) return whenReady(this.#makePlan(this.#resumed), (plan) => this.#begin(plan));
    const batch = this.#plan.scan();
    return batch instanceof Promise ? batch.then((awaited) => this.#receive(awaited)) : this.#receive(batch);
  }

  /**
   * Adds up to `count` results to `lines`. If it must wait, it returns a promise, and must be called again afterwards.
   */
  #fill(lines: IndexLine[], count: number): Eager<void> {
    while (!this.#plan || (lines.length === 0 && count > 0 && !this.#hasEnded)) {
      if (this.#plan) this.#query.signal?.throwIfAborted();
      const waiting = this.#at === this.#batch.length ? this.#advance() : undefined;
      if (waiting instanceof Promise) return waiting;
      while (lines.length < count) {
        const line = this.#nextAtHand();
        if (!line) break;
        lines.push(line);
      }
    }
    return undefined;
  }

  async #takeAfter(first: Promise<void>, count: number): Promise<IndexLine[] | undefined> {
    const lines: IndexLine[] = [];
    for (let waiting: Eager<void> = first; waiting instanceof Promise; waiting = this.#fill(lines, count))
      await waiting;
    return lines.length > 0 ? lines : undefined;
  }

  /** Takes up to `count` results, and no more, so that none is lost if the reader stops. */
  #take(count: number): Eager<IndexLine[] | undefined> {
    const lines: IndexLine[] = [];
    const waiting = this.#fill(lines, count);
    if (waiting instanceof Promise) return this.#takeAfter(waiting, count);
    return lines.length > 0 ? lines : undefined;
  }

  #nextCapture(): Eager<Capture | undefined> {
    const { fields } = this.#query;
    return whenReady(this.#take(Math.min(1, this.#wanted)), (lines) => lines && captureOf(lines[0], fields));
  }

  #requireUnused(): void {
    if (this.#isUsedUp)
      throw new SurtkitError('bad-option', 'these results are used up; look up again, or keep what toArray() gives');
  }

  /** @internal */
  readonly nextLines: Scan<IndexLine> = () => this.#take(this.#wanted);

  /**
   * Iterates over the captures, resuming where an earlier loop stopped. It throws if a loop has already read them all.
   */
  [Symbol.asyncIterator](): AsyncIterator<Capture> {
    this.#requireUnused();
    return {
      next: async () => {
        const line = this.#wanted > 0 ? this.#nextAtHand() : undefined;
        const next = line ? captureOf(line, this.#query.fields) : this.#nextCapture();
        const value = next instanceof Promise ? await next : next;
        if (value) return { done: false, value };
        this.#isUsedUp = true;
        return { done: true, value: undefined };
      },
    };
  }

  /** The next capture, if there is one. */
  async first(): Promise<Capture | undefined> {
    return this.#nextCapture();
  }

  /** All remaining captures. */
  async toArray(): Promise<Capture[]> {
    this.#requireUnused();
    const captures: Capture[] = [];
    for (;;) {
      const next = this.nextLines();
      const lines = next instanceof Promise ? await next : next;
      if (!lines) break;
      for (const line of lines) captures.push(captureOf(line, this.#query.fields));
    }
    this.#isUsedUp = true;
    return captures;
  }

  /**
   * For a query with a `limit`, returns the `cursor` of the page after the last capture that was read, or `undefined`
   * if no more follow. No further captures can be read from these results afterwards.
   */
  nextCursor(): Promise<string | undefined> {
    this.#nextCursor ??= this.#findCursor();
    return this.#nextCursor;
  }

  async #findCursor(): Promise<string | undefined> {
    const { limit } = this.#query;
    this.#isUsedUp = true;
    const last = limit === undefined ? undefined : this.#last;
    const cursor = last && encodeCursor({ mark: this.#plan!.markOf(last), count: this.#count });
    const hasMore = limit !== 0 && (await this.#take(1));
    this.#wanted = 0;
    if (hasMore && !cursor)
      throw new SurtkitError(
        'bad-option',
        'there is a cursor only after a capture of a query with a limit has been read',
      );
    return hasMore ? cursor : undefined;
  }
}
