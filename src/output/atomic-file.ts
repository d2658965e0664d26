import { Publication } from './publication.js';
import type { Chunks } from './stream.js';

/** Replaces one file, without a lock. */
export function writeAtomically(path: string, chunks: Chunks): Promise<void> {
  const publication = new Publication(false, {});
  return publication.run(() => publication.stageFile(path, chunks));
}
