import { readdirSync, realpathSync, statSync, type Dirent, type Stats } from 'node:fs';
import { join } from 'node:path';
import { explainSystemError, SurtkitError } from '../core/errors.js';

/** Called for a file or subfolder that cannot be used, so that work can go on with the others. It may throw to stop. */
export type OnFailure = (error: SurtkitError) => void;

export const throwFailure: OnFailure = (error) => {
  throw error;
};

function explain(error: unknown, path: string): SurtkitError {
  const explained = explainSystemError(error, 'unreadable', path);
  if (!(explained instanceof SurtkitError)) throw explained;
  // Node puts this character in the place of the bytes that it cannot decode, and then does not find the file.
  if (explained.code === 'not-found' && path.includes('\ufffd'))
    return new SurtkitError('unreadable', 'its name is not valid UTF-8; rename it', { file: path });
  return explained;
}

/** A path's stats, following links. On failure it calls `onFailure` and returns `undefined`. */
export function tryStat(path: string, onFailure?: OnFailure): Stats | undefined {
  try {
    return statSync(path);
  } catch (error) {
    onFailure?.(explain(error, path));
    return undefined;
  }
}

function entriesOf(folder: string, visited: Set<string>, onFailure: OnFailure): Dirent[] {
  try {
    // Symbolic links can form a cycle.
    const target = realpathSync(folder);
    if (visited.has(target)) return [];
    visited.add(target);
    const entries = readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !name.startsWith('.'));
    return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch (error) {
    onFailure(explain(error, folder));
    return [];
  }
}

/** Every file below a local folder, sorted and without the hidden ones. A link that leads nowhere counts as a file. */
export function filesBelow(root: string, onFailure = throwFailure): string[] {
  const files: string[] = [];
  const visited = new Set<string>();
  function walk(folder: string): void {
    for (const entry of entriesOf(folder, visited, onFailure)) {
      const path = join(folder, entry.name);
      const target = entry.isSymbolicLink() ? tryStat(path) : entry;
      if (target?.isDirectory()) walk(path);
      else files.push(path);
    }
  }
  walk(root);
  return files;
}
