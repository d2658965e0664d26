import { LF, type LineOrigin } from '../cdx/line.js';
import { SurtkitError } from '../core/errors.js';
import { asBuffer, FileSource } from '../node/file.js';
import { nodeRuntime } from '../node/runtime.js';

/** A byte range of a local file, which a worker thread opens and reads itself. */
export interface FileStretch {
  readonly path: string;
  /** The file's version when the stretch was planned. Reading fails if it has changed. */
  readonly version: string;
  /** In plain text, the stretch holds the lines that start in `[start, end)`. */
  readonly start: number;
  readonly end: number;
  /** In a ZipNum shard, the lengths of the gzip blocks that make up the stretch. */
  readonly blockLengths?: readonly number[];
}

/** Some lines of an index, as plain data that any thread can take. */
export interface IndexPart {
  readonly origin: LineOrigin;
  /** Where the lines are, or else the lines themselves. */
  readonly content: FileStretch | Uint8Array;
}

/** A run is the whole lines that are read and scanned at once. One of this size stays in the processor's cache. */
const RUN_SIZE = 96 << 10;
export const MAX_RUN_SIZE = 1 << 20;
/** Room after a run for an added line feed, and for multi-byte reads that overshoot its end. */
const PADDING = 32;

/** Holds the current run. All readers of a thread share it, so none may await anything while it uses a run. */
export const runBytes = Buffer.allocUnsafeSlow(MAX_RUN_SIZE + PADDING);

/** The error that abandons a pass (see jobs/pass). The index's general reader then takes over and reports any fault. */
export const unusual = (what: string): SurtkitError => new SurtkitError('unsupported', `a pass cannot read ${what}`);

function withLineEnd(length: number): number {
  if (runBytes[length - 1] === LF) return length;
  runBytes[length] = LF;
  return length + 1;
}

/** Reads whole lines from `offset` on into the run, and returns their length. */
function readLines(source: FileSource, offset: number, size: number): number {
  const bytes = asBuffer(source.read(offset, size, runBytes));
  const length = offset + bytes.length === source.size ? bytes.length : bytes.lastIndexOf(LF) + 1;
  if (length > 0 || bytes.length === 0) return length;
  if (size === MAX_RUN_SIZE) throw unusual('a very long line');
  return readLines(source, offset, MAX_RUN_SIZE);
}

/** The offset of the first line that starts at or after `offset`. */
export function lineStartFrom(source: FileSource, offset: number): number {
  if (offset === 0) return 0;
  const length = readLines(source, offset - 1, 4096);
  return offset - 1 + (runBytes.subarray(0, length).indexOf(LF) + 1 || length);
}

function* runsOfText(source: FileSource, { start, end }: FileStretch): Generator<number> {
  const stop = lineStartFrom(source, end);
  for (let offset = lineStartFrom(source, start); offset < stop;) {
    const length = Math.min(stop - offset, readLines(source, offset, Math.min(stop - offset, RUN_SIZE)));
    yield withLineEnd(length);
    offset += length;
  }
}

function* runsOfBytes(bytes: Uint8Array): Generator<number> {
  const lines = asBuffer(bytes);
  for (let from = 0, to; from < lines.length; from = to) {
    to = lines.indexOf(LF, from + RUN_SIZE) + 1 || lines.length;
    if (to - from > MAX_RUN_SIZE) throw unusual('a very long line');
    yield withLineEnd(lines.copy(runBytes, 0, from, to));
  }
}

function inflate(block: Uint8Array): Uint8Array {
  try {
    return nodeRuntime.gunzip(block) as Uint8Array;
  } catch {
    throw unusual('a damaged block');
  }
}

/** Puts the part's lines into `runBytes`, some at a time, and yields their length. Each run ends in a line feed. */
export function* runsOf({ content }: IndexPart): Generator<number> {
  if (content instanceof Uint8Array) {
    yield* runsOfBytes(content);
    return;
  }
  const source = new FileSource(content.path);
  try {
    if (source.version !== content.version) throw unusual('a file that was replaced');
    if (!content.blockLengths) yield* runsOfText(source, content);
    let offset = content.start;
    for (const length of content.blockLengths ?? []) {
      yield* runsOfBytes(inflate(source.read(offset, length)));
      offset += length;
    }
  } finally {
    source.close();
  }
}
