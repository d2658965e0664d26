import type { IndexLine } from '../../cdx/line.js';
import { targetOf, type SearchRange } from '../../lookup/ranges.js';
import { escapeBlanks } from '../../url/percent.js';
import type { DropOptions } from './convert.js';

/** The endings of a path that start at a folder or file name: `a/b` gives `a/b` and `b`. */
const tailsOf = (path: string): string[] => path.split(/[/\\]/).map((_, i, parts) => parts.slice(i).join('/'));

/** Makes a test of whether a capture's `filename` means one of some archives, or an archive inside one of them. */
function archiveTest(archives: readonly string[]): (filename: string) => boolean {
  // Classic CDX escapes the blanks in a file name, so both spellings count.
  const names = new Set(archives.flatMap((name) => [name, escapeBlanks(name)]));
  const tails = new Set([...names].flatMap(tailsOf));
  const isNamed = (name: string): boolean =>
    names.has(name) || (name.includes('/') && isNamed(name.slice(name.indexOf('/') + 1)));
  return (filename) => [filename, filename.split('#')[0]].some((name) => tails.has(name) || isNamed(name));
}

/** Makes a test of whether the options leave a line out. */
export function dropTest({ dropArchives = [], dropPrefixes = [] }: DropOptions): (line: IndexLine) => boolean {
  const isDroppedArchive = archiveTest(dropArchives);
  const ranges: SearchRange[] = dropPrefixes.flatMap(
    (url) => targetOf(url, url.includes('*') ? {} : { match: 'prefix' }).ranges,
  );
  return (line) => {
    const { position } = line;
    if (ranges.some(({ start, end, keep }) => position >= start && position < end && (keep?.(line) ?? true)))
      return true;
    const filename = dropArchives.length > 0 ? line.capture.filename : undefined;
    return filename !== undefined && isDroppedArchive(filename);
  };
}
