import { isCapture, outsidePackage, type Capture } from '../cdx/capture.js';
import { encodeCdxj } from '../cdx/cdxj.js';
import { checkCapture } from '../cdx/check-capture.js';
import { compareText } from '../cdx/order.js';
import { bytesSource, type ByteSource } from '../core/byte-source.js';
import { toBytes, type ByteString } from '../core/byte-string.js';
import { concatBytes } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import { hasMethod, type Kind } from '../core/options.js';
import { Pace } from '../core/pace.js';
import { batchesOf, mergeScans, type Scan } from './scan.js';

/** Captures in any order. */
export type Captures = Iterable<Capture> | AsyncIterable<Capture>;

export const CAPTURES: Kind = {
  description: 'an array, an iterable or an async iterable',
  accepts: (value) => hasMethod(value, Symbol.iterator) || hasMethod(value, Symbol.asyncIterator),
};

/** This many lines are sorted in one go, which is short enough to keep a page responsive. */
const RUN_LINES = 10_000;
const BATCH_LINES = 1000;
const MAX_SIZE = 1 << 30;

/** Whether an argument is captures, rather than an index's location or a list of locations. */
export function areCaptures(given: unknown): given is Captures {
  if (Array.isArray(given)) return isCapture(given[0]);
  return CAPTURES.accepts(given);
}

function lineOf(capture: unknown): ByteString {
  if (!isCapture(capture))
    throw new SurtkitError(
      'bad-option',
      'an index must be a URL, a Blob, a ByteSource or captures; it cannot be a stream',
    );
  checkCapture(capture);
  return encodeCdxj(outsidePackage(capture));
}

async function sortInRuns(captures: Captures, pace: Pace): Promise<ByteString[][]> {
  const runs: ByteString[][] = [];
  let run: ByteString[] = [];
  let size = 0;
  for await (const capture of captures) {
    const line = lineOf(capture);
    size += line.length + 1;
    if (size > MAX_SIZE)
      throw new SurtkitError('too-large', 'the captures exceed the limit of 1 GiB for an index in memory');
    run.push(line);
    if (run.length === RUN_LINES) {
      runs.push(run.sort());
      run = [];
    }
    if (pace.isDue) await pace.pause();
  }
  return [...runs, run.sort()];
}

/** Scans a sorted run, and removes the lines from it on the way, so that they are not held in memory twice. */
function scanOf(run: ByteString[]): Scan<ByteString> {
  return async () => (run.length > 0 ? run.splice(0, BATCH_LINES) : undefined);
}

/** Sorts captures into a CDXJ file in memory. Equal lines come once, as they do after a merge. */
export async function sortInMemory(captures: Captures, signal?: AbortSignal): Promise<ByteSource> {
  const pace = new Pace(signal);
  const runs = await sortInRuns(captures, pace);
  const pieces: Uint8Array[] = [];
  let previous: ByteString | undefined;
  for await (const lines of batchesOf(mergeScans(runs.map(scanOf), compareText))) {
    let text = '';
    for (const line of lines) {
      if (line !== previous) text += `${line}\n`;
      previous = line;
    }
    pieces.push(toBytes(text));
    if (pace.isDue) await pace.pause();
  }
  return bytesSource(concatBytes(pieces), 'the captures');
}
