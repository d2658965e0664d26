import type { ByteSource } from '../core/byte-source.js';
import type { Pieces } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import type { Stop } from '../core/pace.js';
import type { Runtime } from '../core/runtime.js';
import { Window } from '../core/window.js';
import { containerAt, detectContainer, openFraming, type Container } from './container.js';
import { requireRecord, type Framing, type Span } from './framing.js';
import type { ParsedRecord } from './parsed-record.js';
import { MAX_REREAD } from './plain-framing.js';
import { RecordReader, type ReaderListener } from './reader.js';
import { headersOnly, START_OF_PAYLOAD, type NeedsOf } from './record-parser.js';
import { ArchiveRecord, type RecordAccess } from './record.js';

/** A payload of up to this size is kept while its record is checked, so that it is read and inflated only once. */
const MAX_HELD = 4 << 20;
/** This many bytes after a record are enough to see that the next one starts there. */
export const NEXT_RECORD_SLACK = 8 << 10;

const WHOLE_PAYLOAD = { http: true, sha1: false, body: MAX_HELD };
const holdIfSmall: NeedsOf = ({ blockLength }) => (blockLength <= MAX_HELD ? WHOLE_PAYLOAD : START_OF_PAYLOAD);

/** One WARC, ARC or saved page, from which whole records are read. */
export class ArchiveFile {
  /** A stream's framing is opened once and kept, since a stream cannot go back to detect its container again. */
  #streamFraming: Promise<Framing> | undefined;

  constructor(
    readonly source: ByteSource,
    /** The archive's name in an index. */
    readonly filename: string,
    private readonly runtime: Runtime,
    private readonly signal?: Stop,
  ) {}

  #openWindow(limit?: number): Promise<Window> {
    return Window.open(this.source, this.runtime, this.signal, limit);
  }

  /** Opens a framing with a window of its own, unless the source is a stream, which has only one reader. */
  async #openFraming(tell: (window: Window) => Container | Promise<Container>, limit?: number): Promise<Framing> {
    const window = await this.#openWindow(limit);
    if (!window.isStream) return openFraming(window, await tell(window));
    this.#streamFraming ??= detectContainer(window).then((container) => openFraming(window, container));
    return this.#streamFraming;
  }

  /** The offset up to which a remote file is fetched for a record of a known length. */
  #limitOf(offset: number, length: number): number {
    return this.source.remote ? offset + length + NEXT_RECORD_SLACK : Infinity;
  }

  #accessTo(record: ParsedRecord, isChecked: boolean, limit?: number): RecordAccess {
    const { offset } = record;
    const reopen = (): Promise<Framing> => this.#openFraming((window) => containerAt(window, offset), limit);
    return {
      runtime: this.runtime,
      filename: this.filename,
      isChecked,
      async *read() {
        yield* (await reopen()).stream(record);
      },
      async *readStored() {
        const framing = await reopen();
        const checked = isChecked ? record : requireRecord(await framing.check(offset), framing.window, offset).record;
        // The length in an index of a plain file is the declared one, even where the block had to be mended.
        yield* framing.window.pieces(offset, offset + (framing.isCompressed ? checked.length : checked.blockEnd));
      },
    };
  }

  /**
   * The record that starts at an offset. A small one has been checked when this returns. A large one is checked as it
   * is read, so that its first bytes need not wait. Giving the record's `length` limits what is fetched from a server.
   */
  async recordAt(offset: number, length = Infinity): Promise<ArchiveRecord> {
    const limit = this.#limitOf(offset, length);
    const framing = await this.#openFraming((window) => containerAt(window, offset), limit);
    const mayBeLarge = framing.isCompressed || framing.window.isStream;
    const peeked = mayBeLarge ? await framing.peek(offset) : undefined;
    if (peeked && peeked.blockLength > MAX_HELD) return ArchiveRecord.of(peeked, this.#accessTo(peeked, false, limit));
    const { record } = requireRecord(await framing.read(offset, holdIfSmall), framing.window, offset);
    return ArchiveRecord.of(record, this.#accessTo(record, true, limit));
  }

  /** The headers of the record at an offset, if one starts there. Nothing after them is checked. */
  async peek(offset: number, length = Infinity): Promise<ParsedRecord | undefined> {
    const framing = await this.#openFraming((window) => containerAt(window, offset), this.#limitOf(offset, length));
    return framing.peek(offset);
  }

  /** A range of the file's bytes, without decompression. */
  async *storedRange(offset: number, length: number): Pieces {
    yield* (await this.#openWindow(offset + length)).pieces(offset, offset + length);
  }

  /** Reads and checks the whole record at an offset, and returns it with the offset of the next. */
  async check(
    offset: number,
    length = Infinity,
    needsOf = headersOnly,
  ): Promise<{ record: ParsedRecord; next: number }> {
    const limit = this.#limitOf(offset, length);
    const framing = await this.#openFraming((window) => containerAt(window, offset), limit);
    return requireRecord(await framing.read(offset, needsOf), framing.window, offset);
  }

  /** The intact records in order, from the start or from the record at `start`. */
  async *records(listener: ReaderListener, start = 0): AsyncGenerator<ArchiveRecord, void> {
    const framing = await this.#openFraming((window) =>
      start === 0 ? detectContainer(window) : containerAt(window, start),
    );
    const reader = new RecordReader(framing, holdIfSmall, listener, start);
    while (!reader.isAtEnd) {
      const peeked = framing.window.isStream ? await framing.peek(reader.position) : undefined;
      if (peeked && peeked.blockLength > MAX_REREAD) {
        await reader.pass(yield* this.#handOutUnchecked(framing, peeked));
        continue;
      }
      const record = await reader.step();
      if (record) yield await ArchiveRecord.of(record, this.#accessTo(record, true));
    }
  }

  /** Yields a record that is too large to reread from a stream, and checks it while the caller reads it. */
  async *#handOutUnchecked(framing: Framing, record: ParsedRecord): AsyncGenerator<ArchiveRecord, Span> {
    const pieces = framing.stream(record);
    let span: Span | undefined;
    async function next(): Promise<IteratorResult<Uint8Array>> {
      try {
        const step = await pieces.next();
        if (step.done) span ??= { record: undefined, next: step.value };
        return step;
      } catch (error) {
        if (error instanceof SurtkitError && error.code === 'damaged')
          span = { cause: error.reason, searchFrom: record.offset + 1 };
        throw error;
      }
    }
    let isTaken = false;
    const read: RecordAccess['read'] = () => {
      const place = { file: this.source.name, offset: record.offset };
      if (isTaken)
        throw new SurtkitError('too-large', 'a record of this size can be read only once from a stream', place);
      isTaken = true;
      // This iterator has no `return`, so the rest of the record is still checked if the caller stops early.
      return { [Symbol.asyncIterator]: () => ({ next }) };
    };
    yield await ArchiveRecord.of(record, { ...this.#accessTo(record, false), read });
    isTaken = true;
    while (!span) {
      await next().catch((error: unknown) => {
        if (!span) throw error;
      });
    }
    return span;
  }
}
