import { RecentCache } from '../../core/recent-cache.js';
import { escapeBlanks } from '../../url/percent.js';

/** An archive that has been read. */
export interface KnownArchive {
  /** Its place among the archives of the job. */
  readonly number: number;
  /** Its name in messages. */
  readonly file: string;
  /** As much as is known of where it lies, with its path in any package. */
  readonly path: string;
  /** Whether an error kept a part of it from being read. */
  isUnread: boolean;
}

/** An archive that a file name may mean, and how many segments of their paths agree. */
export interface ArchiveMatch {
  readonly archive: KnownArchive;
  readonly fit: number;
}

/** The fit of a name that agrees with a path in every segment that it has. */
const FULL_FIT = 10_000;

/** The segments of a path, from the last to the first. Classic CDX escapes the blanks in them. */
const segmentsOf = (path: string): string[] =>
  escapeBlanks(path)
    .split(/[/\\#]/)
    .filter((segment) => segment !== '' && segment !== '.')
    .reverse();

/** Finds the archive that an index means, though it may have been made in another folder or on another machine. */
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
    return matches.filter(({ fit }) => fit === best);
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
