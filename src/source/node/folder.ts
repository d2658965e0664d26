import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { explainSystemError } from '../../errors.js';

function walk(folder: string, visited: Set<string>, files: string[]): void {
  try {
    // Links can lead in a circle.
    if (visited.size === visited.add(realpathSync(folder)).size) return;
    const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    for (const entry of entries.filter(({ name }) => !name.startsWith('.'))) {
      const path = join(folder, entry.name);
      const target = entry.isSymbolicLink() ? statSync(path, { throwIfNoEntry: false }) : entry;
      if (target?.isDirectory()) walk(path, visited, files);
      else files.push(path);
    }
  } catch (error) {
    throw explainSystemError(error, 'unreadable', folder);
  }
}

/** Every file below a local folder, sorted and without the hidden ones. */
export function filesBelow(folder: string): string[] {
  const files: string[] = [];
  walk(folder, new Set(), files);
  return files;
}
