import type { Legend } from '../cdx/legend.js';
import { concatBytes } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import { Window } from '../core/window.js';
import type { EntrySource } from '../source/zip-entry.js';
import { RangeReader, type IndexingOptions, type RangeSummary } from './range-reader.js';

/** Lines are handed on after this many bytes of the archive. */
const RANGE_SIZE = 8 << 20;

/** The lines of a range, with what else it holds. */
export interface IndexedRange {
  readonly summary: RangeSummary;
  readonly lines: Uint8Array;
}

/** Indexes an archive from its start to its end on this thread, a range at a time. */
export async function* indexInOrder(
  source: EntrySource,
  filename: string,
  options: IndexingOptions & { readonly legend?: Legend; readonly signal?: AbortSignal },
  runtime: Runtime,
): AsyncGenerator<IndexedRange> {
  const reader = await RangeReader.open(
    await Window.open(source, runtime, options.signal),
    { filename, start: 0 },
    options,
  );
  for (let next = 0, isAtEnd = false; !isAtEnd;) {
    const { summary, lines } = await reader.read(next + RANGE_SIZE);
    next = summary.next;
    isAtEnd = summary.isAtEnd;
    // A download that failed must not pass for an empty archive.
    const isBareStream = source.earliest !== undefined && source.damage === undefined;
    if (next === 0 && isBareStream)
      throw new SurtkitError('unreadable', 'it ended before its first byte', { file: source.name });
    if (isAtEnd) summary.damage.push(...(source.damage ?? []));
    yield { summary, lines: concatBytes(lines) };
  }
}
