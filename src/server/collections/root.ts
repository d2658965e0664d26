import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Collection, isCollection } from '../../collection/collection.js';
import type { CollectionStatus } from '../../collection/status.js';
import { explainSystemError } from '../../core/errors.js';
import type { InnerHandler } from '../handler.js';

/** These are paths of the server itself. */
const RESERVED_NAMES = ['api', 'health', 'metrics'];
const CHECK_INTERVAL = 1000;

export const isCollectionName = (name: string): boolean =>
  /^[\w-]{1,100}$/.test(name) && !RESERVED_NAMES.includes(name);

/** A folder's device and inode, which change if another folder takes its name. */
function identityOf(folder: string): string | undefined {
  const stats = statSync(folder, { throwIfNoEntry: false });
  return stats && `${stats.dev} ${stats.ino}`;
}

/** Caches one open resource for each folder, and closes it when the folder is gone or replaced. */
class OpenPerFolder<Resource extends { close(): Promise<void> }> {
  readonly #entries = new Map<string, { opening: Promise<Resource>; identity?: string; checkedAt: number }>();

  constructor(private readonly onFailure: (error: unknown) => void) {}

  /** What is open for a folder, if anything is. */
  find(folder: string): Promise<Resource> | undefined {
    const entry = this.#entries.get(folder);
    if (entry?.identity === undefined || Date.now() - entry.checkedAt < CHECK_INTERVAL) return entry?.opening;
    entry.checkedAt = Date.now();
    if (identityOf(folder) === entry.identity && isCollection(folder)) return entry.opening;
    this.#entries.delete(folder);
    entry.opening.then((resource) => resource.close()).catch(this.onFailure);
    return undefined;
  }

  /** Caches a resource that is being opened. If opening fails, it is dropped so that the next request tries again. */
  keep(folder: string, opening: Promise<Resource>): Promise<Resource> {
    this.#entries.set(folder, { opening, checkedAt: Date.now() });
    opening
      .then(() => this.#entries.set(folder, { opening, identity: identityOf(folder), checkedAt: Date.now() }))
      .catch(() => this.#entries.delete(folder));
    return opening;
  }

  async close(): Promise<void> {
    const outcomes = await Promise.allSettled([...this.#entries.values()].map(({ opening }) => opening));
    this.#entries.clear();
    await Promise.all(outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value.close()] : [])));
  }
}

/** How the collections of a root are opened, and where their problems are reported. */
export interface RootHooks {
  readonly openHandler: (folder: string, name: string) => Promise<InnerHandler>;
  readonly onWarning: ((message: string) => void) | undefined;
  readonly onFailure: (error: unknown) => void;
}

/** A folder whose subfolders are collections. They come and go while it is served. */
export class CollectionRoot {
  readonly #handlers: OpenPerFolder<InnerHandler>;
  readonly #writers: OpenPerFolder<Collection>;

  constructor(
    private readonly folder: string,
    private readonly hooks: RootHooks,
  ) {
    this.#handlers = new OpenPerFolder(hooks.onFailure);
    this.#writers = new OpenPerFolder(hooks.onFailure);
  }

  has(name: string): boolean {
    return isCollectionName(name) && isCollection(join(this.folder, name));
  }

  names(): string[] {
    try {
      return readdirSync(this.folder)
        .filter((name) => this.has(name))
        .sort();
    } catch (error) {
      throw explainSystemError(error, 'unreadable', this.folder);
    }
  }

  /** The handler of a collection, or `undefined` if there is none of that name. */
  handler(name: string): Promise<InnerHandler> | undefined {
    const folder = `${this.folder}/${name}`;
    const open = this.#handlers.find(folder);
    if (open || !this.has(name)) return open;
    return this.#handlers.keep(folder, this.hooks.openHandler(join(folder), name));
  }

  /** Opens a collection for writing, and makes it if it is not there. */
  writer(name: string): Promise<Collection> {
    const folder = `${this.folder}/${name}`;
    const options = { create: true, onWarning: this.hooks.onWarning };
    return this.#writers.find(folder) ?? this.#writers.keep(folder, Collection.open(join(folder), options));
  }

  /** A collection's current status. Reading it changes nothing in its folder. */
  async status(name: string): Promise<CollectionStatus> {
    const collection = await Collection.open(join(this.folder, name));
    try {
      return await collection.status();
    } finally {
      await collection.close();
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#handlers.close(), this.#writers.close()]);
  }
}
