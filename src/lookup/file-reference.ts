import { bytesSource, type ByteSource } from '../core/byte-source.js';
import { SurtkitError } from '../core/errors.js';
import type { RemoteOptions } from '../core/remote-options.js';
import type { Runtime } from '../core/runtime.js';
import { entryName } from '../source/entry-name.js';
import { asFolder, displayName, isUrl, lastSegment, originOf, pathOfUrl } from '../source/location.js';
import { inflateWhole } from '../source/zip-whole.js';
import { storedEntry, type ZipEntry } from '../source/zip.js';

/** Options for reading an index's files. */
export interface ReachOptions extends RemoteOptions {
  /** The folder or URL that holds a ZipNum's shards, where they are not beside its summary or named in its `.loc`. */
  readonly shardsAt?: string;
}

interface Closable {
  close(): Promise<void>;
}

/** Opens sources for one index, and closes them all together. */
export class Opener {
  readonly #opened: ByteSource[] = [];
  readonly #adopted: Closable[] = [];
  readonly #namedOrigins = new Set<string>();

  constructor(
    readonly runtime: Runtime,
    readonly options: ReachOptions,
  ) {
    if (options.shardsAt !== undefined) this.trust(options.shardsAt);
  }

  /** The origin of a remote location, which in a browser may be relative to the page. */
  #originOf(location: string): string | undefined {
    const file = this.runtime.resolve(location, 'file');
    return isUrl(file) ? originOf(file) : undefined;
  }

  /** Marks the origin of a location that the user named as trusted. Only trusted origins get the user's headers. */
  trust(location: string): void {
    const origin = this.#originOf(location);
    if (origin !== undefined) this.#namedOrigins.add(origin);
  }

  async open(location: string): Promise<ByteSource> {
    const origin = this.#originOf(location);
    const isNamed = origin === undefined || this.#namedOrigins.has(origin);
    const source = await this.runtime.open(location, isNamed ? this.options : { ...this.options, headers: undefined });
    this.#opened.push(source);
    return source;
  }

  /** Registers other resources to be closed along with the files. */
  adopt(parts: readonly Closable[]): void {
    this.#adopted.push(...parts);
  }

  get names(): string[] {
    return this.#opened.map(({ name }) => name);
  }

  get isStale(): boolean {
    return this.#opened.some((source) => source.isStale?.());
  }

  async close(): Promise<void> {
    for (const source of this.#opened.splice(0)) await source.close?.();
    for (const part of this.#adopted.splice(0)) await part.close();
  }
}

let nextId = 0;

/** Refers to a file of an index. Each subclass limits which other files, such as shards, that file may point to. */
export abstract class FileReference {
  readonly id = nextId++;

  constructor(
    readonly name: string,
    protected readonly opener: Opener,
  ) {}

  abstract open(): Promise<ByteSource>;

  /** The file that `path` names, relative to this one. It throws if this file may not refer to that place. */
  abstract sibling(path: string): FileReference;

  get baseName(): string {
    return lastSegment(isUrl(this.name) ? pathOfUrl(this.name) : this.name);
  }

  /** Lists the files to try for a shard, in order. The `shardsAt` option overrides the folders that the index gives. */
  shardFiles(paths: readonly string[], part: string): (() => FileReference)[] {
    const { runtime, options } = this.opener;
    const { shardsAt } = options;
    if (shardsAt === undefined) return [...new Set(paths)].map((path) => () => this.sibling(path));
    const names = new Set([...paths, part].map(lastSegment).filter((name) => !/^\.{0,2}$/.test(name)));
    return [...names].map((name) => () => new LocatedFile(runtime.resolve(asFolder(shardsAt), name), this.opener));
  }

  protected refuse(path: string, reason: string, option?: string): never {
    throw new SurtkitError('unreadable', `refers to "${displayName(path)}", ${reason}`, { file: this.name, option });
  }
}

/** A file that has a path or a URL. */
export class LocatedFile extends FileReference {
  constructor(
    readonly location: string,
    opener: Opener,
  ) {
    super(displayName(location), opener);
  }

  open(): Promise<ByteSource> {
    return this.opener.open(this.location);
  }

  sibling(path: string): FileReference {
    const { runtime } = this.opener;
    const own = runtime.resolve(this.location, 'file');
    const target = runtime.resolve(this.location, path);
    if (isUrl(own) && originOf(target) !== originOf(own))
      this.refuse(path, 'which is on another origin; name that as the place of the shards', 'shardsAt');
    return new LocatedFile(target, this.opener);
  }
}

/** A source that the user opened, and will close. */
export class GivenFile extends FileReference {
  constructor(
    private readonly source: ByteSource,
    opener: Opener,
  ) {
    super(source.name, opener);
  }

  async open(): Promise<ByteSource> {
    return this.source;
  }

  sibling(path: string): never {
    this.refuse(path, 'but was opened without a location; name the folder that holds the shards', 'shardsAt');
  }
}

/** An entry of a WACZ. It can name only other entries of the same package. */
export class PackagedFile extends FileReference {
  constructor(
    private readonly zip: ByteSource,
    private readonly entries: readonly ZipEntry[],
    private readonly entry: ZipEntry,
    opener: Opener,
  ) {
    super(entryName(zip.name, entry.path), opener);
  }

  override get baseName(): string {
    return lastSegment(this.entry.path);
  }

  async open(): Promise<ByteSource> {
    const stored = await storedEntry(this.zip, this.entry);
    if (!this.entry.isDeflated) return stored;
    return bytesSource(await inflateWhole(stored, this.entry, this.opener.runtime), this.name);
  }

  sibling(path: string): FileReference {
    const wanted = this.entry.path.slice(0, this.entry.path.lastIndexOf('/') + 1) + path;
    const entry =
      this.entries.find((other) => other.path === wanted) ?? this.refuse(path, 'which is not in the package');
    return new PackagedFile(this.zip, this.entries, entry, this.opener);
  }
}
