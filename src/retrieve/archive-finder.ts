import { existsSync, realpathSync } from 'node:fs';
import { basename, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { LRUCache } from 'lru-cache';
import { openArchive, type ArchivePlace } from '../jobs/index/archive-location.js';
import type { Capture } from '../cdx/capture.js';
import { SurtkitError } from '../core/errors.js';
import { packageOfCapture } from '../lookup/results.js';
import type { RemoteOptions } from '../source/http.js';
import { asFolder, displayName, isUrl, lastSegment, pathOfUrl, resolveUrl } from '../source/location.js';
import { listFolder, openSource, statFile, toLocation } from '../node/locations.js';
import type { ByteSource } from '../core/byte-source.js';
import { listZip, type ZipEntry } from '../source/zip.js';

/** A folder is listed again for a name that it lacked no more often than this. */
const LISTING_LIFETIME = 2000;
const REMOTE_LISTING_LIFETIME = 60_000;

const isMissing = (error: unknown): boolean => error instanceof SurtkitError && error.code === 'not-found';

function isInside(folder: string, path: string): boolean {
  const below = relative(folder, path);
  return below.split(sep)[0] !== '..' && !isAbsolute(below);
}

const leadsUp = (name: string): boolean => name.split(/[/\\]/).includes('..');

/** The URL of a name at a root, which is that file itself or a prefix. It is `undefined` if it lies outside the root. */
function locationAt(root: string, name: string): string | undefined {
  if (leadsUp(name)) return undefined;
  const rootName = lastSegment(pathOfUrl(root));
  if (rootName !== '' && rootName === lastSegment(name)) return root;
  const folder = resolveUrl(asFolder(root), './');
  const location = resolveUrl(folder, name.replace(/^\/+/, ''));
  const isBelow = displayName(location).startsWith(displayName(folder));
  return isBelow && !/\/(?:\.|%2e){2}(?:\/|$)/i.test(displayName(location)) ? location : undefined;
}

/** Finds the archives that index lines name. A name never leads outside the given folders, files and URLs. */
export class Archives {
  readonly #roots: string[];
  readonly #places = new LRUCache<string, ArchivePlace>({ max: 10_000, ttl: LISTING_LIFETIME });
  readonly #listings = new LRUCache<string, Map<string, string[]>>({ max: 100, ttl: LISTING_LIFETIME });

  constructor(
    roots: readonly (string | URL)[],
    readonly options: RemoteOptions,
    /** Whether folders are searched below their top. Only those that the user named are. */
    private readonly searchesBelow: boolean,
  ) {
    this.#roots = roots.map(toLocation);
    for (const root of this.#roots) if (searchesBelow && !isUrl(root)) statFile(root);
  }

  async #inFolder(root: string, name: string): Promise<string[]> {
    if (!statFile(root).isDirectory()) return basename(root) === basename(name) ? [root] : [];
    const path = resolve(root, name);
    if (isInside(root, path) && existsSync(path)) {
      // A link that the user put in a named folder is theirs. One that came with an index is not.
      return this.searchesBelow || isInside(realpathSync(root), realpathSync(path)) ? [path] : [];
    }
    return this.#below(root, name);
  }

  /** The files anywhere below a folder that have the base name of `name`, or those of them that end in all of it. */
  async #below(root: string, name: string): Promise<string[]> {
    if (!this.searchesBelow || leadsUp(name)) return [];
    let listing = this.#listings.get(root);
    if (!listing) {
      listing = new Map<string, string[]>();
      for (const file of (await listFolder(root, this.options)) ?? []) {
        listing.set(basename(file), [...(listing.get(basename(file)) ?? []), file]);
      }
      this.#listings.set(root, listing, { ttl: isUrl(root) ? REMOTE_LISTING_LIFETIME : LISTING_LIFETIME });
    }
    const found = listing.get(basename(name)) ?? [];
    const ending = found.filter((file) => file.endsWith(isUrl(root) ? `/${name}` : join(sep, name)));
    return ending.length > 0 ? ending : found;
  }

  /** Where a name may lead, in order. A bucket is listed only once the name was not found at its top. */
  async *#locationsOf(name: string): AsyncGenerator<string> {
    if (name.includes('\0')) return;
    const prefixes: string[] = [];
    const tried = new Set<string>();
    for (const root of this.#roots) {
      if (!isUrl(root)) {
        yield* await this.#inFolder(root, name);
        continue;
      }
      const location = locationAt(root, name);
      if (location === undefined) continue;
      tried.add(location);
      yield location;
      if (root.startsWith('s3:') && location !== root) prefixes.push(asFolder(root));
    }
    for (const prefix of prefixes) {
      const found = await this.#below(prefix, name).catch((error: unknown) => {
        // Many buckets may be read but not listed.
        if (error instanceof SurtkitError && error.status === 403) return [];
        throw error;
      });
      yield* found.filter((location) => !tried.has(location));
    }
  }

  async #entryIn(location: string, path: string): Promise<ZipEntry> {
    const zip: ByteSource = await openSource(location, this.options);
    try {
      await zip.read(0, 1);
      const [entry] = await listZip(zip, (other) => other === path);
      if (entry) return entry;
      throw new SurtkitError('not-found', `the package holds no "${path}"`, { file: zip.name });
    } finally {
      await zip.close?.();
    }
  }

  async *#placesOf(filename: string, packageLocation: string | undefined): AsyncGenerator<() => Promise<ArchivePlace>> {
    const inPackage = (location: string, path: string) => async () => ({
      location,
      entry: await this.#entryIn(location, path),
    });
    if (packageLocation !== undefined) {
      yield inPackage(packageLocation, `archive/${filename}`);
      return;
    }
    const mark = filename.search(/#(?:archive\/|[^#]*$)/);
    if (mark !== -1)
      for await (const location of this.#locationsOf(filename.slice(0, mark)))
        yield inPackage(location, filename.slice(mark + 1));
    for await (const location of this.#locationsOf(filename)) yield async () => ({ location });
    // Classic CDX escapes blanks.
    if (filename.includes('%20')) yield* this.#placesOf(filename.replaceAll('%20', ' '), undefined);
  }

  /** Runs `read` on each archive that a capture may mean, until it succeeds. It is left to close the source then. */
  async withArchive<Result>(
    capture: Capture,
    read: (source: ByteSource, place: ArchivePlace) => Promise<Result>,
  ): Promise<Result> {
    const { filename } = capture;
    if (filename === undefined || capture.offset === undefined) {
      throw new SurtkitError('not-found', `the index gives no file name and offset for ${capture.url}`);
    }
    const attempt = async (place: ArchivePlace): Promise<Result> => {
      const source = await openArchive(place, this.options);
      return read(source, place).catch(async (error: unknown) => {
        await source.close?.();
        throw error;
      });
    };
    const packageLocation = packageOfCapture.get(capture);
    const key = `${packageLocation}\n${filename}`;
    const known = this.#places.get(key);
    const result = known && (await attempt(known).catch(() => undefined));
    if (result !== undefined) return result;

    let failure: unknown;
    for await (const findPlace of this.#placesOf(filename, packageLocation)) {
      try {
        const place = await findPlace();
        const found = await attempt(place);
        this.#places.set(key, place);
        return found;
      } catch (error) {
        if (!(error instanceof SurtkitError)) throw error;
        if (failure === undefined || isMissing(failure)) failure = error;
      }
    }
    const where = this.#roots.map(displayName).join(', ') || 'any known place';
    throw (
      (failure as Error | undefined) ??
      new SurtkitError('not-found', `not in ${where}; say where it is with --archives`, { file: displayName(filename) })
    );
  }
}
