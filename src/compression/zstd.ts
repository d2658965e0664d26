import type { DecompressStream, ZstdDict } from '@structured-world/structured-zstd';
import { SurtkitError } from '../core/errors.js';
import { asBuffer } from '../node/file.js';
import type { Codec, MemberFault, Sink } from './codec.js';
import type { Window } from '../core/window.js';

// A frame (RFC 8878): magic, a descriptor with the fields that it announces, blocks, and perhaps a checksum.
// A block: three bytes (last, type, size) and its data. A skippable frame: magic, size, data.
const MAGIC = Buffer.from([0x28, 0xb5, 0x2f, 0xfd]);
const FRAME = MAGIC.readUInt32LE();
const SKIPPABLE = 0x184d2a50;
const DICTIONARY_FRAME = 0x184d2a5d;
const [BLOCK_HEADER, CHECKSUM, SKIPPABLE_HEADER] = [3, 4, 8];
const [RUN_BLOCK, RESERVED_BLOCK] = [1, 3];
const MAX_BLOCK = 128 << 10;
const MAX_DICTIONARY = 16 << 20;
const VERIFY_CHECKSUM = 2;
const CUT_SHORT = 'zstd frame is cut short';
const KNOWN_FAULTS = [
  ['WindowSizeTooBig', 'zstd frame needs a window over the limit of 128 MiB; recompress it with less `--long`'],
  ['DictNotProvided', "zstd frame needs a dictionary, which is missing from the file's start or damaged"],
  ['checksum mismatch', 'zstd frame fails its checksum'],
];

type OpenStream = () => DecompressStream | Promise<DecompressStream>;

const loadLibrary = (): Promise<typeof import('@structured-world/structured-zstd')> =>
  import('@structured-world/structured-zstd');

export const startsZstd = (start: string): boolean => /^(?:\x28\xb5\x2f\xfd|\x5d\x2a\x4d\x18)/.test(start);

function headerLength(descriptor: number): number {
  const isSingleSegment = (descriptor >> 5) & 1;
  return 6 - isSingleSegment + [0, 1, 2, 4][descriptor & 3] + [isSingleSegment, 2, 4, 8][descriptor >> 6];
}

async function startsFrameOrEnds(window: Window, offset: number): Promise<boolean> {
  const start = await window.view(offset, MAGIC.length);
  return start.length === 0 || start.equals(MAGIC);
}

/** Feeds the decoder one block at a time, so that no step can yield more than a block does. */
async function decodeFrame(
  window: Window,
  offset: number,
  sink: Sink,
  stream: DecompressStream,
): Promise<number | MemberFault> {
  const descriptor = (await window.view(offset, 5))[4];
  let fed = offset;
  for (let at = offset + headerLength(descriptor), isLast = false; !isLast; fed = at) {
    const header = await window.view(at, BLOCK_HEADER);
    if (header.length < BLOCK_HEADER) return { cause: CUT_SHORT, soundUntil: fed };
    const fields = header.readUIntLE(0, BLOCK_HEADER);
    const [type, size] = [(fields >> 1) & 3, fields >> 3];
    if (type === RESERVED_BLOCK || size > MAX_BLOCK) return { cause: 'corrupt zstd block header', soundUntil: fed };
    isLast = (fields & 1) === 1;
    at += BLOCK_HEADER + (type === RUN_BLOCK ? 1 : size) + (isLast && descriptor & 4 ? CHECKSUM : 0);
    const input = await window.view(fed, at - fed);
    if (input.length < at - fed) return { cause: CUT_SHORT, soundUntil: fed };

    let outputs: Uint8Array[];
    try {
      outputs = isLast ? [stream.push(input), stream.finish()] : [stream.push(input)];
    } catch (error) {
      const reason = (error as Error).message.replace(/\s+/g, ' ');
      return {
        cause: KNOWN_FAULTS.find(([name]) => reason.includes(name))?.[1] ?? `corrupt zstd frame (${reason})`,
        soundUntil: fed,
        end: isLast && /checksum/i.test(reason) && (await startsFrameOrEnds(window, at)) ? at : undefined,
      };
    }
    for (const output of outputs) if (output.length > 0 && sink.push(asBuffer(output), output.length)) return at;
    if (sink.drain) await sink.drain();
    if (window.pace.isDue) await window.pace.pause();
  }
  return fed;
}

function codecOf(openStream: OpenStream): Codec {
  return {
    name: 'zstd',
    magic: MAGIC,
    longestVerbatimRun: MAX_BLOCK,
    endsBefore: async () => false,
    async decode(window, offset, sink) {
      const start = await window.view(offset, SKIPPABLE_HEADER);
      const magic = start.length === SKIPPABLE_HEADER ? start.readUInt32LE() : 0;
      if ((magic & ~0xf) === SKIPPABLE) {
        const end = offset + SKIPPABLE_HEADER + start.readUInt32LE(4);
        return (await window.view(end - 1, 1)).length === 1 ? end : { cause: CUT_SHORT, soundUntil: offset };
      }
      if (magic !== FRAME) return { cause: 'not the start of a zstd frame', soundUntil: offset };
      const stream = await openStream();
      try {
        return await decodeFrame(window, offset, sink, stream);
      } finally {
        stream.free();
      }
    },
  };
}

const plainZstd = codecOf(async () => (await loadLibrary()).createDecompressStream(VERIFY_CHECKSUM));

async function loadDictionary(stored: Buffer, window: Window): Promise<ZstdDict> {
  const parts: Buffer[] = [];
  let size = 0;
  const push = (bytes: Buffer): boolean => parts.push(bytes) > 0 && (size += bytes.length) > MAX_DICTIONARY;
  const isCompressed = stored.subarray(0, MAGIC.length).equals(MAGIC);
  const end = isCompressed ? await plainZstd.decode(window, SKIPPABLE_HEADER, { push, room: MAX_BLOCK }) : 0;
  if (typeof end !== 'number') throw new Error(end.cause);
  if (size > MAX_DICTIONARY) throw new Error('it is larger than the limit of 16 MiB');
  return (await loadLibrary()).ZstdDict.create(isCompressed ? Buffer.concat(parts) : stored);
}

/** The files of one project share a dictionary, and so do the ranges of one file. */
let latest: { stored: Buffer; dictionary: ZstdDict } | undefined;

/** The codec for a file, with the dictionary that it starts with, if any. */
export async function openZstd(window: Window): Promise<Codec> {
  const start = await window.view(window.earliest, SKIPPABLE_HEADER);
  if (start.length < SKIPPABLE_HEADER || start.readUInt32LE() !== DICTIONARY_FRAME) return plainZstd;
  const stored = Buffer.from(await window.view(SKIPPABLE_HEADER, Math.min(start.readUInt32LE(4), MAX_DICTIONARY)));
  const dictionary = latest?.stored.equals(stored)
    ? latest.dictionary
    : await loadDictionary(stored, window).catch((error: Error) => {
        const reason = `the zstd dictionary, which every record needs, is unreadable: ${error.message}`;
        throw new SurtkitError('unsupported', reason, { file: window.source.name, offset: 0 });
      });
  latest = { stored, dictionary };
  return codecOf(() => dictionary.decompressStream(VERIFY_CHECKSUM));
}
