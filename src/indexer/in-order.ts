// Indexes archives from start to end on the calling thread. In Node this serves inputs that cannot be cut into ranges.
import { archivesInPackage } from '../archive/package.js';
import type { Legend } from '../cdx/legend.js';
import type { ByteSource } from '../core/byte-source.js';
import { SurtkitError } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import { Window } from '../core/window.js';
import { entryName } from '../source/entry-name.js';
import { openEntry, type EntrySource } from '../source/zip-entry.js';
import { RangeReader, type IndexedRange, type IndexingOptions } from './range-reader.js';

/** Lines are handed on after this many bytes of the archive. */
const RANGE_SIZE = 2 << 20;

/** A range, and how many bytes of its input it accounts for. */
export interface CountedRange extends IndexedRange {
  readonly bytes: number;
}

/** An archive that is read from start to end. */
export interface SequentialArchive {
  readonly open: () => Promise<EntrySource>;
  readonly filename: string;
  /** The archive's compressed size in its package, if it is a deflated ZIP entry. */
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

/** Returns the first run of records at or after a position that another thread has indexed. The run may be empty. */
export type ReadAhead = (position: number) => Promise<IndexedRange | undefined>;

async function readRange(reader: RangeReader, position: number, readAhead?: ReadAhead): Promise<IndexedRange> {
  // The first range is read without read-ahead, so that a small archive starts no thread.
  const run = position > 0 && reader.canBeHelped ? await readAhead?.(position) : undefined;
  if (run?.summary.start === position) {
    reader.skipTo(run.summary.next);
    return run;
  }
  return reader.read(run?.summary.start ?? position + RANGE_SIZE);
}

export async function* indexInOrder(
  { open, filename, storedSize }: SequentialArchive,
  options: IndexingOptions & { readonly legend?: Legend; readonly signal?: AbortSignal },
  runtime: Runtime,
  readAheadIn?: (source: ByteSource) => ReadAhead,
): AsyncGenerator<CountedRange> {
  const source = await open();
  try {
    const window = await Window.open(source, runtime, options.signal);
    const reader = await RangeReader.open(window, { filename, start: 0 }, options);
    const readAhead = readAheadIn?.(source);
    for (let next = 0, isAtEnd = false; !isAtEnd;) {
      const { summary, lines } = await readRange(reader, next, readAhead);
      next = summary.next;
      isAtEnd = summary.isAtEnd;
      // A download that failed must not pass for an empty archive.
      const isBareStream = source.earliest !== undefined && source.damage === undefined;
      if (next === 0 && isBareStream)
        throw new SurtkitError('unreadable', 'it ended before its first byte', { file: source.name });
      if (isAtEnd) summary.damage.push(...(source.damage ?? []));
      let bytes = next - summary.start;
      if (storedSize !== undefined) bytes = isAtEnd ? storedSize : 0;
      yield { summary, lines, bytes };
    }
  } finally {
    await source.close?.();
  }
}
