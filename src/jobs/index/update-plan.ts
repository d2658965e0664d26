import { existsSync, type Stats } from 'node:fs';
import { resolve } from 'node:path';
import { SurtkitError } from '../../core/errors.js';
import { openSource, statFile } from '../../node/locations.js';
import { displayName, isUrl } from '../../source/location.js';
import {
  parseStamp,
  STATE_VERSION,
  type ArchiveState,
  type ArchiveStates,
  type Content,
  type Slot,
  type StoredState,
} from './archive-states.js';
import type { Input, InputOptions } from './inputs.js';
import { fingerprintOf, VanishedArchives } from './renames.js';

/** An archive as it is now. */
export interface Sighting {
  readonly input: Input;
  readonly archive: string;
  readonly version: string | undefined;
  readonly size: number;
  /** Set for a local file. */
  readonly stats?: Stats;
}

/** The plan for one archive's index. */
export interface Assignment {
  /** The archive, with the name that its captures get. */
  readonly input: Input;
  readonly slot: Slot;
  /** The state to save for this archive. If it is to be indexed, its damage is added afterwards. */
  readonly state: ArchiveState;
  /** The state that is saved in the slot now, if any. */
  readonly old: StoredState | undefined;
  readonly isUpToDate: boolean;
  /** The states that the archive had under other names. They are removed once its new index is in place. */
  readonly replaced: readonly StoredState[];
}

export async function sight(input: Input, options: InputOptions): Promise<Sighting> {
  const { source } = input;
  if (typeof source !== 'string')
    throw new SurtkitError('bad-option', 'a stream has no name for its index; name an output file');
  if (isUrl(source)) {
    const remote = await openSource(source, options);
    await remote.read(0, 1);
    return { input, archive: displayName(source), version: remote.version, size: remote.size };
  }
  const stats = statFile(source);
  const sighting = { input, archive: resolve(source), version: `${stats.size} ${stats.mtimeMs}`, size: stats.size };
  return stats.isFile() ? { ...sighting, stats } : { ...sighting, size: Infinity };
}

function contentOf(archive: string, { size, ino, ctimeMs }: Stats, known: Content | undefined): Content {
  if (known?.size === size && known.inode === ino && known.changedAt === ctimeMs) return known;
  return { size, inode: ino, changedAt: ctimeMs, fingerprint: fingerprintOf(archive, size) };
}

function hadBytes({ archive, content, stamp, indexPath }: StoredState): boolean {
  const size = isUrl(archive) ? undefined : (content ?? parseStamp(stamp))?.size;
  return existsSync(indexPath) && (size ?? statFile(indexPath).size) > 0;
}

/** Gives each archive of a run a unique name and slot, and finds the old states that it replaces. */
export class UpdatePlan {
  readonly vanished: VanishedArchives;
  readonly #byArchive = new Map<string, StoredState[]>();
  /** For each index path, the archive that owns it or has been assigned it. */
  readonly #owners = new Map<string, string>();

  constructor(
    private readonly states: ArchiveStates,
    /** The options that decide what an index holds. */
    private readonly settings: string,
    /** Whether each archive must keep its input's `filename`, even if that name is taken. */
    private readonly hasFixedNames: boolean,
    sightings: readonly Sighting[],
  ) {
    for (const state of states.all) {
      this.#byArchive.set(state.archive, [...(this.#byArchive.get(state.archive) ?? []), state]);
      this.#owners.set(state.indexPath, state.archive);
    }
    const present = new Set(sightings.map(({ archive }) => archive));
    this.vanished = new VanishedArchives(states.all.filter(({ archive }) => !present.has(archive)));
  }

  /** An archive's candidate names: its input's `filename`, and then longer and longer tails of its path. */
  #namesOf({ input, archive }: Sighting): string[] {
    if (this.hasFixedNames) return [input.filename];
    const segments = archive.split(/[/\\:]/).filter(Boolean);
    return [input.filename, ...segments.map((_, i) => segments.slice(-i - 1).join('/'))];
  }

  /** Chooses an archive's name and slot. It keeps an earlier name, and gets more of its path if its name is taken. */
  #place(sighting: Sighting, earlier: readonly StoredState[]): { name: string; slot: Slot; old?: StoredState } {
    const { filename } = sighting.input;
    const unchanged = earlier.find((state) => state.name === filename);
    if (unchanged) return { name: filename, slot: unchanged, old: unchanged };
    const names = this.#namesOf(sighting);
    for (const name of names) {
      const old = earlier.find((state) => state.name === name);
      if (old) return { name, slot: old, old };
    }
    for (const name of names.filter(({ length }) => length >= filename.length)) {
      const slot = this.states.slotFor(name);
      const old = earlier.find((state) => state.indexPath === slot.indexPath);
      if (old || !this.#isTaken(slot)) return { name, slot, old };
    }
    const owner = this.#owners.get(this.states.slotFor(filename).indexPath) ?? 'another archive';
    throw new SurtkitError('unwritable', `its index would replace that of ${owner}`, { file: sighting.archive });
  }

  /** Whether a slot is in use. The disk is checked too, since a case-insensitive one may hold another spelling. */
  #isTaken({ indexPath, statePath }: Slot): boolean {
    return this.#owners.has(indexPath) || (existsSync(statePath) && !this.states.unreadable.has(statePath));
  }

  async assign(sighting: Sighting): Promise<Assignment> {
    const { input, archive, version, size, stats } = sighting;
    const own = this.#byArchive.get(archive) ?? [];
    this.#byArchive.delete(archive);
    if (size === 0 && own.some(hadBytes))
      throw new SurtkitError('unreadable', 'it has become empty, so its index was not replaced', { file: archive });

    const content = stats && contentOf(archive, stats, own[0]?.content);
    const earlier = content ? [...own, ...(await this.vanished.claim(archive, stats, content))] : own;
    const { name, slot, old } = this.#place(sighting, earlier);
    this.#owners.set(slot.indexPath, archive);
    const stamp = `${version} ${name} ${this.settings}`;
    const isSameContent = !old?.content || old.content.fingerprint === content?.fingerprint;
    const isUpToDate = old?.stamp === stamp && isSameContent && existsSync(slot.indexPath);
    return {
      input: { ...input, filename: name },
      slot,
      state: { version: STATE_VERSION, archive, name, stamp, content, damage: isUpToDate ? old.damage : [] },
      old,
      isUpToDate,
      replaced: earlier.filter((state) => state !== old),
    };
  }
}
