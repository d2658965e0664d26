// Decides which archives a collection must read, and what it calls them.
import { existsSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import type { KnownArchive } from '../../collection/archive-list.js';
import { SurtkitError } from '../../core/errors.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import { openSource } from '../../node/locations.js';
import { displayName, isUrl, pathOfUrl } from '../../source/location.js';

/** An archive among the inputs, as the collection will know it. */
export interface PlannedArchive extends KnownArchive {
  /** Where it is read from. A URL may hold credentials here, which are not stored. */
  readonly source: string;
  /** The folder that its `filename` is relative to. */
  readonly home: string;
  readonly state: 'new' | 'changed' | 'unchanged';
}

/** A location as a collection stores it. A path inside the collection is relative, so that the folder can be moved. */
export function storedLocation(folder: string, location: string): string {
  if (isUrl(location)) return displayName(location);
  const below = relative(folder, resolve(location));
  const isInside = below.split(sep)[0] !== '..' && !isAbsolute(below);
  return (isInside ? below || '.' : resolve(location)).replaceAll(sep, '/');
}

const segmentsOf = (location: string): string[] => (isUrl(location) ? pathOfUrl(location) : location).split('/');

const homeOf = (location: string, filename: string): string =>
  location.split('/').slice(0, -filename.split('/').length).join('/') || (location.startsWith('/') ? '/' : '.');

async function describe(source: string, options: RemoteOptions): Promise<{ size: number; modified: number }> {
  const file = await openSource(source, options);
  try {
    // The size of a remote file is known only after a first read.
    if (file.remote) await file.read(0, 1);
    return { size: file.size, modified: Math.floor(file.modified ?? 0) };
  } finally {
    if (!file.remote) file.close();
  }
}

export class ArchivePlanner {
  readonly #byLocation: Map<string, KnownArchive>;
  readonly #byName: Map<string, KnownArchive>;

  constructor(
    private readonly folder: string,
    known: readonly KnownArchive[],
  ) {
    this.#byLocation = new Map(known.map((archive) => [archive.location, archive]));
    this.#byName = new Map(known.map((archive) => [archive.filename, archive]));
  }

  /** Whether a known archive is gone from its location, and has the same size as the one being added. */
  #mayHaveMoved({ location, size }: KnownArchive, presentSize: number): boolean {
    return size === presentSize && !isUrl(location) && !existsSync(resolve(this.folder, location));
  }

  /** Names an archive by its base name, with as many parent folders as it takes to make the name unique. */
  #nameFor(location: string, size: number, modified: number): string {
    const segments = segmentsOf(location);
    for (let count = 1; count <= segments.length; count++) {
      const name = segments.slice(-count).join('/');
      const namesake = this.#byName.get(name);
      if (!namesake || (this.#mayHaveMoved(namesake, size) && namesake.modified === modified)) return name;
    }
    const reason = 'the collection has another archive of this name; rename one of them';
    throw new SurtkitError('bad-option', reason, { file: location });
  }

  async plan(source: string, options: RemoteOptions): Promise<PlannedArchive> {
    const location = storedLocation(this.folder, source);
    const { size, modified } = await describe(source, options);
    const filename = this.#byLocation.get(location)?.filename ?? this.#nameFor(location, size, modified);
    const known = this.#byName.get(filename);
    const archive = { filename, location, size, modified };
    this.#byLocation.set(location, archive);
    this.#byName.set(filename, archive);
    const home = homeOf(location, filename);
    if (!known) return { ...archive, source, home, state: 'new' };
    const isSame = known.size === size && known.modified === modified;
    return { ...archive, source, home, state: isSame ? 'unchanged' : 'changed' };
  }
}
