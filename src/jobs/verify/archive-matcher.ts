import { RecentCache } from '../../core/recent-cache.js';
import { escapeBlanks } from '../../url/percent.js';

/** An archive that has been read. */
export interface KnownArchive {
  /** Its position in the job's list of archives. */
  readonly number: number;
  /** Its name in messages. */
  readonly file: string;
  /** Its location, as far as that is known, followed by its path inside a package if it is in one. */
  readonly path: string;
  /** Whether an error kept a part of it from being read. */
  isUnread: boolean;
}

/** An archive that a file name may refer to. `fit` counts the path segments that agree, from the end. */
export interface ArchiveMatch {
  readonly archive: KnownArchive;
  readonly fit: number;
}

/** The `fit` of a file name whose segments all agree with the end of an archive's path. */
const FULL_FIT = 10_000;

/** The segments of a path, from the last to the first. Classic CDX escapes the blanks in them. */
const segmentsOf = (path: string): string[] =>
  escapeBlanks(path)
    .split(/[/\\#]/)
    .filter((segment) => segment !== '' && segment !== '.')
    .reverse();

/** Finds the archive that a file name in an index refers to, even if the index was made in another folder. */
export class ArchiveMatcher {
  readonly #byBaseName = new Map<string, KnownArchive[]>();
  readonly #matches = new RecentCache<ArchiveMatch[]>({ maxSize: 100_000 });

  constructor(archives: readonly KnownArchive[]) {
    for (const archive of archives) {
      const [baseName] = segmentsOf(archive.path);
      const namesakes = this.#byBaseName.get(baseName) ?? [];
      namesakes.push(archive);
      this.#byBaseName.set(baseName, namesakes);
    }
  }

  #search(filename: string): ArchiveMatch[] {
    const segments = segmentsOf(filename);
    const matches = (this.#byBaseName.get(segments[0]) ?? []).map((archive) => {
      const own = segmentsOf(archive.path);
      const differing = segments.findIndex((segment, i) => segment !== own[i]);
      return { archive, fit: differing === -1 ? FULL_FIT : differing };
    });
    const best = matches.reduce((most, { fit }) => Math.max(most, fit), 0);
    const fitting = matches.filter(({ fit }) => fit === best);
    // An index names the package of an archive that is in one, so a bare name means the archive beside its packaged copy.
    const unpackaged = fitting.filter(({ archive }) => !/\.wacz#/i.test(archive.path));
    return unpackaged.length > 0 ? unpackaged : fitting;
  }

  /** The archives that fit a name best. */
  match(filename: string): ArchiveMatch[] {
    let matches = this.#matches.get(filename);
    if (!matches) {
      matches = this.#search(filename);
      this.#matches.set(filename, matches);
    }
    return matches;
  }
}
