import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { explainSystemError, SurtkitError, type Damage } from '../../core/errors.js';
import { isUrl } from '../../source/location.js';

export const STATE_VERSION = 2;

/** Identifies a local archive, even after it is moved or renamed. */
export interface Content {
  readonly size: number;
  readonly inode: number;
  /** The file's `ctime`, which no program can set. While it is unchanged, the fingerprint is not computed again. */
  readonly changedAt: number;
  readonly fingerprint: string;
}

/** What is remembered of an archive, in `.surtkit/` beside the indexes. */
export interface ArchiveState {
  readonly version: number;
  readonly archive: string;
  /** The `filename` of its captures. */
  readonly name: string;
  /** The archive's size, time and name, and its indexing options. It is empty while the index is being replaced. */
  readonly stamp: string;
  /** It is missing for a remote archive, and in a state of version 1. */
  readonly content?: Content;
  readonly damage: Damage[];
}

/** The paths of one archive's index and state file. */
export interface Slot {
  readonly indexPath: string;
  readonly statePath: string;
}

export type StoredState = ArchiveState & Slot;

/** A local archive's size, time and name, as its stamp has them. */
export function parseStamp(stamp: string): { size: number; modifiedAt: number; name: string } | undefined {
  const match = /^(\d+) (\S+) (.*?) \[\{/s.exec(stamp);
  return match ? { size: Number(match[1]), modifiedAt: Number(match[2]), name: match[3] } : undefined;
}

/** Reads a state, or returns `undefined` if it is unparsable. Version 1 lacks `version`, and has `name` in `stamp`. */
function readState(path: string, stem: string): ArchiveState | undefined {
  let stored: Partial<ArchiveState> | null;
  try {
    stored = JSON.parse(readFileSync(path, 'utf8')) as Partial<ArchiveState> | null;
  } catch {
    return undefined;
  }
  const { version = 1, archive, name, stamp = '', content, damage = [] } = stored ?? {};
  if (version > STATE_VERSION)
    throw new SurtkitError('unsupported', 'a later version of surtkit wrote this state', { file: path });
  if (typeof archive !== 'string') return undefined;
  const stampedName = isUrl(archive) ? undefined : parseStamp(stamp)?.name;
  return { version, archive, name: name ?? stampedName ?? stem, stamp, content, damage };
}

/** The states of a folder's indexes in one format. */
export class ArchiveStates {
  readonly all: StoredState[] = [];
  /** The paths of the states that could not be read. */
  readonly unreadable = new Set<string>();
  readonly #stateFolder: string;

  constructor(
    private readonly folder: string,
    private readonly extension: string,
  ) {
    this.#stateFolder = join(folder, '.surtkit');
    const ending = `${extension}.json`;
    for (const file of this.#list().filter((path) => path.endsWith(ending))) {
      const stem = file.slice(0, -ending.length).replaceAll(sep, '/');
      const slot = this.#slotAt(stem);
      const state = readState(slot.statePath, stem);
      if (state) this.all.push({ ...state, ...slot });
      else this.unreadable.add(slot.statePath);
    }
  }

  #list(): string[] {
    if (!existsSync(this.#stateFolder)) return [];
    try {
      return readdirSync(this.#stateFolder, { recursive: true, encoding: 'utf8' }).sort();
    } catch (error) {
      throw explainSystemError(error, 'unreadable', this.#stateFolder);
    }
  }

  #slotAt(stem: string): Slot {
    const file = stem + this.extension;
    return { indexPath: join(this.folder, file), statePath: join(this.#stateFolder, `${file}.json`) };
  }

  /**
   * The slot for an archive's name. A leading dot is escaped, since it would hide the files or leave the folder. So is
   * `%`.
   */
  slotFor(name: string): Slot {
    return this.#slotAt(name.replace(/(?<=^|\/)[.%]/g, (first) => (first === '.' ? '%2E' : '%25')));
  }
}
