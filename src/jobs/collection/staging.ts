// Builds segments in a temporary folder, before they are committed to a collection.
import { writeSegment } from '../../collection/compaction.js';
import type { Workshop } from '../../collection/workshop.js';
import type { IndexLine } from '../../cdx/line.js';
import { linesAsStream } from '../../formats/line-stream.js';
import type { Segment } from '../../lookup/collection/manifest.js';
import type { Scan } from '../../lookup/scan.js';

interface StagingOptions {
  /** The approximate size of the lines in bytes, if known. */
  readonly bytes?: number;
  readonly isSorted?: boolean;
  readonly threads?: number;
}

/** Writes lines as a new segment. Returns that segment, or an empty array if there are no lines. */
export async function stageSegment(
  kind: Segment['kind'],
  scan: Scan<IndexLine>,
  workshop: Workshop,
  { bytes = 0, isSorted, threads }: StagingOptions = {},
): Promise<Segment[]> {
  const stream = await linesAsStream(scan);
  if (!stream) return [];
  const file = await writeSegment({ chunks: stream.chunks, isSorted }, bytes, workshop, threads);
  return [{ file, kind, ...stream.counted }];
}

/** Makes a test of whether a line points into one of these archives, or into a WARC inside a WACZ among them. */
export function isOfArchives(filenames: ReadonlySet<string>): (line: IndexLine) => boolean {
  return (line) => {
    const filename = line.field('filename') ?? '';
    return filenames.has(filename) || filenames.has(filename.replace(/(?<=\.wacz)#.*/is, ''));
  };
}
