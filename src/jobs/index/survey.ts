import type { Stats } from 'node:fs';
import { ARCHIVE_NAME } from '../../archive/signatures.js';
import { SurtkitError } from '../../core/errors.js';
import { filesBelow, tryStat, type OnFailure } from '../../node/folder.js';

export const PAGE_NAME = /\.(?:html?|mht|mhtml)$/i;
/** A crawler gives an archive this ending until it has finished writing it. */
export const OPEN_ENDING = /\.open$/i;

export const isArchiveName = (path: string): boolean => ARCHIVE_NAME.test(path) || PAGE_NAME.test(path);

export interface FoundFile {
  readonly path: string;
  readonly stats: Stats;
}

export interface Survey {
  readonly files: FoundFile[];
  /** How many files were skipped because of their names. */
  readonly passedOver: number;
}

/** Lists the files below a local folder. Each is returned, skipped because of its name, or reported to `onFailure`. */
export function surveyFolder(folder: string, isWanted: (path: string) => boolean, onFailure: OnFailure): Survey {
  const listed = filesBelow(folder, onFailure);
  const wanted = listed.filter(isWanted);
  const files: FoundFile[] = [];
  for (const path of wanted) {
    const stats = tryStat(path, onFailure);
    if (stats?.isFile()) files.push({ path, stats });
    // Opening a pipe that nobody writes to would wait for ever.
    else if (stats) onFailure(new SurtkitError('unreadable', 'not a regular file', { file: path }));
  }
  return { files, passedOver: listed.length - wanted.length };
}
