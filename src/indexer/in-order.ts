// Indexes archives from start to end on the calling thread. Node does so for what it cannot cut into ranges.
import { archivesInPackage } from '../archive/package.js';
import type { Legend } from '../cdx/legend.js';
import type { ByteSource } from '../core/byte-source.js';
import { concatBytes } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import { Window } from '../core/window.js';
import { openEntry, type EntrySource } from '../source/zip-entry.js';
import { entryName } from '../source/zip.js';
import { RangeReader, type IndexingOptions, type RangeSummary } from './range-reader.js';

/** Lines are handed on after this many bytes of the archive. */
const RANGE_SIZE = 2 << 20;

/** The lines of a range, with what else it holds. */
export interface IndexedRange {
  readonly summary: RangeSummary;
  readonly lines: Uint8Array;
}

/** A range, and how many bytes of its input it accounts for. */
export interface CountedRange extends IndexedRange {
  readonly bytes: number;
}

/** An archive that is read from start to end. */
export interface SequentialArchive {
  readonly open: () => Promise<EntrySource>;
  readonly filename: string;
  /** How much of the input it takes, if it is compressed there as a whole. */
  readonly storedSize?: number;
}

/** The archives of a package, or else the source itself. */
export async function archivesIn(source: ByteSource, filename: string, runtime: Runtime): Promise<SequentialArchive[]> {
  const entries = await archivesInPackage(source);
  if (!entries) return [{ open: async () => source, filename }];
  return entries.map((entry) => ({
    open: () => openEntry(source, entry, runtime),
    filename: entryName(filename, entry.path),
    storedSize: entry.isDeflated ? entry.storedSize : undefined,
  }));
}

export async function* indexInOrder(
  { open, filename, storedSize }: SequentialArchive,
  options: IndexingOptions & { readonly legend?: Legend; readonly signal?: AbortSignal },
  runtime: Runtime,
): AsyncGenerator<CountedRange> {
  const source = await open();
  try {
    const window = await Window.open(source, runtime, options.signal);
    const reader = await RangeReader.open(window, { filename, start: 0 }, options);
    for (let next = 0, isAtEnd = false; !isAtEnd;) {
      const { summary, lines } = await reader.read(next + RANGE_SIZE);
      next = summary.next;
      isAtEnd = summary.isAtEnd;
      // A download that failed must not pass for an empty archive.
      const isBareStream = source.earliest !== undefined && source.damage === undefined;
      if (next === 0 && isBareStream)
        throw new SurtkitError('unreadable', 'it ended before its first byte', { file: source.name });
      if (isAtEnd) summary.damage.push(...(source.damage ?? []));
      let bytes = next - summary.start;
      if (storedSize !== undefined) bytes = isAtEnd ? storedSize : 0;
      yield { summary, lines: concatBytes(lines), bytes };
    }
  } finally {
    await source.close?.();
  }
}
