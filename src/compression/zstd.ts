// A zstd frame (RFC 8878) is a magic number, a descriptor with the fields that it announces, blocks, and perhaps a
// checksum. A block is three bytes (last, type, size) and its data. A skippable frame is a magic number, a size and
// data.
import { concatBytes, copyBytes, hasBytesAt, uint32At } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import type { Runtime, ZstdDecoder } from '../core/runtime.js';
import type { Window } from '../core/window.js';
import type { Codec, MemberEnd, MemberFault, Sink } from './codec.js';

const MAGIC = new Uint8Array([0x28, 0xb5, 0x2f, 0xfd]);
/** The last four bits of a skippable frame's magic number are free. */
const SKIPPABLE_FRAME = 0x184d2a50;
/** The skippable frame in which a `.warc.zst` carries its dictionary. */
const DICTIONARY_FRAME = 0x184d2a5d;
const SKIPPABLE_HEADER = 8;
const BLOCK_HEADER = 3;
const CHECKSUM = 4;
const HAS_CHECKSUM = 0x04;
const RUN_BLOCK = 1;
const RESERVED_BLOCK = 3;
const MAX_BLOCK = 128 << 10;
const MAX_DICTIONARY = 16 << 20;

/** Parts of the decoder's messages, and what they mean to a user. */
const KNOWN_FAULTS = [
  ['WindowSizeTooBig', 'zstd frame needs a window over the limit of 128 MiB; recompress it with less `--long`'],
  ['DictNotProvided', "zstd frame needs a dictionary, which is missing from the file's start or damaged"],
  ['checksum mismatch', 'zstd frame fails its checksum'],
];

const cutShort = (soundUntil: number): MemberFault => ({ kind: 'cut', cause: 'zstd frame is cut short', soundUntil });

const isSkippable = (start: Uint8Array): boolean =>
  start.length >= 4 && (uint32At(start, 0) & ~0xf) === SKIPPABLE_FRAME;

export const startsZstd = (start: Uint8Array): boolean => hasBytesAt(start, 0, MAGIC) || isSkippable(start);

function frameHeaderLength(descriptor: number): number {
  const isSingleSegment = (descriptor & 0x20) !== 0;
  const windowField = isSingleSegment ? 0 : 1;
  const dictionaryField = [0, 1, 2, 4][descriptor & 3];
  const sizeField = [isSingleSegment ? 1 : 0, 2, 4, 8][descriptor >> 6];
  return MAGIC.length + 1 + windowField + dictionaryField + sizeField;
}

/** Where the block at `offset` ends, with the frame's checksum if it is the last. */
async function measureBlock(
  window: Window,
  offset: number,
  descriptor: number,
): Promise<{ end: number; isLast: boolean } | 'cut' | 'corrupt'> {
  const header = await window.view(offset, BLOCK_HEADER);
  if (header.length < BLOCK_HEADER) return 'cut';
  const fields = header[0] | (header[1] << 8) | (header[2] << 16);
  const isLast = (fields & 1) === 1;
  const type = (fields >> 1) & 3;
  const size = fields >> 3;
  if (type === RESERVED_BLOCK || size > MAX_BLOCK) return 'corrupt';
  const checksum = isLast && descriptor & HAS_CHECKSUM ? CHECKSUM : 0;
  return { end: offset + BLOCK_HEADER + (type === RUN_BLOCK ? 1 : size) + checksum, isLast };
}

/** `frameEnd` is given if the decoder failed on the frame's last block. */
async function describeFailure(
  window: Window,
  error: Error,
  soundUntil: number,
  frameEnd?: number,
): Promise<MemberFault> {
  const reason = error.message.replace(/\s+/g, ' ');
  const cause = KNOWN_FAULTS.find(([name]) => reason.includes(name))?.[1] ?? `corrupt zstd frame (${reason})`;
  if (frameEnd === undefined || !/checksum/i.test(reason)) return { kind: 'corrupt', cause, soundUntil };
  const next = await window.view(frameEnd, MAGIC.length);
  const isEndCertain = next.length === 0 || hasBytesAt(next, 0, MAGIC);
  return { kind: 'corrupt', cause, soundUntil, end: isEndCertain ? frameEnd : undefined };
}

/** Feeds the decoder one block at a time, so that no step can yield more than a block does. */
async function decodeFrame(window: Window, offset: number, sink: Sink, decoder: ZstdDecoder): Promise<MemberEnd> {
  const descriptor = (await window.view(offset, MAGIC.length + 1))[MAGIC.length];
  let fed = offset;
  for (let at = offset + frameHeaderLength(descriptor); ; at = fed) {
    const block = await measureBlock(window, at, descriptor);
    if (block === 'cut') return cutShort(fed);
    if (block === 'corrupt') return { kind: 'corrupt', cause: 'corrupt zstd block header', soundUntil: fed };
    const { end, isLast } = block;
    const input = await window.view(fed, end - fed);
    if (input.length < end - fed) return cutShort(fed);

    let outputs: Uint8Array[];
    try {
      outputs = isLast ? [decoder.push(input), decoder.finish()] : [decoder.push(input)];
    } catch (error) {
      return describeFailure(window, error as Error, fed, isLast ? end : undefined);
    }
    const isStopped = outputs.some((output) => output.length > 0 && sink.push(output, output.length));
    if (sink.drain) await sink.drain();
    if (window.pace.isDue) await window.pace.pause();
    if (isLast || isStopped) return end;
    fed = end;
  }
}

function createCodec(load: (runtime: Runtime) => ReturnType<Runtime['loadZstd']>): Codec {
  return {
    name: 'zstd',
    magic: MAGIC,
    longestVerbatimRun: MAX_BLOCK,
    endsBefore: async () => false,
    async decode(window, offset, sink) {
      const start = await window.view(offset, SKIPPABLE_HEADER);
      if (start.length < SKIPPABLE_HEADER || !startsZstd(start)) {
        return { kind: 'foreign', cause: 'not the start of a zstd frame', soundUntil: offset };
      }
      if (isSkippable(start)) {
        const end = offset + SKIPPABLE_HEADER + uint32At(start, 4);
        const lastByte = await window.view(end - 1, 1);
        return lastByte.length === 1 ? end : cutShort(offset);
      }
      const createDecoder = await load(window.runtime);
      const decoder = await createDecoder();
      try {
        return await decodeFrame(window, offset, sink, decoder);
      } finally {
        decoder.free();
      }
    },
  };
}

/** For the frames of an archive that need no dictionary. */
const zstd: Codec = /* @__PURE__ */ createCodec((runtime) => runtime.loadZstd('archive'));
export const zstdOfPayloads: Codec = /* @__PURE__ */ createCodec((runtime) => runtime.loadZstd('payload'));

/** A dictionary is stored as it is, or as one zstd frame. */
async function unpackDictionary(stored: Uint8Array, window: Window): Promise<Uint8Array> {
  if (!hasBytesAt(stored, 0, MAGIC)) return stored;
  const parts: Uint8Array[] = [];
  let size = 0;
  const end = await zstd.decode(window, SKIPPABLE_HEADER, {
    room: MAX_BLOCK,
    push(bytes) {
      parts.push(bytes);
      size += bytes.length;
      return size > MAX_DICTIONARY;
    },
  });
  if (typeof end !== 'number') throw new Error(end.cause);
  if (size > MAX_DICTIONARY) throw new Error('it is larger than the limit of 16 MiB');
  return concatBytes(parts);
}

/** The last dictionary is cached, since the ranges of one file share it, and so do the files of one project. */
let latest: { stored: Uint8Array; runtime: Runtime; codec: Codec } | undefined;

/** The codec for a `.warc.zst`, with the dictionary that the file starts with, if any. */
export async function openZstd(window: Window): Promise<Codec> {
  const { runtime } = window;
  const start = await window.view(window.earliest, SKIPPABLE_HEADER);
  if (start.length < SKIPPABLE_HEADER || uint32At(start, 0) !== DICTIONARY_FRAME) return zstd;
  const stored = copyBytes(await window.view(SKIPPABLE_HEADER, Math.min(uint32At(start, 4), MAX_DICTIONARY)));
  const isLatest = latest?.runtime === runtime && latest.stored.length === stored.length;
  if (latest && isLatest && hasBytesAt(latest.stored, 0, stored)) return latest.codec;
  try {
    const createDecoder = await runtime.loadZstd('archive', await unpackDictionary(stored, window));
    latest = { stored, runtime, codec: createCodec(async () => createDecoder) };
    return latest.codec;
  } catch (error) {
    if (error instanceof SurtkitError) throw error;
    const reason = `the zstd dictionary, which every record needs, is unreadable: ${(error as Error).message}`;
    throw new SurtkitError('unsupported', reason, { file: window.source.name, offset: 0 });
  }
}
