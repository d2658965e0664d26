// Compaction merges the newest segments into one, so that each is several times as large as all later ones together.
// The number of segments then grows with the logarithm of the collection's size.
import { join } from 'node:path';
import { linesAsStream } from '../formats/line-stream.js';
import { chunksOfFile } from '../formats/index-chunks.js';
import { Output } from '../formats/index-output.js';
import { IndexContext } from '../lookup/context.js';
import { Opener } from '../lookup/file-reference.js';
import { discover } from '../lookup/index-files.js';
import { FileSource } from '../node/file.js';
import { Publication } from '../node/output/publication.js';
import { nodeRuntime } from '../node/runtime.js';
import { Pool } from '../node/threads/pool.js';
import { Sorter } from '../sort/sorter.js';
import { stackLayers } from '../lookup/collection/layers.js';
import type { Snapshot } from '../lookup/collection/live-table.js';
import type { Segment } from '../lookup/collection/manifest.js';
import { EVERYTHING } from '../lookup/scan.js';
import { newName } from './files.js';
import type { Workshop } from './workshop.js';

const GROWTH = 4;
/** A segment of more bytes than this is a ZipNum. Its blocks are small, so that a lookup inflates little. */
const MAX_PLAIN = 256 << 20;
const LINES_PER_BLOCK = 16;
const SORT_MEMORY = 64 << 20;

/** The segments from `start` up to `end`. */
export interface Run {
  readonly start: number;
  readonly end: number;
}

const sum = (segments: readonly Segment[], field: 'lines' | 'bytes'): number =>
  segments.reduce((total, segment) => total + segment[field], 0);

/** Whether merging a run would change nothing. Its segment of removed lines must stay if older segments exist. */
function isMerged(segments: readonly Segment[], { start, end }: Run): boolean {
  const keepsRemovals = start > 0 && segments[start].kind === 'removed';
  const others = segments.slice(keepsRemovals ? start + 1 : start, end);
  return others.length <= 1 && others.every(({ kind }) => kind === 'added');
}

/** Picks the segments to merge next, if any. `isWhole` picks all except the bases, which are never rewritten. */
export function chooseRun(segments: readonly Segment[], isWhole: boolean): Run | undefined {
  const isOutgrown = ({ bytes }: Segment, i: number): boolean => bytes < GROWTH * sum(segments.slice(i + 1), 'bytes');
  const start = segments.findIndex((segment, i) => segment.kind !== 'base' && (isWhole || isOutgrown(segment, i)));
  const run = { start, end: segments.length };
  return start === -1 || isMerged(segments, run) ? undefined : run;
}

/** The lines that a segment is made of. */
interface SegmentContent {
  /** Whole lines, in any order. */
  readonly chunks: AsyncIterable<Uint8Array>;
  /** The paths of uncompressed segments, which are sorted already and need only be merged. */
  readonly runs?: readonly string[];
  /** Whether the chunks are sorted and free of duplicates already. If so, `runs` must be empty. */
  readonly isSorted?: boolean;
}

/** Sorts lines into a new segment in the workshop's folder, and returns its name. `bytes` is its expected size. */
export async function writeSegment(
  { chunks, runs = [], isSorted }: SegmentContent,
  bytes: number,
  workshop: Workshop,
  threads?: number,
): Promise<string> {
  const isLarge = bytes > MAX_PLAIN;
  const file = newName(isLarge ? 'idx' : 'cdxj');
  const path = join(workshop.path, file);
  const output = new Output(path, isLarge ? { format: 'zipnum', linesPerBlock: LINES_PER_BLOCK } : { format: 'cdxj' });
  const pool = new Pool(threads);
  const sorter = new Sorter(pool, { memory: SORT_MEMORY, tempDir: workshop.path });
  const sources: FileSource[] = [];
  const publication = new Publication(false, {});
  try {
    for (const run of runs) sources.push(new FileSource(run));
    for (const source of sources) sorter.addRun(source);
    await publication.run(() => output.stage(publication, isSorted ? chunks : sorter.sort(chunks), pool));
    return file;
  } finally {
    for (const source of sources) source.close();
    await pool.close();
  }
}

async function* chunksOfZipNums(paths: readonly string[]): AsyncGenerator<Uint8Array> {
  const opener = new Opener(nodeRuntime, {});
  const context = new IndexContext(nodeRuntime);
  try {
    for (const file of await discover(paths, opener, context)) {
      for await (const { bytes } of chunksOfFile(file, context, () => undefined)) yield bytes;
    }
  } finally {
    await opener.close();
  }
}

/** Merges a run of segments, and returns the new segments that are to replace it. */
export async function mergeRun(
  folder: string,
  snapshot: Snapshot,
  { start, end }: Run,
  workshop: Workshop,
  threads?: number,
): Promise<Segment[]> {
  const run = snapshot.state.manifest.segments.slice(start, end);
  const removals = run.filter(({ kind }) => kind === 'removed');
  const additions = run.filter(({ kind }) => kind === 'added');

  async function mergeOfKind(kind: Segment['kind'], segments: readonly Segment[]): Promise<Segment> {
    const paths = segments.map(({ file }) => join(folder, file));
    const runs = paths.filter((path) => path.endsWith('.cdxj'));
    const chunks = chunksOfZipNums(paths.filter((path) => !runs.includes(path)));
    const bytes = sum(segments, 'bytes');
    const file = await writeSegment({ runs, chunks }, bytes, workshop, threads);
    return { file, kind, lines: sum(segments, 'lines'), bytes };
  }

  if (removals.length === 0) return [await mergeOfKind('added', additions)];
  const merged = start > 0 ? [await mergeOfKind('removed', removals)] : [];
  const left = await linesAsStream(stackLayers(snapshot.layers.slice(start, end)).scan(EVERYTHING, false));
  if (left) {
    const file = await writeSegment(left, sum(additions, 'bytes'), workshop, threads);
    merged.push({ file, kind: 'added', ...left.counted });
  }
  return merged;
}
