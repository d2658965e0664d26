import { OUTPUT_SIZE, type Sink } from '../compression/codec.js';
import { RecordParser, type NeedsOf } from './record-parser.js';

/** Or a field of it, since a length that is too long hides its start. */
const NEXT_WARC_HEAD = /\nWARC\/\d+\.\d+\r?\n[\w-]+:|\nWARC-(?:Target-URI|Date|Record-ID): /;
const NEXT_ARC_HEAD = /\n[a-z]+:\S+ [\d.]{7,15} \d{12,14} /;
/** A head that the end of one piece cuts is seen whole with the next. */
const OVERLAP = 2048;

const isBlank = (byte: number): boolean => byte === 0x0a || byte === 0x0d || byte === 0x20 || byte === 0;

/** Follows the uncompressed bytes of a record's members, and notes what comes after its declared block. */
export class MemberContent implements Sink {
  readonly parser: RecordParser;
  /** Whether every byte so far was a line end or the like. */
  isBlank = true;
  endsWithLineEnd = false;
  endsWithBlankLine = false;
  /** Whether more than a separator follows the block. */
  hasExcess = false;
  holdsAnotherRecord = false;
  #excess = '\n';

  constructor(needsOf: NeedsOf) {
    this.parser = new RecordParser(needsOf);
  }

  get room(): number {
    return OUTPUT_SIZE;
  }

  push(bytes: Buffer, length: number): boolean {
    const { parser } = this;
    for (let at = 0; this.isBlank && at < length; at++) this.isBlank = isBlank(bytes[at]);
    this.endsWithLineEnd = bytes[length - 1] === 0x0a;
    // A piece that is too short to tell gets the benefit of the doubt.
    this.endsWithBlankLine = length < 3 || bytes[length - (bytes[length - 2] === 0x0d ? 3 : 2)] === 0x0a;
    const position = parser.size;
    parser.push(bytes, 0, length);
    if (parser.record) this.#inspectExcess(bytes, Math.max(0, parser.record.blockEnd - position), length);
    return false;
  }

  #inspectExcess(bytes: Buffer, start: number, end: number): void {
    for (let at = start; at < end && !this.hasExcess; at++) this.hasExcess = !isBlank(bytes[at]);
    if (!this.hasExcess || this.holdsAnotherRecord) return;
    const record = this.parser.record!;
    const isFirst = this.#excess.length === 1;
    this.#excess = this.#excess.slice(-OVERLAP) + bytes.toString('latin1', start, end);
    const found = this.#excess.search(record.format === 'warc' ? NEXT_WARC_HEAD : NEXT_ARC_HEAD);
    this.holdsAnotherRecord =
      found !== -1 && (!record.isNamedWebArchive || (isFirst && found <= 2 * record.separator.length));
  }
}

/** Stops after the heads. Its small steps also save what precedes an error. */
export class PeekedContent extends MemberContent {
  override get room(): number {
    return Math.min(OUTPUT_SIZE, 128 + (this.parser.size >> 1));
  }

  override push(bytes: Buffer, length: number): boolean {
    super.push(bytes, length);
    return this.parser.isSatisfied && this.parser.size >= this.parser.payloadStart + 4;
  }
}
