import { detectContainer, openFraming, type Container } from '../archive/container.js';
import type { Framing } from '../archive/framing.js';
import type { ParsedRecord } from '../archive/parsed-record.js';
import { QuirkCounter, type Quirk } from '../archive/quirks.js';
import { RecordReader } from '../archive/reader.js';
import type { Capture } from '../cdx/capture.js';
import type { Legend } from '../cdx/legend.js';
import { toHex } from '../core/digest.js';
import type { Damage } from '../core/errors.js';
import type { Window } from '../core/window.js';
import { CaptureBuilder, type CaptureOptions } from './capture-builder.js';
import { LineBuffer } from './line-buffer.js';
import { Shortcut } from './regular/shortcut.js';

/** A range ends early once it has made this many bytes of lines. */
const MAX_OUTPUT = 24 << 20;
/** A range ends early once it has this many reports of damage and quirks. */
const MAX_EVENTS = 100_000;

/** How the records of an archive become lines. */
export interface IndexingOptions extends CaptureOptions {
  /** Find the ends of gzip members without inflating payloads. Much faster, but blind to bit rot inside them. */
  readonly skim?: boolean;
  /** Stop at the first damage, with an error. */
  readonly strict?: boolean;
  /**
   * With false, the general reader takes regular records too.
   * @internal
   */
  readonly shortcut?: boolean;
}

/** Where a range starts, and which archive it is in. */
export interface RangeStart {
  readonly filename: string;
  /** The container is detected if it is left out. */
  readonly container?: Container;
  readonly start: number;
}

/** What was found in a range of an archive, apart from its index lines. */
export interface RangeSummary {
  /** Where its first record was taken to start. */
  readonly start: number;
  /** Where the first record of the next range must start. */
  readonly next: number;
  readonly isAtEnd: boolean;
  readonly captures: number;
  readonly damage: Damage[];
  readonly quirks: Quirk[];
}

/** The index lines of a range, with its summary. */
export interface IndexedRange {
  readonly summary: RangeSummary;
  readonly lines: Uint8Array;
}

const isAnswer = ({ type }: ParsedRecord): boolean => type === 'response' || type === 'revisit';

/** Whether two adjacent records are a request and its answer, in either order. */
function arePair(first: ParsedRecord, second: ParsedRecord): boolean {
  const areOfPairedTypes = first.type === 'request' ? isAnswer(second) : isAnswer(first) && second.type === 'request';
  if (!areOfPairedTypes || first.url !== second.url) return false;
  const id = first.headers.raw('warc-record-id');
  return id !== undefined && id === second.headers.raw('warc-concurrent-to');
}

/** Turns an archive into index lines, a range at a time. A range never ends between a request and its answer. */
export class RangeReader {
  readonly #builder: CaptureBuilder;
  readonly #reader: RecordReader;
  readonly #shortcut: Shortcut | undefined;
  readonly #file: string;
  #damage: Damage[] = [];
  #quirks: Quirk[] = [];
  /** The record after the range, which had to be read to see that it is not paired with the one before it. */
  #ahead: { record: ParsedRecord; from: number } | undefined;
  readonly #lines: LineBuffer;
  #captures = 0;

  private constructor(
    private readonly framing: Framing,
    private readonly range: Required<RangeStart>,
    private readonly options: IndexingOptions & { readonly legend?: Legend },
  ) {
    this.#builder = new CaptureBuilder(options);
    this.#lines = new LineBuffer(framing.window.runtime);
    this.#file = framing.window.source.name;
    const listener = {
      onDamage: (damage: Damage) => this.#damage.push(damage),
      onQuirk: (cause: string, offset: number) => this.#noteQuirk(cause, offset),
    };
    this.#reader = new RecordReader(framing, this.#builder.needsOf, listener, range.start);
    const taker = { take: (capture: Capture) => this.#take(capture), isFull: () => this.#isFull };
    this.#shortcut = options.shortcut === false ? undefined : Shortcut.for(framing, range, this.#builder, taker);
  }

  /** With a `legend`, the lines are classic CDX. */
  static async open(
    window: Window,
    range: RangeStart,
    options: IndexingOptions & { readonly legend?: Legend },
  ): Promise<RangeReader> {
    const container = range.container ?? (await detectContainer(window));
    return new RangeReader(await openFraming(window, container, options.skim), { ...range, container }, options);
  }

  get #position(): number {
    return this.#ahead?.from ?? this.#reader.position;
  }

  get #isFull(): boolean {
    const isStopped = this.options.strict === true && this.#damage.length > 0;
    return isStopped || this.#lines.size > MAX_OUTPUT || this.#damage.length + this.#quirks.length > MAX_EVENTS;
  }

  #noteQuirk(cause: string, offset: number): void {
    this.#quirks.push({ cause, file: this.#file, offset, count: 1 });
  }

  async #digestOf({ offset, length }: ParsedRecord): Promise<string> {
    const { window } = this.framing;
    const hasher = window.runtime.createHasher('sha256');
    for await (const piece of window.pieces(offset, offset + length)) hasher.update(piece);
    return `sha256:${toHex(hasher.digest())}`;
  }

  #list(record: ParsedRecord, partner: ParsedRecord | undefined, recordDigest: string | undefined): void {
    const { offset, length } = record;
    if (this.options.strict && this.#damage.length > 0 && this.#damage[0].offset < offset) return;
    const cause = this.#builder.faultOf(record);
    if (cause !== undefined) {
      this.#damage.push({ file: this.#file, offset, length, cause });
      return;
    }
    if (record.timestamp === undefined) this.#noteQuirk('impossible date, moved into range', offset);
    this.#take(this.#builder.captureOf(record, { filename: this.range.filename, partner, recordDigest }));
  }

  #take(capture: Capture): void {
    this.#captures++;
    this.#lines.add(this.#builder.lineOf(capture, this.options.legend));
  }

  async #readAlone(end: number): Promise<void> {
    const builder = this.#builder;
    const reader = this.#reader;
    const hasMore = (): boolean => reader.position < end && !reader.isAtEnd && !this.#isFull;
    while (hasMore()) {
      // The general reader takes the first record, to detect a file that is one gzip stream.
      if (reader.position > 0 && this.#shortcut?.isDue()) {
        reader.position = await this.#shortcut.run(reader.position, end);
        if (!hasMore()) break;
      }
      const stepped = reader.step();
      const record = stepped instanceof Promise ? await stepped : stepped;
      if (!record || !builder.wants(record)) continue;
      this.#list(record, undefined, builder.digestsRecords ? await this.#digestOf(record) : undefined);
    }
  }

  async #nextRecord(): Promise<ParsedRecord | undefined> {
    let record = this.#ahead?.record;
    this.#ahead = undefined;
    while (!record && !this.#reader.isAtEnd) record = await this.#reader.step();
    return record;
  }

  /**
   * Reads records with their paired requests. It includes the first record at or after `end`, and all that pair with
   * that record. `guessStart` makes the next range skip exactly those.
   */
  async #readPairs(end: number, isListing: boolean): Promise<void> {
    const builder = this.#builder;
    let held = await this.#nextRecord();
    let earlierPartner: ParsedRecord | undefined;
    while (held) {
      const mayEnd = held.offset >= end || this.#isFull;
      const from = this.#position;
      const record = await this.#nextRecord();
      const laterPartner = record && arePair(held, record) ? record : undefined;
      if (isListing && builder.wants(held)) {
        this.#list(
          held,
          earlierPartner ?? laterPartner,
          builder.digestsRecords ? await this.#digestOf(held) : undefined,
        );
      }
      if (record && mayEnd && !laterPartner) {
        this.#ahead = { record, from };
        return;
      }
      earlierPartner = laterPartner && held;
      held = record;
    }
  }

  /** Moves to where the previous range, which was told to end at the present position, probably stopped. */
  async guessStart(limit: number): Promise<void> {
    await this.#reader.guessStart(limit);
    if (this.#builder.pairsRequests && this.#position < limit) await this.#readPairs(0, false);
    this.#takeEvents();
  }

  /** Takes the damage and quirks before the present position. Those of a record that was read ahead stay. */
  #takeEvents(): Pick<RangeSummary, 'damage' | 'quirks'> {
    const isPassed = ({ offset }: { offset: number }): boolean => offset < this.#position;
    const counter = new QuirkCounter();
    for (const quirk of this.#quirks.filter(isPassed)) counter.add(quirk);
    const damage = this.#damage.filter(isPassed).sort((a, b) => a.offset - b.offset);
    this.#damage = this.#damage.filter((event) => !isPassed(event));
    this.#quirks = this.#quirks.filter((event) => !isPassed(event));
    return { damage, quirks: counter.quirks };
  }

  /** Indexes the records that start before `end`, or fewer if the output is full. The lines have their own buffer. */
  async read(end: number): Promise<IndexedRange> {
    const start = this.#position;
    if (start < end) await (this.#builder.pairsRequests ? this.#readPairs(end, true) : this.#readAlone(end));
    return this.#finishRange(start);
  }

  /** Like `read`, but stops before the first record that the shortcut cannot take. */
  async readRegular(end: number): Promise<IndexedRange> {
    const start = this.#position;
    if (this.#shortcut) this.#reader.position = await this.#shortcut.run(start, end);
    return this.#finishRange(start);
  }

  /** Whether other threads can list regular records for this reader, from blocks of the archive. */
  get canBeHelped(): boolean {
    return this.#shortcut !== undefined && this.range.container === 'gzip';
  }

  /** Passes over records that have been listed elsewhere. */
  skipTo(offset: number): void {
    this.#reader.position = offset;
  }

  #finishRange(start: number): IndexedRange {
    const isAtEnd = !this.#ahead && this.#reader.isAtEnd;
    const summary = { start, next: this.#position, isAtEnd, captures: this.#captures, ...this.#takeEvents() };
    this.#captures = 0;
    return { summary, lines: this.#lines.take() };
  }
}
