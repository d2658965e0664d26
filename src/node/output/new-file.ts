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
 * Commits a publication of one archive, whose `path` has its links followed. A rename would replace a file that has
 * appeared since the work began, so the name is claimed first. Unlike a hard link, that works on every file system.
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
