import { crc32 } from 'node:zlib';
import { OUTPUT_SIZE, type Codec, type MemberFault, type Sink } from './codec.js';
import { Inflater } from './inflater.js';
import { READ_ALIGNMENT, type Window } from './window.js';

// A member (RFC 1952): 1f 8b 08, flags, 6 more bytes, optional fields, deflate data, CRC-32, size modulo 2^32.
const MAGIC = Buffer.from([0x1f, 0x8b, 0x08]);
const FIXED_HEADER = 10;
const TRAILER = 8;
const [HAS_HEADER_CRC, HAS_EXTRA, HAS_NAME, HAS_COMMENT, RESERVED_FLAGS] = [2, 4, 8, 16, 0xe0];
const MAX_TEXT_FIELD = 8192;
const MAX_HEADER = FIXED_HEADER + 0x10002 + 2 * MAX_TEXT_FIELD + 2;
const CUT_SHORT = 'gzip member is cut short';

/** Where the deflate data starts, or -1. */
function headerEnd(bytes: Buffer, start: number): number {
  const flags = bytes[start + 3];
  let at = start + FIXED_HEADER;
  if (flags & HAS_EXTRA) at += 2 + (bytes[at] | (bytes[at + 1] << 8));
  for (const field of [HAS_NAME, HAS_COMMENT]) {
    if (!(flags & field)) continue;
    const length = bytes.subarray(at, at + MAX_TEXT_FIELD).indexOf(0);
    if (length === -1) return -1;
    at += length + 1;
  }
  return flags & RESERVED_FLAGS ? -1 : at + (flags & HAS_HEADER_CRC);
}

/** Making an inflater costs more than a small file does, so readers share the idle ones. */
const idle: { inflater: Inflater; output: Buffer }[] = [];

async function decode(window: Window, offset: number, sink: Sink): Promise<number | MemberFault> {
  if (!window.covers(offset, FIXED_HEADER)) await window.load(offset, FIXED_HEADER);
  const first = offset - window.start;
  if (
    window.bytes[first] !== MAGIC[0] ||
    window.bytes[first + 1] !== MAGIC[1] ||
    window.bytes[first + 2] !== MAGIC[2]
  ) {
    return { cause: 'not the start of a gzip member', soundUntil: offset };
  }
  let at = offset + FIXED_HEADER;
  if (window.bytes[first + 3] !== 0) {
    await window.load(offset, MAX_HEADER);
    at = window.start + headerEnd(window.bytes, offset - window.start);
    if (at < offset) return { cause: 'corrupt gzip header', soundUntil: offset };
  }

  const tools = idle.pop() ?? { inflater: new Inflater(), output: Buffer.allocUnsafeSlow(OUTPUT_SIZE) };
  const { inflater, output } = tools;
  let checksum = 0;
  let size = 0;
  try {
    inflater.reset();
    for (;;) {
      if (!window.covers(at, 1)) await window.load(at, 1);
      if (at >= window.end) return { cause: CUT_SHORT, soundUntil: window.size };
      // Steps end at fixed offsets, so an error is placed alike however the window happens to lie.
      const piece = at - (at % READ_ALIGNMENT);
      const available = Math.min(window.end, piece + READ_ALIGNMENT) - at;
      const { room } = sink;
      inflater.step(window.bytes, at - window.start, available, output, room);
      if (inflater.error) return { cause: `corrupt gzip member (${inflater.error})`, soundUntil: piece };
      const { read, written } = inflater;
      at += read;
      size += written;
      if (written > 0) {
        checksum = crc32(new Uint8Array(output.buffer, 0, written), checksum);
        if (sink.push(output, written)) return at;
        if (sink.drain) await sink.drain();
      }
      if (read < available && written < room) break;
      if (written === OUTPUT_SIZE && window.pace.isDue) await window.pace.pause();
    }
  } finally {
    idle.push(tools);
  }

  if (!window.covers(at, TRAILER)) await window.load(at, TRAILER);
  if (at + TRAILER > window.end) return { cause: CUT_SHORT, soundUntil: at };
  const hasChecksum = window.bytes.readUInt32LE(at - window.start) === checksum;
  const hasSize = window.bytes.readUInt32LE(at - window.start + 4) === size % 2 ** 32;
  if (hasChecksum && hasSize) return at + TRAILER;
  // A size that fits shows that this is the trailer. A checksum does not: the member may be cut just after it.
  return {
    cause: 'gzip member fails its checksum',
    soundUntil: at,
    end: hasSize && size > 0 ? at + TRAILER : undefined,
  };
}

export const gzip: Codec = {
  name: 'gzip',
  magic: MAGIC,
  longestVerbatimRun: 0xffff,
  decode,
  async endsBefore(window, offset, size) {
    return offset - 4 >= window.earliest && (await window.view(offset - 4, 4)).readUInt32LE() === size % 2 ** 32;
  },
};
