import { statSync } from 'node:fs';
import { join } from 'node:path';
import { aliasesAfter, netChanges } from '../lookup/collection/log.js';
import type { Segment } from '../lookup/collection/manifest.js';
import type { CollectionState, StateReader } from '../lookup/collection/state.js';
import { readArchiveList } from './archive-list.js';
import { ownFilesIn } from './files.js';
import { Takedowns } from './takedowns.js';

/** How large a collection is. */
export interface CollectionStatus {
  readonly segments: number;
  /** The size on disk of the collection's own files. */
  readonly bytes: number;
  /** A line that was added twice may count twice, and those of a base do not count. */
  readonly estimatedCaptures: number;
  readonly bases: readonly string[];
  readonly archives: number;
  readonly aliases: number;
  /** How many removed captures are blocked from being added again. */
  readonly takedowns: number;
}

function describe(folder: string, { manifest, changes }: CollectionState): CollectionStatus {
  const { segments } = manifest;
  const { added, removed } = netChanges(changes);
  const linesOf = ({ kind, lines }: Segment): number => (kind === 'removed' ? -lines : lines);
  const sizeOf = (name: string): number => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
  return {
    segments: segments.length,
    bytes: ownFilesIn(folder).reduce((sum, name) => sum + sizeOf(name), 0),
    estimatedCaptures: Math.max(
      0,
      segments.reduce((sum, segment) => sum + linesOf(segment), added.length - removed.length),
    ),
    bases: segments.filter(({ kind }) => kind === 'base').map(({ file }) => file),
    archives: readArchiveList(folder, manifest.archives).length,
    aliases: aliasesAfter(manifest.aliases, changes).size,
    takedowns: Takedowns.read(folder, manifest.takedowns).size,
  };
}

/** Reads the status without a lock. It tries again if a writer has replaced the manifest and its files meanwhile. */
export async function statusOf(folder: string, reader: StateReader): Promise<CollectionStatus> {
  for (;;) {
    const state = await reader.read();
    try {
      return describe(folder, state);
    } catch (error) {
      if (!reader.isReplaced) throw error;
    }
  }
}
