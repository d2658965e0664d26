import { closeSync, openSync, rmSync } from 'node:fs';
import { explainSystemError, SurtkitError } from '../../core/errors.js';
import type { Publication } from './publication.js';

function claim(path: string): void {
  try {
    closeSync(openSync(path, 'wx'));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw explainSystemError(error, 'unwritable', path);
    throw new SurtkitError('unwritable', 'was made by another program meanwhile, and will not be overwritten', {
      file: path,
    });
  }
}

/**
 * Commits a publication of one archive, without overwriting a file that has appeared since the work began. It first
 * creates `path` exclusively, which works on every file system, unlike a hard link. `path` must have its symlinks
 * resolved.
 */
export function commitNewFile(publication: Publication, path: string): void {
  claim(path);
  try {
    publication.commit();
  } catch (error) {
    rmSync(path, { force: true });
    throw error;
  }
}
