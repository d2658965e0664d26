// Puts captures in the order of their records, in bounded memory, and groups the neighbours.
import { archiveNameOf, type Capture } from '../../cdx/capture.js';
import { toJson } from '../../cdx/cdxj.js';
import type { SortOptions } from '../../sort/sorter.js';
import { sortTexts } from '../selection.js';

/** Captures whose records lie close together in one archive, in order. */
export interface Neighbours {
  readonly archive: string;
  readonly captures: readonly Capture[];
  readonly start: number;
  readonly end: number;
}

/** Fetching a gap of this many bytes costs less than another request does. */
const MAX_GAP = 128 << 10;
const MAX_SPAN = 4 << 20;
const MAX_NEIGHBOURS = 2000;
/** What a record is taken to measure if the index does not say. */
const USUAL_LENGTH = 64 << 10;
const LINES_PER_BATCH = 1000;
const SORT_MEMORY = 24 << 20;

/** A text that sorts as the record's place does. */
export const placeOf = (capture: Capture): string =>
  `${toJson(archiveNameOf(capture) ?? '')} ${String(capture.offset ?? 0).padStart(16, '0')}`;

/** A line that asks for a capture's record. */
export const wanting = (capture: Capture): string => `${placeOf(capture)}\t${toJson(capture)}`;

export async function* inBatches(lines: AsyncIterable<string>): AsyncGenerator<string[]> {
  const batch: string[] = [];
  for await (const line of lines) {
    batch.push(line);
    if (batch.length === LINES_PER_BATCH) yield batch.splice(0);
  }
  yield batch;
}

/**
 * Sorts the lines of `wanting`, and gives one capture for each place. A line of just a place sorts before those, and
 * says that its record is not wanted again.
 */
export async function* inArchiveOrder(
  lines: AsyncIterable<string>,
  options: SortOptions & { readonly signal?: AbortSignal },
): AsyncGenerator<Capture> {
  let previous: string | undefined;
  for await (const sorted of sortTexts(inBatches(lines), { ...options, memory: options.memory ?? SORT_MEMORY })) {
    for (const line of sorted) {
      const [place, json] = line.split('\t') as [string, string?];
      const capture = json === undefined ? undefined : (JSON.parse(json) as Capture);
      // Captures that the index does not place are all given, so that each is reported.
      const isUnplaced = capture !== undefined && (capture.offset === undefined || capture.filename === undefined);
      if (capture && (place !== previous || isUnplaced)) yield capture;
      previous = place;
    }
  }
}

export async function* groupNeighbours(captures: AsyncIterable<Capture>): AsyncGenerator<Neighbours> {
  let group: { archive: string; captures: Capture[]; start: number; end: number } | undefined;
  for await (const capture of captures) {
    const archive = archiveNameOf(capture) ?? '';
    const { offset: start = 0, length = USUAL_LENGTH } = capture;
    const end = start + length;
    const isNear = group?.archive === archive && start - group.end <= MAX_GAP && end - group.start <= MAX_SPAN;
    if (group && isNear && group.captures.length < MAX_NEIGHBOURS) {
      group.captures.push(capture);
      group.end = Math.max(group.end, end);
      continue;
    }
    if (group) yield group;
    group = { archive, captures: [capture], start, end };
  }
  if (group) yield group;
}
