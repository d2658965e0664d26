import { basename, dirname, join, resolve, sep } from 'node:path';
import type { IndexLine } from '../../cdx/line.js';
import { holdsCaptures } from '../../jobs/index/renames.js';
import { OPEN_ENDING } from '../../jobs/index/survey.js';
import { lastSegment } from '../../source/location.js';
import type { Inspection } from './inspection.js';

export interface NamedArchives {
  readonly paths: Set<string>;
  /** The archives in `paths` that a search of the folder could miss, because another file has the same name. */
  readonly shadowed: Set<string>;
  /** The names of `.open` archives that have since been renamed without that ending. */
  readonly closedNames: string[];
}

/** Picks the archive that a line means among files of one name: by path, or else by which holds the line's record. */
async function meantBy(name: string, line: IndexLine, index: string, namesakes: string[]): Promise<string[]> {
  if (namesakes.length <= 1) return namesakes;
  const beside = resolve(dirname(index), name);
  if (namesakes.includes(beside) && (await holdsCaptures(beside, [line.capture]))) return [beside];
  const ending = namesakes.filter((path) => path.endsWith(join(sep, name)));
  if (ending.length === 1) return ending;
  for (const path of namesakes) if (await holdsCaptures(path, [line.capture])) return [path];
  return [];
}

/** Finds which of the archives are named by a line of any of the indexes. */
export async function findNamedArchives(
  archives: readonly string[],
  indexes: readonly Inspection[],
): Promise<NamedArchives> {
  const byName = new Map<string, string[]>();
  for (const path of archives) byName.set(basename(path), [...(byName.get(basename(path)) ?? []), path]);
  const named: NamedArchives = { paths: new Set(), shadowed: new Set(), closedNames: [] };
  for (const { path: index, samples } of indexes) {
    for (const [filename, line] of samples) {
      // The lines in a WACZ name its own entries.
      if (line.origin.package !== undefined) break;
      const written = filename.replace(/(?<=\.wacz)#.*/is, '');
      // Classic CDX escapes blanks.
      const name = byName.has(lastSegment(written)) ? written : written.replaceAll('%20', ' ');
      const namesakes = byName.get(lastSegment(name)) ?? [];
      for (const path of await meantBy(name, line, index, namesakes)) {
        named.paths.add(path);
        if (namesakes.length > 1) named.shadowed.add(path);
      }
      if (namesakes.length === 0 && byName.has(lastSegment(name).replace(OPEN_ENDING, '')))
        named.closedNames.push(filename);
    }
  }
  return named;
}
