import { createHash } from 'node:crypto';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { SurtkitError } from '../../core/errors.js';
import type { ReportOptions } from '../../core/reporting.js';
import { commonFolder } from '../../jobs/index/inputs.js';
import { isArchiveName, surveyFolder, type FoundFile } from '../../jobs/index/survey.js';
import { MANIFEST } from '../../lookup/collection/location.js';
import { pickIndexFiles } from '../../lookup/index-files.js';
import type { OpenOptions } from '../../lookup/index.js';
import { tryStat, type OnFailure } from '../../node/folder.js';
import { statFile } from '../../node/locations.js';
import { isUrl } from '../../source/location.js';
import { AutoIndex } from './auto-index.js';
import { Inspection } from './inspection.js';
import type { Listing, ListingFeed, Problem } from './listing.js';
import { findNamedArchives, type NamedArchives } from './named-archives.js';

const CHECK_INTERVAL = 1000;
/** Up to this many bytes of new indexes are checked before they are served. The rest are checked in the background. */
const CHECKED_FIRST = 8 << 20;

const isIndexName = (path: string): boolean => pickIndexFiles([path]).length > 0;
const isPackage = (path: string): boolean => /\.wacz$/i.test(path);
const isManifest = (path: string): boolean => basename(path) === MANIFEST;
const isCollectionAt = (path: string): boolean => isManifest(path) || tryStat(join(path, MANIFEST))?.isFile() === true;
const mayBeShard = (path: string): boolean => /\.gz$/i.test(path);
const digestOf = (texts: readonly string[]): string => createHash('sha256').update(texts.join('\n')).digest('hex');

const stampOf = (inspections: readonly Inspection[]): string =>
  digestOf(inspections.flatMap(({ versions }) => [...versions].flat()));

/** The indexes among a folder's files, without a ZipNum's shards or a WACZ that another index covers. */
function usableIndexes(paths: readonly string[], unnamed: readonly FoundFile[], all: readonly Inspection[]): string[] {
  const unnamedPaths = new Set(unnamed.map(({ path }) => path));
  const shards = new Set(all.flatMap(({ path, versions }) => [...versions.keys()].filter((used) => used !== path)));
  return paths.filter((path) => (isPackage(path) ? unnamedPaths.has(path) : !(mayBeShard(path) && shards.has(path))));
}

/** Leaves out any collection inside a folder. Read as plain indexes, its segments would show removed captures. */
function withoutCollections(files: readonly FoundFile[], onFailure: OnFailure): FoundFile[] {
  const folders = files.filter(({ path }) => isManifest(path)).map(({ path }) => dirname(path));
  for (const file of folders) {
    onFailure(new SurtkitError('unsupported', 'a collection is served only where it is named by itself', { file }));
  }
  return files.filter(({ path }) => !folders.some((folder) => path.startsWith(join(folder, sep))));
}

/** What is wrong with the indexes that the user named, and with those that were found in folders. */
function problemsOf(given: readonly Inspection[], found: readonly Inspection[]): Problem[] {
  const problems: Problem[] = [];
  for (const { path, refusal } of found)
    if (refusal && !isPackage(path)) problems.push({ file: path, reason: refusal.reason });
  for (const { path, fault } of [...given, ...found]) if (fault) problems.push({ file: path, reason: fault.reason });
  return problems;
}

/** Watches the served files, and decides for each whether it is served as it is, indexed first, or left out. */
export class Catalog implements ListingFeed {
  listing!: Listing;
  onChange: (() => void) | undefined;
  readonly #folders: string[] = [];
  readonly #givenArchives: string[] = [];
  readonly #givenIndexes: string[] = [];
  /** The local `#givenIndexes`, to be inspected. A collection is included only if archives are served too. */
  readonly #givenPaths: string[];
  readonly #auto: AutoIndex;
  #inspections = new Map<string, Inspection>();
  #background = Promise.resolve();
  /** The archives that the indexes named when last read in full. `known` holds all archives that were present then. */
  #decision: NamedArchives & { stamp: string; known: Set<string> } = {
    paths: new Set(),
    shadowed: new Set(),
    closedNames: [],
    stamp: '',
    known: new Set(),
  };
  #told = new Set<string>();
  #timer: NodeJS.Timeout | undefined;
  #round: Promise<void> | undefined;
  #isClosed = false;

  private constructor(
    locations: readonly string[],
    private readonly options: OpenOptions & ReportOptions,
  ) {
    for (const location of locations) {
      if (isUrl(location) || isCollectionAt(location)) this.#givenIndexes.push(location);
      else if (statFile(location).isDirectory()) this.#folders.push(resolve(location));
      else if (isArchiveName(location) && !isPackage(location)) this.#givenArchives.push(resolve(location));
      else this.#givenIndexes.push(location);
    }
    const members = [...this.#folders.map((folder) => join(folder, 'file')), ...this.#givenArchives];
    this.#givenPaths = this.#givenIndexes.filter(
      (path) => !isUrl(path) && (members.length > 0 || !isCollectionAt(path)),
    );
    const root = members.length > 0 ? commonFolder(members) : '';
    this.#auto = new AutoIndex(
      [...this.#folders, ...this.#givenArchives, ...this.#givenPaths.map((path) => resolve(path))],
      root,
      options,
    );
  }

  /** Resolves once serving can start. The check of large indexes, and what depends on it, continues afterwards. */
  static async open(locations: readonly string[], options: OpenOptions & ReportOptions): Promise<Catalog> {
    if (locations.length === 0) throw new SurtkitError('bad-option', 'no index was given');
    const catalog = new Catalog(locations, options);
    await catalog.#update(true);
    if (catalog.#givenArchives.length === locations.length && catalog.listing.found.locations.length === 0) {
      await catalog.close();
      throw new SurtkitError('not-found', 'none of the files is an archive or a saved page', { file: locations[0] });
    }
    catalog.#schedule(CHECK_INTERVAL);
    return catalog;
  }

  /**
   * Schedules the next check for changes. The pause grows with the last check, so checks take about a tenth of the
   * time.
   */
  #schedule(pause: number): void {
    const run = async (): Promise<void> => {
      const start = Date.now();
      await this.#update(false).catch((error: Error) => this.#publishFailure(error));
      if (!this.#isClosed) this.#schedule(Math.min(10 * CHECK_INTERVAL, 10 * (Date.now() - start)));
    };
    this.#timer = setTimeout(
      () => {
        this.#round = run();
      },
      Math.max(CHECK_INTERVAL, pause),
    ).unref();
  }

  #survey(onFailure: OnFailure): FoundFile[] {
    const isWanted = (path: string): boolean => isArchiveName(path) || isIndexName(path) || isManifest(path);
    const files = this.#folders.flatMap((folder) =>
      withoutCollections(surveyFolder(folder, isWanted, onFailure).files, onFailure),
    );
    for (const path of this.#givenArchives) {
      const stats = tryStat(path, onFailure);
      if (stats) files.push({ path, stats });
    }
    return [...new Map(files.map((file) => [file.path, file])).values()];
  }

  /** Keeps the inspections of the files that are unchanged, and starts one for each other file. */
  async #inspect(paths: readonly string[]): Promise<void> {
    const inspections = new Map<string, Inspection>();
    const servesArchives = this.#folders.length + this.#givenArchives.length > 0;
    let budget = CHECKED_FIRST;
    for (const path of new Set(paths)) {
      const known = this.#inspections.get(path);
      const inspection = known && !known.isOutdated ? known : new Inspection(path, servesArchives);
      inspections.set(path, inspection);
      if (inspection === known) continue;
      await inspection.begin(this.options);
      if (inspection.size > budget) {
        this.#background = this.#background.then(() => inspection.finish(this.options));
        continue;
      }
      budget -= inspection.size;
      await inspection.finish(this.options);
    }
    for (const [path, old] of this.#inspections) if (inspections.get(path) !== old) old.stop();
    this.#inspections = inspections;
  }

  /** Finds which archives the indexes name. Until every index is read, the last result stands and new archives wait. */
  async #decide(archives: readonly FoundFile[], indexes: readonly Inspection[]): Promise<void> {
    const naming = indexes.filter(({ path, refusal }) => !isPackage(path) && !refusal);
    const paths = archives.map(({ path }) => path);
    const stamp = digestOf([stampOf(naming), ...paths]);
    if (stamp === this.#decision.stamp || naming.some(({ isDone }) => !isDone)) return;
    this.#decision = { ...(await findNamedArchives(paths, naming)), stamp, known: new Set(paths) };
  }

  /** The archives that no index line names. A file that has several paths through links counts once. */
  #unnamed(archives: readonly FoundFile[]): FoundFile[] {
    const identityOf = ({ path, stats }: FoundFile): string => (stats.ino ? `${stats.dev} ${stats.ino}` : path);
    const seen = new Set(archives.filter(({ path }) => this.#decision.paths.has(path)).map(identityOf));
    const unnamed: FoundFile[] = [];
    for (const archive of archives) {
      if (!seen.has(identityOf(archive))) unnamed.push(archive);
      seen.add(identityOf(archive));
    }
    return unnamed;
  }

  async #update(isFirst: boolean): Promise<void> {
    const problems: Problem[] = [];
    const files = this.#survey(({ file = '', reason }) =>
      problems.push({ file, reason, isStale: this.#folders.includes(file) }),
    );
    const indexPaths = files.map(({ path }) => path).filter(isIndexName);
    await this.#inspect([...this.#givenPaths, ...indexPaths]);
    const inspectionOf = (path: string): Inspection => this.#inspections.get(path)!;
    const all = [...this.#inspections.values()];
    const archives = files.filter(({ path }) => isArchiveName(path));
    await this.#decide(archives, all);

    const unnamed = this.#unnamed(archives);
    const found = usableIndexes(indexPaths, unnamed, all).map(inspectionOf);
    // A WACZ whose own index is of no use is indexed like any other archive.
    const bare = unnamed.filter(
      ({ path }) => this.#decision.known.has(path) && (!isPackage(path) || inspectionOf(path).refusal),
    );
    const indexing = this.#auto.follow(bare, isFirst ? this.options.onProgress : undefined);
    if (isFirst) await indexing;
    const auto = this.#auto.stateOf(bare);

    const given = this.#givenPaths.map(inspectionOf);
    const unsorted = given.find(({ refusal }) => refusal?.code === 'unsorted');
    const sound = found.filter(({ refusal }) => !refusal);
    const holdsArchives = (folder: string): boolean => archives.some(({ path }) => path.startsWith(join(folder, sep)));
    const singleRoots = [...this.#givenArchives, ...this.#decision.shadowed];
    this.#publish({
      named: { locations: this.#givenIndexes, stamp: stampOf(given) },
      disorder: unsorted && { file: unsorted.path, reason: unsorted.refusal!.reason, offset: unsorted.refusal!.offset },
      found: {
        locations: [...sound.map(({ path }) => path), ...auto.indexes],
        stamp: stampOf(sound) + auto.indexes.join(),
      },
      closedNames: this.#decision.closedNames,
      folders: this.#folders,
      archiveRoots: [...this.#folders.filter(holdsArchives), ...singleRoots.filter((path) => tryStat(path))],
      problems: [...problems, ...problemsOf(given, found), ...auto.problems],
      pending: [
        ...all.filter(({ isDone }) => !isDone).map(({ path }) => path),
        ...auto.pending,
        ...this.#undecided(archives),
      ],
    });
  }

  #undecided(archives: readonly FoundFile[]): string[] {
    return archives.map(({ path }) => path).filter((path) => !this.#decision.known.has(path));
  }

  /** Reports a failed check for changes as a problem. The last listing is still served. */
  #publishFailure({ message }: Error): void {
    const others = this.listing.problems.filter(({ file }) => file !== '');
    const problem = { file: '', reason: `changes cannot be followed: ${message}`, isStale: true };
    this.#publish({ ...this.listing, problems: [...others, problem] });
  }

  #publish(listing: Listing): void {
    const messages = new Set(listing.problems.map(({ file, reason }) => (file ? `${file}: ${reason}` : reason)));
    for (const message of messages) if (!this.#told.has(message)) this.options.onWarning?.(message);
    this.#told = messages;
    if (JSON.stringify(listing) === JSON.stringify(this.listing)) return;
    this.listing = listing;
    this.onChange?.();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    await this.#round;
    for (const inspection of this.#inspections.values()) inspection.stop();
    await Promise.all([this.#background, this.#auto.stop()]);
  }
}
