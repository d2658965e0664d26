import { SurtkitError } from '../core/errors.js';
import type { RemoteOptions } from '../core/remote-options.js';
import type { Runtime } from '../core/runtime.js';
import { RecentCache } from '../core/recent-cache.js';
import { baseNameOf } from '../source/input.js';
import { asFolder, displayName, isUrl, lastSegment, resolveUrl } from '../source/location.js';
import { PathIndex } from './path-index.js';

/** How many milliseconds a local folder's listing stays cached. */
const LISTING_LIFETIME = 2000;
const REMOTE_LISTING_LIFETIME = 60_000;

const leadsUp = (name: string): boolean => name.split(/[/\\]/).includes('..');
const isAbsolute = (name: string): boolean => /^(?:[/\\]|[a-z]:)/i.test(name);
const withSlashes = (path: string): string => path.replaceAll('\\', '/');

/**
 * Resolves an archive's name against a root URL, which is that file or a prefix. A name outside it gives `undefined`.
 */
function urlAt(root: string, name: string): string | undefined {
  if (leadsUp(name)) return undefined;
  const rootName = baseNameOf(root);
  if (rootName !== '' && rootName === lastSegment(name)) return root;
  const folder = resolveUrl(asFolder(root), './');
  const location = resolveUrl(folder, name.replace(/^\/+/, ''));
  const isBelow = displayName(location).startsWith(displayName(folder));
  return isBelow && !/\/(?:\.|%2e){2}(?:\/|$)/i.test(displayName(location)) ? location : undefined;
}

/** The folders, files, path indexes and URLs to search for archives. No file name in an index leads outside them. */
export class ArchiveRoots {
  readonly #listings = new RecentCache<Map<string, string[]>>({ maxSize: 100 });
  readonly #pathIndexes = new Map<string, PathIndex>();

  constructor(
    /** Returns the current roots. It is a function, since a collection can gain roots while it is open. */
    private readonly presentRoots: () => readonly string[],
    /** Whether the user named the roots. Only then are their subfolders searched, and links out of them followed. */
    private readonly areNamed: boolean,
    private readonly runtime: Runtime,
    private readonly options: RemoteOptions,
  ) {
    // A root that does not exist is an error at once, rather than a missing archive later.
    for (const root of this.roots) {
      if (!areNamed) continue;
      const isFolder = !isUrl(root) && runtime.inspect?.(root).isFolder;
      if (!isFolder && PathIndex.mayBeAt(root)) this.#pathIndexes.set(root, new PathIndex(root, runtime, options));
    }
  }

  get roots(): readonly string[] {
    return this.presentRoots();
  }

  #realPathOf(path: string): string | undefined {
    try {
      return this.runtime.inspect?.(path).realPath;
    } catch {
      return undefined;
    }
  }

  async #inLocalRoot(root: string, name: string): Promise<string[]> {
    const inspected = this.runtime.inspect?.(root);
    if (!inspected?.isFolder) return lastSegment(root) === lastSegment(name) ? [root] : [];
    const path = this.runtime.resolve(asFolder(root), name);
    const realPath = isUrl(path) ? undefined : this.#realPathOf(path);
    if (realPath === undefined) return this.#anywhereBelow(root, name);
    const isInside = withSlashes(realPath).startsWith(asFolder(withSlashes(inspected.realPath)));
    // Symbolic links out of a folder are followed only if the user named the folder, not if it came with an index.
    const isOwnLink = this.areNamed && !leadsUp(name) && !isAbsolute(name);
    return isInside || isOwnLink ? [path] : this.#anywhereBelow(root, name);
  }

  async #filesByName(root: string): Promise<Map<string, string[]>> {
    const known = this.#listings.get(root);
    if (known) return known;
    const listing = new Map<string, string[]>();
    for (const file of (await this.runtime.list(root, this.options)) ?? []) {
      const name = lastSegment(file);
      if (listing.has(name)) listing.get(name)!.push(file);
      else listing.set(name, [file]);
    }
    this.#listings.set(root, listing, isUrl(root) ? REMOTE_LISTING_LIFETIME : LISTING_LIFETIME);
    return listing;
  }

  /**
   * Finds the files below a folder with the base name of `name`. If some paths end in all of `name`, only those are
   * kept.
   */
  async #anywhereBelow(root: string, name: string): Promise<string[]> {
    if (!this.areNamed || leadsUp(name)) return [];
    const found = (await this.#filesByName(root)).get(lastSegment(name)) ?? [];
    const ending = found.filter((file) => withSlashes(file).endsWith(`/${name}`));
    return ending.length > 0 ? ending : found;
  }

  async #inBucket(prefix: string, name: string): Promise<string[]> {
    try {
      return await this.#anywhereBelow(prefix, name);
    } catch (error) {
      // Many buckets may be read but not listed.
      if (error instanceof SurtkitError && error.status === 403) return [];
      throw error;
    }
  }

  /** Yields the locations to try for an archive's name, in order. An S3 prefix is listed only as a last resort. */
  async *locationsOf(name: string): AsyncGenerator<string> {
    if (name.includes('\0')) return;
    const prefixes: string[] = [];
    const tried = new Set<string>();
    for (const root of this.roots) {
      const listed = await this.#pathIndexes.get(root)?.locationsOf(name);
      if (listed) {
        yield* listed;
        continue;
      }
      if (!isUrl(root)) {
        yield* await this.#inLocalRoot(root, name);
        continue;
      }
      const location = urlAt(root, name);
      if (location === undefined) continue;
      tried.add(location);
      yield location;
      if (root.startsWith('s3:') && location !== root) prefixes.push(asFolder(root));
    }
    for (const prefix of prefixes) {
      const found = await this.#inBucket(prefix, name);
      yield* found.filter((location) => !tried.has(location));
    }
  }
}
