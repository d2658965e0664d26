// Sorts captures by archive and offset in bounded memory, and groups those whose records lie close together.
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
/** The length in bytes assumed for a record whose index line gives none. */
const USUAL_LENGTH = 64 << 10;
const LINES_PER_BATCH = 1000;
const SORT_MEMORY = 24 << 20;

/** A capture's place: its archive's name and its offset, as a string that sorts in that order. */
export const placeOf = (capture: Capture): string =>
  `${toJson(archiveNameOf(capture) ?? '')} ${String(capture.offset ?? 0).padStart(16, '0')}`;

/** The line to sort for a capture whose record is to be read: its place, a tab, and the capture as JSON. */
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
 * Sorts lines made by `wanting`, and yields one capture for each place. A line that holds only a place marks a record
 * that has been written already, and suppresses the captures at that place.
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
      // Captures without a file name or an offset are never deduplicated, so that each is reported.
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
