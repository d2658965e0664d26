import { detectContainer, openFraming } from '../../archive/container.js';
import { CHECK_DIGESTS, type DigestCheck } from '../../archive/digest-check.js';
import { digestFaultsAfter } from '../../archive/digest-faults.js';
import type { Framing } from '../../archive/framing.js';
import type { ParsedRecord } from '../../archive/parsed-record.js';
import { RecordReader } from '../../archive/reader.js';
import { ArchiveRecord } from '../../archive/record.js';
import type { Damage } from '../../core/errors.js';
import type { Window } from '../../core/window.js';
import type { RangeStart } from '../../indexer/range-reader.js';
import type { RangeBounds } from '../index/settle.js';
import { UncheckedCounter, type FindingKind, type Unchecked, type VerifyFinding } from './findings.js';
import { headerFaultsOf } from './mandatory-headers.js';
import { factsOf } from './places.js';

/** A range ends early once its findings and listed records add up to this many. */
const MAX_OUTPUT = 20_000;

/** The result of checking one byte range of an archive. */
export interface VerifiedRange {
  readonly summary: RangeBounds;
  /** `file` is the archive's name in messages, and `filename` its name in an index. */
  readonly file: string;
  readonly filename: string;
  readonly records: number;
  /** How many digests matched. */
  readonly digests: number;
  readonly findings: VerifyFinding[];
  readonly unchecked: Unchecked[];
  /** If they were asked for, the offset and the `RecordFacts` of each record. */
  readonly listed: [offset: number, json: string][];
}

export const damageFinding = ({ file, offset, length, cause }: Damage): VerifyFinding => ({
  kind: 'damage',
  file,
  offset,
  cause: `${cause} (${length} bytes)`,
});

/** Checks the records of an archive, a range at a time. */
export class RangeVerifier {
  readonly #reader: RecordReader;
  readonly #file: string;
  /** The damage and quirks that the reader reported during its last step. */
  readonly #events: VerifyFinding[] = [];
  readonly #findings: VerifyFinding[] = [];
  readonly #listed: VerifiedRange['listed'] = [];
  #unchecked = new UncheckedCounter();
  #digests = 0;

  private constructor(
    private readonly framing: Framing,
    private readonly range: RangeStart,
    private readonly listsRecords: boolean,
  ) {
    const file = framing.window.source.name;
    const listener = {
      onDamage: (damage: Damage) => this.#events.push(damageFinding(damage)),
      onQuirk: (cause: string, offset: number) =>
        this.#events.push({ kind: 'format', file, offset, cause: `${cause}; nothing was lost` }),
    };
    this.#file = file;
    this.#reader = new RecordReader(framing, () => CHECK_DIGESTS, listener, range.start);
  }

  static async open(window: Window, range: RangeStart, listsRecords: boolean): Promise<RangeVerifier> {
    const framing = await openFraming(window, range.container ?? (await detectContainer(window)));
    return new RangeVerifier(framing, range, listsRecords);
  }

  /** Moves the reader to the likely start of the first record at or after its position, searching up to `limit`. */
  guessStart(limit: number): Promise<void> {
    return this.#reader.guessStart(limit);
  }

  #note(kind: FindingKind, { offset, url }: ParsedRecord, causes: readonly string[]): void {
    for (const cause of causes) this.#findings.push({ kind, file: this.#file, offset, url: url || undefined, cause });
  }

  /** Turns the reader's reports into findings. They get the record's URL, which is often readable despite damage. */
  async #noteEvents(offset: number, record: ParsedRecord | undefined): Promise<void> {
    const known = record ?? (offset < this.framing.window.earliest ? undefined : await this.framing.peek(offset));
    for (const { cause, ...place } of this.#events.splice(0))
      this.#findings.push({ ...place, url: known?.url || undefined, cause });
  }

  #reopen(record: ParsedRecord): Promise<ArchiveRecord> {
    const { window } = this.framing;
    return ArchiveRecord.of(record, {
      runtime: window.runtime,
      filename: this.range.filename,
      isChecked: true,
      read: () => this.framing.stream(record),
      readStored: () => window.pieces(record.offset, record.offset + record.length),
    });
  }

  async #checkWarcRecord(record: ParsedRecord): Promise<void> {
    this.#note('header', record, headerFaultsOf(record));
    const verdict = (record.watcher as DigestCheck | undefined)?.finish();
    if (!verdict) {
      this.#unchecked.add('the digests of a large record of the wrong length in a stream', this.#file);
      return;
    }
    this.#digests += verdict.fitting.length;
    for (const what of verdict.unchecked) this.#unchecked.add(what, this.#file);
    if (verdict.failing.length > 0)
      this.#note('digest', record, await digestFaultsAfter(verdict, await this.#reopen(record)));
  }

  /** Checks the records that start before `end`, or fewer if they make too much output. */
  async read(end: number): Promise<VerifiedRange> {
    const reader = this.#reader;
    const start = reader.position;
    let records = 0;
    while (reader.position < end && !reader.isAtEnd && this.#findings.length + this.#listed.length < MAX_OUTPUT) {
      const offset = reader.position;
      const record = await reader.step();
      if (this.#events.length > 0) await this.#noteEvents(offset, record);
      if (!record) continue;
      records++;
      if (record.format === 'warc') await this.#checkWarcRecord(record);
      if (this.listsRecords) this.#listed.push([offset, JSON.stringify(factsOf(record, reader.position))]);
    }
    const range = {
      summary: { start, next: reader.position, isAtEnd: reader.isAtEnd },
      file: this.#file,
      filename: this.range.filename,
      records,
      digests: this.#digests,
      findings: this.#findings.splice(0),
      unchecked: this.#unchecked.all,
      listed: this.#listed.splice(0),
    };
    this.#digests = 0;
    this.#unchecked = new UncheckedCounter();
    return range;
  }
}
