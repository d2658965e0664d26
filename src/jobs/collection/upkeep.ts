import { Collection } from '../../collection/collection.js';
import type { CollectionStatus } from '../../collection/status.js';
import { checkArgument, checkOptions, FUNCTION, NUMBER, TEXT, type OptionTable } from '../../core/options.js';
import type { ThreadOptions } from '../../node/threads/pool.js';

/** Options of {@link compactCollection}. */
export interface CompactOptions extends ThreadOptions {
  readonly onWarning?: (message: string) => void;
}

const COMPACT_OPTIONS: OptionTable<CompactOptions> = { threads: NUMBER, onWarning: FUNCTION };

async function statusAfter(
  folder: string,
  options: CompactOptions,
  work?: (collection: Collection) => Promise<void>,
): Promise<CollectionStatus> {
  checkArgument('the folder', folder, TEXT);
  const collection = await Collection.open(folder, options);
  try {
    await work?.(collection);
    return await collection.status();
  } finally {
    await collection.close();
  }
}

/** Merges a collection into one segment, which erases the lines that were removed. Others can go on using it. */
export async function compactCollection(folder: string, options: CompactOptions = {}): Promise<CollectionStatus> {
  checkOptions(options, COMPACT_OPTIONS);
  return statusAfter(folder, options, async (collection) => {
    await collection.compact();
    if ((await collection.manifest()).segments.some(({ kind }) => kind === 'removed')) {
      options.onWarning?.('a base is never rewritten, so the lines that were removed are hidden but still on disk');
    }
  });
}

/** How large a collection is. */
export const collectionStatus = (folder: string): Promise<CollectionStatus> => statusAfter(folder, {});
