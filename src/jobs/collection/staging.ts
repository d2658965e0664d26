// Segments that are made in a workshop, before they join a collection.
import { writeSegment } from '../../collection/compaction.js';
import type { Workshop } from '../../collection/workshop.js';
import type { IndexLine } from '../../cdx/line.js';
import { linesAsStream } from '../../formats/line-stream.js';
import type { Segment } from '../../lookup/collection/manifest.js';
import type { Scan } from '../../lookup/scan.js';

interface StagingOptions {
  /** About the size of the lines, if that is known. */
  readonly bytes?: number;
  readonly isSorted?: boolean;
  readonly threads?: number;
}

/** The segment of some lines, or none if there are no lines. */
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

/** Makes a test of whether a line is of one of some archives, or of an archive inside one of them. */
export function isOfArchives(filenames: ReadonlySet<string>): (line: IndexLine) => boolean {
  return (line) => {
    const filename = line.field('filename') ?? '';
    return filenames.has(filename) || filenames.has(filename.replace(/(?<=\.wacz)#.*/is, ''));
  };
}
