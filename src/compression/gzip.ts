// A gzip member (RFC 1952) is 1f 8b 08, flags, 6 more bytes, optional fields, deflate data, the CRC-32 of the content,
// and the content's size modulo 2^32.
import { uint32At } from '../core/bytes.js';
import type { Inflater, Runtime } from '../core/runtime.js';
import { READ_ALIGNMENT, type Window } from '../core/window.js';
import { OUTPUT_SIZE, type Codec, type MemberEnd, type MemberFault, type Sink } from './codec.js';
import { knowsBlocks, skipRun, StoredRun } from './stored-blocks.js';

const MAGIC = new Uint8Array([0x1f, 0x8b, 0x08]);
const FIXED_HEADER = 10;
const TRAILER = 8;
const HAS_HEADER_CRC = 0x02;
const HAS_EXTRA = 0x04;
const HAS_NAME = 0x08;
const HAS_COMMENT = 0x10;
const RESERVED_FLAGS = 0xe0;
const MAX_TEXT_FIELD = 8192;
const MAX_HEADER = FIXED_HEADER + 0x10002 + 2 * MAX_TEXT_FIELD + 2;
/** This much content shows whether a member is compressible. It reaches past the record's headers, which always are. */
const SAMPLE = 4096;
const INCOMPRESSIBLE_RATIO = 0.7;
/** Enough bytes for a gzip header and four of zlib's largest blocks of incompressible data. */
const FIRST_BLOCKS = 144 << 10;

const cutShort = (soundUntil: number): MemberFault => ({ kind: 'cut', cause: 'gzip member is cut short', soundUntil });

/** Where the deflate data starts after a header with optional fields, or -1 if the header is corrupt. */
function headerEnd(bytes: Uint8Array, start: number): number {
  const flags = bytes[start + 3];
  if (flags & RESERVED_FLAGS) return -1;
  let at = start + FIXED_HEADER;
  if (flags & HAS_EXTRA) at += 2 + (bytes[at] | (bytes[at + 1] << 8));
  for (const field of [HAS_NAME, HAS_COMMENT]) {
    if (!(flags & field)) continue;
    const length = bytes.subarray(at, at + MAX_TEXT_FIELD).indexOf(0);
    if (length === -1) return -1;
    at += length + 1;
  }
  return flags & HAS_HEADER_CRC ? at + 2 : at;
}

/** Decodes one member at a time, synchronously for as long as the window holds the bytes that it needs. */
class MemberDecoder {
  readonly #inflater: Inflater;
  readonly #output: Uint8Array;
  readonly #outputMemory: ArrayBufferLike;
  #stage: 'header' | 'data' | 'trailer' = 'header';
  #start = 0;
  #at = 0;
  #checksum = 0;
  #size = 0;
  /** How many bytes from the present offset the window has to load before decoding can go on. */
  #wanted = 0;

  constructor(readonly runtime: Runtime) {
    this.#inflater = runtime.createInflater('raw');
    this.#output = runtime.allocate(OUTPUT_SIZE);
    this.#outputMemory = this.#output.buffer;
  }

  start(offset: number): void {
    this.#inflater.reset();
    this.#stage = 'header';
    this.#start = offset;
    this.#at = offset;
    this.#checksum = 0;
    this.#size = 0;
  }

  #mustWaitFor(window: Window, length: number): boolean {
    this.#wanted = length;
    return !window.covers(this.#at, length);
  }

  /** Decodes as far as it can without waiting. Returns `undefined` if it has not reached the end. */
  advance(window: Window, sink: Sink): MemberEnd | undefined {
    const headerFault = this.#stage === 'header' ? this.#readHeader(window) : undefined;
    if (this.#stage === 'header') return headerFault;
    const earlyEnd = this.#stage === 'data' ? this.#inflate(window, sink) : undefined;
    if (earlyEnd !== undefined || this.#stage === 'data') return earlyEnd;
    return this.#mustWaitFor(window, TRAILER) ? undefined : this.#checkTrailer(window);
  }

  #readHeader(window: Window): MemberFault | undefined {
    const offset = this.#at;
    if (this.#mustWaitFor(window, FIXED_HEADER)) return undefined;
    const { bytes, start } = window;
    const first = offset - start;
    if (bytes[first] !== MAGIC[0] || bytes[first + 1] !== MAGIC[1] || bytes[first + 2] !== MAGIC[2]) {
      return { kind: 'foreign', cause: 'not the start of a gzip member', soundUntil: offset };
    }
    const hasFields = bytes[first + 3] !== 0;
    if (hasFields && this.#mustWaitFor(window, MAX_HEADER)) return undefined;
    const end = hasFields ? headerEnd(bytes, first) : first + FIXED_HEADER;
    if (end === -1) return { kind: 'corrupt', cause: 'corrupt gzip header', soundUntil: offset };
    this.#at = start + end;
    this.#stage = 'data';
    return undefined;
  }

  /** Returns something only if there is a fault, or if the sink wants no more. */
  #inflate(window: Window, sink: Sink): MemberEnd | undefined {
    const inflater = this.#inflater;
    while (this.#stage === 'data' && !this.#mustWaitFor(window, 1)) {
      const at = this.#at;
      if (at >= window.end) return cutShort(window.size);
      // Steps end at fixed offsets, so that the reported position of an error does not depend on the window's.
      const stepStart = at - (at % READ_ALIGNMENT);
      const available = Math.min(window.end, stepStart + READ_ALIGNMENT) - at;
      const { room } = sink;
      inflater.step(window.bytes, at - window.start, available, this.#output, room);
      const { read, written, error } = inflater;
      if (error) return { kind: 'corrupt', cause: `corrupt gzip member (${error})`, soundUntil: stepStart };
      this.#at += read;
      if (read < available && written < room) this.#stage = 'trailer';
      if (written === 0) continue;
      if (sink.push(this.#output, written)) return this.#at;
      this.#count(new Uint8Array(this.#outputMemory, 0, written));
      if (sink.drain || (written === OUTPUT_SIZE && window.pace.isDue)) break;
    }
    return undefined;
  }

  #count(content: Uint8Array): void {
    this.#size += content.length;
    this.#checksum = this.runtime.crc32(content, this.#checksum);
  }

  /** The run of stored blocks that may lie ahead, if the member has been incompressible so far. */
  #expectedRun(window: Window, take: (content: Uint8Array) => boolean): StoredRun | undefined {
    const inflater = this.#inflater;
    const isIncompressible = this.#size >= SAMPLE && this.#at - this.#start > INCOMPRESSIBLE_RATIO * this.#size;
    if (this.#stage !== 'data' || !isIncompressible || !knowsBlocks(inflater)) return undefined;
    return new StoredRun(window, inflater, this.#output, this.#at, take);
  }

  #runInto(window: Window, sink: Sink): StoredRun | undefined {
    if (!sink.takesStoredBlocks || this.#at >= window.end) return undefined;
    return this.#expectedRun(window, (content) => {
      this.#count(content);
      return sink.push(content, content.length);
    });
  }

  /** See {@link skipStoredBlocks}. */
  async skipStoredBlocks(window: Window, limit: number): Promise<number | undefined> {
    await window.load(this.#start, FIRST_BLOCKS);
    const end = Math.min(window.end, this.#start + FIRST_BLOCKS);
    this.#readHeader(window);
    if (this.#stage !== 'data' || this.#at >= end) return undefined;
    this.#inflater.step(window.bytes, this.#at - window.start, end - this.#at, this.#output, SAMPLE);
    this.#at += this.#inflater.read;
    this.#size += this.#inflater.written;
    const run = this.#expectedRun(window, () => false);
    return run?.enter(end) ? skipRun(window, run.at, limit) : undefined;
  }

  #checkTrailer({ bytes, start, end }: Window): MemberEnd {
    const at = this.#at;
    if (at + TRAILER > end) return cutShort(at);
    const hasChecksum = uint32At(bytes, at - start) === this.#checksum;
    const hasSize = uint32At(bytes, at - start + 4) === this.#size >>> 0;
    if (hasChecksum && hasSize) return at + TRAILER;
    // A matching size proves that this is the trailer. A matching checksum does not: the member may be cut after it.
    const certainEnd = hasSize && this.#size > 0 ? at + TRAILER : undefined;
    return { kind: 'corrupt', cause: 'gzip member fails its checksum', soundUntil: at, end: certainEnd };
  }

  async finish(window: Window, sink: Sink): Promise<MemberEnd> {
    try {
      for (;;) {
        if (sink.drain) await sink.drain();
        if (window.pace.isDue) await window.pace.pause();
        await window.load(this.#at, this.#wanted);
        const run = this.#runInto(window, sink);
        if (run) {
          if (run.enter(window.end)) await run.read();
          this.#at = run.at;
          if (run.isStopped) return run.at;
        }
        const end = this.advance(window, sink);
        if (end !== undefined) return end;
      }
    } finally {
      idleDecoders.push(this);
    }
  }
}

/** Making an inflater costs more than reading a small file does, so readers share the idle ones. */
const idleDecoders: MemberDecoder[] = [];

function startDecoder(window: Window, offset: number): MemberDecoder {
  const idle = idleDecoders.pop();
  const decoder = idle?.runtime === window.runtime ? idle : new MemberDecoder(window.runtime);
  decoder.start(offset);
  return decoder;
}

function decode(window: Window, offset: number, sink: Sink): MemberEnd | Promise<MemberEnd> {
  const decoder = startDecoder(window, offset);
  const end = decoder.advance(window, sink);
  if (end === undefined) return decoder.finish(window, sink);
  idleDecoders.push(decoder);
  return end;
}

/**
 * Follows the stored blocks near the start of a member without reading their content. Returns an offset before `limit`
 * that the member certainly reaches, or `undefined` if it has no such blocks.
 */
export async function skipStoredBlocks(window: Window, offset: number, limit: number): Promise<number | undefined> {
  const decoder = startDecoder(window, offset);
  try {
    return await decoder.skipStoredBlocks(window, limit);
  } finally {
    idleDecoders.push(decoder);
  }
}

export const gzip: Codec = {
  name: 'gzip',
  magic: MAGIC,
  longestVerbatimRun: 0xffff,
  decode,
  async endsBefore(window, offset, size) {
    return offset - 4 >= window.earliest && uint32At(await window.view(offset - 4, 4), 0) === size % 2 ** 32;
  },
};
