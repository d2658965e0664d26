import type { Framing } from '../archive/framing.js';
import { headerName } from '../http/header-block.js';
import { ArchiveReader } from '../archive/reader.js';
import { RECORD_ID, type ArchiveRecord } from '../archive/parsed-record.js';
import type { Legend } from '../cdx/legend.js';
import type { Damage } from '../core/errors.js';
import type { Recipe } from './capture-builder.js';

const CONCURRENT_TO = headerName('WARC-Concurrent-To');
/** A range ends early once it has made this many bytes of lines, or this many reports. */
const [MAX_OUTPUT, MAX_EVENTS] = [24 << 20, 100_000];
const TEXT_PIECE = 32 << 10;
const DIGEST_PIECE = 256 << 10;

/** A departure from the format that lost nothing, and where it was first seen. */
export interface Quirk {
  readonly cause: string;
  readonly file: string;
  readonly offset: number;
  count: number;
}

/** What a range of an archive holds, but for its lines. */
export interface RangeSummary {
  /** Where its first record was taken to start, and where the next range's must. */
  readonly start: number;
  readonly next: number;
  readonly isAtEnd: boolean;
  readonly captures: number;
  readonly damage: Damage[];
  readonly quirks: Quirk[];
}

export interface ReadingOptions {
  readonly filename: string;
  readonly legend: Legend | undefined;
  readonly strict: boolean | undefined;
}

function arePair(first: ArchiveRecord, second: ArchiveRecord): boolean {
  const types = first.type + second.type;
  if ((types !== 'requestresponse' && types !== 'responserequest') || first.url !== second.url) return false;
  const id = first.head.raw(RECORD_ID);
  return id !== undefined && id === second.head.raw(CONCURRENT_TO);
}

/** Turns an archive into lines, a range at a time. A range never ends between a request and its response. */
export class RangeReader {
  readonly #reader: ArchiveReader;
  #damage: Damage[] = [];
  #quirks: { cause: string; offset: number }[] = [];
  /** The record after the range, which had to be read to see that it belongs to none before it. */
  #ahead: { record: ArchiveRecord | undefined; from: number } | undefined;
  #text = '';
  #pieces: Buffer[] = [];
  #size = 0;
  #captures = 0;

  constructor(
    private readonly framing: Framing,
    private readonly recipe: Recipe,
    private readonly options: ReadingOptions,
    start: number,
  ) {
    const listener = {
      damage: (damage: Omit<Damage, 'file'>) => this.#report(damage),
      quirk: (cause: string, offset: number) => this.#quirks.push({ cause, offset }),
    };
    this.#reader = new ArchiveReader(framing, recipe.needsOf, listener, start);
  }

  get #position(): number {
    return this.#ahead?.from ?? this.#reader.position;
  }

  get #isFull(): boolean {
    const isStopped = this.options.strict === true && this.#damage.length > 0;
    return isStopped || this.#size > MAX_OUTPUT || this.#damage.length + this.#quirks.length > MAX_EVENTS;
  }

  #report(damage: Omit<Damage, 'file'>): void {
    this.#damage.push({ file: this.framing.window.source.name, ...damage });
  }

  async #digest({ offset, length }: ArchiveRecord): Promise<string> {
    const hash = process.getBuiltinModule('node:crypto').createHash('sha256');
    for (let at = 0; at < length; at += DIGEST_PIECE) {
      hash.update(await this.framing.window.view(offset + at, Math.min(DIGEST_PIECE, length - at)));
    }
    return `sha256:${hash.digest('hex')}`;
  }

  #list(record: ArchiveRecord, partner: ArchiveRecord | undefined, recordDigest: string | undefined): void {
    if (this.options.strict && this.#damage.length > 0 && this.#damage[0].offset < record.offset) return;
    const capture = this.recipe.captureOf(record, partner, this.options.filename, recordDigest);
    if (typeof capture === 'string')
      return this.#report({ offset: record.offset, length: record.length, cause: capture });
    if (record.timestamp === undefined)
      this.#quirks.push({ cause: 'impossible date, moved into range', offset: record.offset });
    this.#captures++;
    this.#text += `${this.recipe.lineOf(capture, this.options.legend)}\n`;
    if (this.#text.length > TEXT_PIECE) this.#flushText();
  }

  #flushText(): void {
    this.#pieces.push(Buffer.from(this.#text));
    this.#size += this.#text.length;
    this.#text = '';
  }

  async #readAlone(end: number): Promise<void> {
    const { recipe } = this;
    const reader = this.#reader;
    while (reader.position < end && !reader.isAtEnd && !this.#isFull) {
      const stepped = reader.step();
      const record = stepped instanceof Promise ? await stepped : stepped;
      if (record && recipe.wants(record))
        this.#list(record, undefined, recipe.digestsRecords ? await this.#digest(record) : undefined);
    }
  }

  /** Takes the first record from `end` on too, with all that pair with it. The next range leaves just those out. */
  async #readPairs(end: number, isListing: boolean): Promise<void> {
    const { recipe } = this;
    const reader = this.#reader;
    let held: ArchiveRecord | undefined;
    let partner: ArchiveRecord | undefined;
    for (;;) {
      const mayEnd = held !== undefined && (held.offset >= end || this.#isFull);
      const from = this.#position;
      let record = this.#ahead?.record;
      this.#ahead = undefined;
      while (!record && !reader.isAtEnd) record = await reader.step();
      const isPair = held && record && arePair(held, record);
      if (held && isListing && recipe.wants(held)) {
        this.#list(
          held,
          partner ?? (isPair ? record : undefined),
          recipe.digestsRecords ? await this.#digest(held) : undefined,
        );
      }
      if (!record) return;
      if (mayEnd && !isPair) return void (this.#ahead = { record, from });
      partner = isPair ? held : undefined;
      held = record;
    }
  }

  /** Moves to where a range that ends at the present position probably leaves off. */
  async guessStart(limit: number): Promise<void> {
    await this.#reader.guessStart(limit);
    if (this.recipe.pairsRequests && this.#position < limit) await this.#readPairs(0, false);
    this.#takeEvents();
  }

  #takeEvents(): Pick<RangeSummary, 'damage' | 'quirks'> {
    const isPassed = ({ offset }: { offset: number }): boolean => offset < this.#position;
    const quirks = new Map<string, Quirk>();
    for (const { cause, offset } of this.#quirks.filter(isPassed)) {
      if (!quirks.has(cause)) quirks.set(cause, { cause, offset, file: this.framing.window.source.name, count: 0 });
      quirks.get(cause)!.count++;
    }
    const damage = this.#damage.filter(isPassed).sort((a, b) => a.offset - b.offset);
    this.#damage = this.#damage.filter((event) => !isPassed(event));
    this.#quirks = this.#quirks.filter((event) => !isPassed(event));
    return { damage, quirks: [...quirks.values()] };
  }

  /** Reads the records that start before `end`, or fewer if they make too much output. */
  async read(end: number): Promise<[RangeSummary, Buffer[]]> {
    const start = this.#position;
    if (start < end) await (this.recipe.pairsRequests ? this.#readPairs(end, true) : this.#readAlone(end));
    this.#flushText();
    const isAtEnd = !this.#ahead && this.#reader.isAtEnd;
    const summary = { start, next: this.#position, isAtEnd, captures: this.#captures, ...this.#takeEvents() };
    this.#size = this.#captures = 0;
    return [summary, this.#pieces.splice(0)];
  }
}
