import { ArchiveFile } from '../archive/archive-file.js';
import { archiveNameOf, type Capture } from '../cdx/capture.js';
import { blobSource, borrowSource, bytesSource, type ByteSource } from '../core/byte-source.js';
import { SurtkitError } from '../core/errors.js';
import type { RemoteOptions } from '../core/remote-options.js';
import type { Runtime } from '../core/runtime.js';
import { RecentCache } from '../core/recent-cache.js';
import type { Index } from '../lookup/index.js';
import type { IndexServer } from '../lookup/servers/types.js';
import { baseNameOf } from '../source/input.js';
import { displayName, lastSegment } from '../source/location.js';
import { openEntry } from '../source/zip-entry.js';
import { dataOffsetOf, findZipEntry, type ZipEntry } from '../source/zip.js';
import { ArchiveRoots } from './archive-roots.js';

/** A folder, a file or a URL prefix that holds archives, a path index that lists them, or an archive itself. */
export type ArchiveRoot = string | URL | Blob | ByteSource;

/** Options that say where to find the records of captures. */
export interface RetrieveOptions extends RemoteOptions {
  /**
   * Where the archives are. No file name in an index can lead outside these. Default: the folders that hold `index`.
   */
  readonly archives?: ArchiveRoot | readonly ArchiveRoot[];
  /** The index that the capture came from. It is used to find a revisit's original, and the archives in a WACZ. */
  readonly index?: Index;
}

/** An archive that has been opened for one capture. */
export interface OpenedArchive {
  readonly file: ArchiveFile;
  readonly close: () => Promise<void>;
  /** Set only for an archive inside a WACZ. */
  readonly packaged?: { readonly zip: ByteSource; readonly entry: ZipEntry };
}

/** Reads from an archive. `placed` is the capture, with the offset and length that its record has in that archive. */
export type ArchiveUse<Result> = (archive: OpenedArchive, placed: Capture) => Promise<Result>;

/** Where in a package the bytes of an archive start. */
export interface PackageEntry {
  readonly packageName: string;
  readonly offset: number;
}

/** One place where an archive may be: a file that can be opened, and for a package the path within it. */
interface Candidate {
  readonly open: () => Promise<ByteSource>;
  readonly path?: string;
  /** The archive's ZIP entry, cached once the package's directory has been read. */
  entry?: ZipEntry;
}

/** How many milliseconds the location found for an archive's name stays cached. */
const CANDIDATE_LIFETIME = 2000;

/** The errors which mean that no archive at hand has a capture's record. Another may have the same name. */
const NOT_AT_HAND = new Set(['not-found', 'changed', 'damaged']);

const isLocation = (root: ArchiveRoot): root is string | URL => typeof root === 'string' || root instanceof URL;
const isPackageName = (name: string): boolean => /\.wacz$/i.test(baseNameOf(name));

/** Yields each way to split a name into `package#path`, since file names can contain a `#` too. */
function* splitsOf(filename: string): Generator<{ packageName: string; path: string }> {
  for (let at = filename.indexOf('#'); at !== -1; at = filename.indexOf('#', at + 1)) {
    yield { packageName: filename.slice(0, at), path: filename.slice(at + 1) };
  }
}

/** Matches what classic CDX writes for a blank or a control character. */
const ESCAPED_BLANK = /(%(?:[01][0-9A-F]|20|7F))/;
/** A name with more escapes than this is tried only with all of them decoded, and with none. */
const MAX_MIXED_BLANKS = 6;

/**
 * Lists the file names that a CDX `filename` may stand for, since each `%20` or similar may be an escape or literal.
 */
function spellingsOf(filename: string): string[] {
  const parts = filename.split(ESCAPED_BLANK);
  const choices = parts.map((part, i) => (i % 2 === 0 ? [part] : [part, decodeURIComponent(part)]));
  if (parts.length > 2 * MAX_MIXED_BLANKS + 1) return [filename, choices.map((choice) => choice.at(-1)).join('')];
  return choices.reduce((starts, choice) => starts.flatMap((start) => choice.map((part) => start + part)));
}

/** Finds the archives that index lines name. */
export class ArchiveFinder {
  readonly #roots: ArchiveRoots;
  readonly #givenSources: ByteSource[];
  readonly #lastFound = new RecentCache<Candidate>({ maxSize: 10_000, lifetime: CANDIDATE_LIFETIME });

  constructor(
    private readonly options: RetrieveOptions,
    private readonly runtime: Runtime,
  ) {
    const named = [options.archives ?? []].flat();
    const locations = named.filter(isLocation).map((root) => runtime.toLocation(root));
    const roots = (): readonly string[] => (named.length > 0 ? locations : (options.index?.homes ?? []));
    this.#roots = new ArchiveRoots(roots, named.length > 0, runtime, options);
    this.#givenSources = named.flatMap((root) => {
      if (isLocation(root)) return [];
      return [root instanceof Blob ? blobSource(root) : root];
    });
  }

  #located(location: string, path?: string): Candidate {
    return { path, open: () => this.runtime.open(location, this.options) };
  }

  #given(source: ByteSource, path?: string): Candidate {
    return { path, open: async () => borrowSource(source) };
  }

  async *#filesNamed(name: string, path?: string): AsyncGenerator<Candidate> {
    const sources =
      path === undefined ? this.#givenSources : [...(this.options.index?.packages ?? []), ...this.#givenSources];
    for (const source of sources) {
      const own = baseNameOf(source.name);
      if (own === lastSegment(name) || own === 'blob') yield this.#given(source, path);
    }
    for await (const location of this.#roots.locationsOf(name)) yield this.#located(location, path);
  }

  async *#candidatesOf(filename: string, isPackaged: boolean): AsyncGenerator<Candidate> {
    for (const spelling of spellingsOf(filename)) yield* this.#candidatesNamed(spelling, isPackaged);
  }

  async *#candidatesNamed(filename: string, isPackaged: boolean): AsyncGenerator<Candidate> {
    for (const { packageName, path } of splitsOf(filename)) yield* this.#filesNamed(packageName, path);
    if (isPackaged) return;
    yield* this.#filesNamed(filename);
    // A line copied from a WACZ's index does not name the WACZ, so each WACZ among the roots is tried too.
    const path = `archive/${filename}`;
    for (const root of this.#roots.roots.filter(isPackageName)) yield this.#located(root, path);
    for (const source of this.#givenSources.filter(({ name }) => isPackageName(name))) yield this.#given(source, path);
  }

  async #entryOf(candidate: Candidate, zip: ByteSource): Promise<ZipEntry> {
    // A remote package learns its size with its first read.
    if (zip.size === Infinity) await zip.read(0, 1);
    candidate.entry = await findZipEntry(zip, candidate.path!);
    if (candidate.entry) return candidate.entry;
    throw new SurtkitError('not-found', `the package holds no "${candidate.path}"`, { file: zip.name });
  }

  async #attempt<Result>(
    candidate: Candidate,
    filename: string,
    read: (archive: OpenedArchive) => Promise<Result>,
  ): Promise<Result> {
    const opened = await candidate.open();
    const close = async (): Promise<void> => opened.close?.();
    try {
      const entry =
        candidate.path === undefined ? undefined : (candidate.entry ?? (await this.#entryOf(candidate, opened)));
      const source = entry ? await openEntry(opened, entry, this.runtime) : opened;
      const file = new ArchiveFile(source, filename, this.runtime, this.options.signal);
      return await read({ file, close, packaged: entry && { zip: opened, entry } });
    } catch (error) {
      await close();
      throw error;
    }
  }

  /** Where the archive of a capture lies in its package, if it is stored there without compression. */
  packageEntryOf(capture: Capture): Promise<PackageEntry | undefined> {
    return this.withArchive(capture, async ({ file, close, packaged }) => {
      let found: PackageEntry | undefined;
      const ending = `#${packaged?.entry.path}`;
      if (packaged && !packaged.entry.isDeflated && file.filename.endsWith(ending)) {
        const offset = await dataOffsetOf(packaged.zip, packaged.entry);
        found = { packageName: file.filename.slice(0, -ending.length), offset };
      }
      await close();
      return found;
    });
  }

  /** Finds the server that lists a capture. No other is asked for its content. */
  async #serverOf(capture: Capture): Promise<IndexServer | undefined> {
    const { index } = this.options;
    for (const server of index?.servers ?? []) {
      const isOnlySource = server === (index!.table.unguarded ?? index!.table);
      if (isOnlySource || (await server.lists(capture))) return server;
    }
    return undefined;
  }

  /** Like `withArchive`. If no archive at hand has a server's capture, its memento is rebuilt as an archive of one record. */
  async withRecord<Result>(capture: Capture, use: ArchiveUse<Result>): Promise<Result> {
    try {
      return await this.withArchive(capture, use);
    } catch (error) {
      const isMissing = error instanceof SurtkitError && NOT_AT_HAND.has(error.code);
      const server = isMissing ? await this.#serverOf(capture) : undefined;
      if (!server) throw error;
      const record = await server.recordOf(capture).catch((failure: unknown) => {
        // If the server has no mementos, what was wrong with the named archives is the more useful message.
        const wasNamed =
          failure instanceof SurtkitError && failure.option === 'archives' && this.#roots.roots.length > 0;
        throw wasNamed ? error : failure;
      });
      const file = new ArchiveFile(bytesSource(record, server.name), server.name, this.runtime, this.options.signal);
      return use({ file, close: () => Promise.resolve() }, { ...capture, offset: 0, length: undefined });
    }
  }

  /**
   * Runs `use` on each archive that may hold a capture, until it succeeds. On success, `use` or its caller must close
   * it.
   */
  async withArchive<Result>(capture: Capture, use: ArchiveUse<Result>): Promise<Result> {
    const read = (archive: OpenedArchive): Promise<Result> => use(archive, capture);
    const filename = archiveNameOf(capture);
    if (filename === undefined || capture.offset === undefined) {
      throw new SurtkitError('not-found', `the index gives no file name and offset for ${capture.url}`);
    }
    const known = this.#lastFound.get(filename);
    try {
      if (known) return await this.#attempt(known, filename, read);
    } catch {
      // The archive may have moved or been replaced, so it is looked for anew.
    }
    let failure: SurtkitError | undefined;
    for await (const candidate of this.#candidatesOf(filename, capture.package !== undefined)) {
      try {
        const result = await this.#attempt(candidate, filename, read);
        this.#lastFound.set(filename, candidate);
        return result;
      } catch (error) {
        if (!(error instanceof SurtkitError)) throw error;
        if (failure === undefined || failure.code === 'not-found') failure = error;
      }
    }
    const where = this.#roots.roots.map(displayName).join(', ') || 'any known place';
    throw (
      failure ?? new SurtkitError('not-found', `not in ${where}`, { file: displayName(filename), option: 'archives' })
    );
  }
}
