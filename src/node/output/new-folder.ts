import { mkdirSync, readdirSync, realpathSync, renameSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { explainSystemError, SurtkitError } from '../../core/errors.js';
import { forgetTemporary, registerTemporary } from './temporary-file.js';

/** Returns the real path of an output folder. Throws if anything but an empty folder is there already. */
export function checkNewFolder(folder: string): string {
  try {
    const path = resolve(folder);
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return join(realpathSync(dirname(path)), basename(path));
    if (stats.isDirectory() && readdirSync(path).length === 0) return realpathSync(path);
    throw new SurtkitError('unwritable', 'is not an empty folder, and will not be written over', { file: folder });
  } catch (error) {
    throw explainSystemError(error, 'unwritable', folder);
  }
}

/** Lets `fill` write into a temporary folder, and renames that to `target` if `fill` returns true. */
export async function publishNewFolder(target: string, fill: (folder: string) => Promise<boolean>): Promise<void> {
  let temporary: string | undefined;
  try {
    temporary = registerTemporary(dirname(target));
    mkdirSync(temporary);
    // The rename fails if the folder has gained a file meanwhile.
    if (await fill(temporary)) renameSync(temporary, target);
  } catch (error) {
    throw explainSystemError(error, 'unwritable', target);
  } finally {
    if (temporary !== undefined) {
      rmSync(temporary, { recursive: true, force: true });
      forgetTemporary(temporary);
    }
  }
}
