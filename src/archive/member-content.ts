import { OUTPUT_SIZE, type Sink } from '../compression/codec.js';
import type { ByteString } from '../core/byte-string.js';
import type { Runtime } from '../core/runtime.js';
import { RecordParser, type NeedsOf } from './record-parser.js';

/** Matches the next record's version line, or one of its headers if a long Content-Length took that line. */
const NEXT_WARC_RECORD = /\nWARC\/\d+\.\d+\r?\n[\w-]+:|\nWARC-(?:Target-URI|Date|Record-ID): /;
const NEXT_ARC_RECORD = /\n[a-z]+:\S+ [\d.]{7,15} \d{12,14} /;
/** This much of each piece is searched again with the next, so that a line that spans both is found. */
const OVERLAP = 2048;

const isBlank = (byte: number): boolean => byte === 0x0a || byte === 0x0d || byte === 0x20 || byte === 0;

/** Parses the uncompressed bytes of a record's members, and notes what comes after its declared block. */
export class MemberContent implements Sink {
  readonly parser: RecordParser;
  /** Whether every byte so far was a line end, a space or a zero. */
  isBlank = true;
  /** Whether anything but line ends, spaces and zeros follows the declared block. */
  hasExcess = false;
  holdsAnotherRecord = false;
  /** The last four bytes so far, big-endian. */
  #lastBytes = 0;
  /** The latest text that followed the block. */
  #excess: ByteString | undefined;

  constructor(
    private readonly runtime: Runtime,
    needsOf: NeedsOf,
  ) {
    this.parser = new RecordParser(runtime, needsOf);
  }

  get room(): number {
    return OUTPUT_SIZE;
  }

  /** The last four bytes so far. */
  get tail(): ByteString {
    const last = this.#lastBytes;
    return String.fromCharCode(last >>> 24, (last >>> 16) & 0xff, (last >>> 8) & 0xff, last & 0xff);
  }

  push(bytes: Uint8Array, length: number): boolean {
    const { parser } = this;
    for (let at = 0; this.isBlank && at < length; at++) this.isBlank = isBlank(bytes[at]);
    for (let at = Math.max(0, length - 4); at < length; at++) this.#lastBytes = (this.#lastBytes << 8) | bytes[at];
    const position = parser.size;
    parser.push(bytes, 0, length);
    if (parser.record) this.#inspectExcess(bytes, Math.max(0, parser.record.blockEnd - position), length);
    return false;
  }

  #inspectExcess(bytes: Uint8Array, start: number, end: number): void {
    for (let at = start; at < end && !this.hasExcess; at++) this.hasExcess = !isBlank(bytes[at]);
    if (!this.hasExcess || this.holdsAnotherRecord) return;
    const record = this.parser.record!;
    const isFirstExcess = this.#excess === undefined;
    this.#excess = (this.#excess?.slice(-OVERLAP) ?? '\n') + this.runtime.toText(bytes, start, end);
    const found = this.#excess.search(record.format === 'warc' ? NEXT_WARC_RECORD : NEXT_ARC_RECORD);
    // If a record holds an archive and declares too short a length, that archive's records follow its declared end,
    // though not immediately.
    const followsAtOnce = isFirstExcess && found <= 2 * record.separator.length;
    this.holdsAnotherRecord = found !== -1 && (!record.isNamedWebArchive || followsAtOnce);
  }
}

/** Stops decoding after the headers. It decodes in small steps, so that bytes before corrupt data still arrive. */
export class PeekedContent extends MemberContent {
  override get room(): number {
    return Math.min(OUTPUT_SIZE, 128 + (this.parser.size >> 1));
  }

  override push(bytes: Uint8Array, length: number): boolean {
    super.push(bytes, length);
    return this.parser.isSatisfied && this.parser.size >= this.parser.payloadStart + 4;
  }
}

/** A truncated member can swallow up to one stored deflate block's worth of the members after it. */
const LONGEST_OVERRUN = 128 << 10;

/** Stops early if the whole file is one compressed stream, since decoding to its end could take minutes. */
export class FirstMemberContent extends MemberContent {
  override push(bytes: Uint8Array, length: number): boolean {
    super.push(bytes, length);
    return this.holdsAnotherRecord && this.parser.size > this.parser.record!.blockEnd + LONGEST_OVERRUN;
  }
}

/** Also forwards the bytes to another sink, but only up to the block's declared end, since the rest may be junk. */
export class ForwardedContent extends MemberContent {
  readonly drain: Sink['drain'];

  constructor(
    runtime: Runtime,
    needsOf: NeedsOf,
    private readonly target: Sink,
  ) {
    super(runtime, needsOf);
    this.drain = target.drain;
  }

  override push(bytes: Uint8Array, length: number): boolean {
    const position = this.parser.size;
    super.push(bytes, length);
    const wanted = Math.min(length, (this.parser.record?.blockEnd ?? Infinity) - position);
    if (wanted > 0) this.target.push(bytes, wanted);
    return this.holdsAnotherRecord;
  }
}
