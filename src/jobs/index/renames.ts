import { createHash } from 'node:crypto';
import { existsSync, type Stats } from 'node:fs';
import { basename } from 'node:path';
import type { Capture } from '../../cdx/capture.js';
import { SurtkitError } from '../../core/errors.js';
import { FileSource } from '../../node/file.js';
import { nodeRuntime } from '../../node/runtime.js';
import { isUrl } from '../../source/location.js';
import { parseStamp, type Content, type StoredState } from './archive-states.js';
import { OPEN_ENDING } from './survey.js';

const SAMPLE_SIZE = 16 << 10;
const SAMPLED_CAPTURES = 16;

/** A digest of both ends of a file's first `size` bytes. */
export function fingerprintOf(path: string, size: number): string {
  const file = new FileSource(path);
  try {
    const headSize = Math.min(size, SAMPLE_SIZE);
    const tailStart = Math.max(headSize, size - SAMPLE_SIZE);
    const hash = createHash('sha256').update(`${size} `).update(file.read(0, headSize));
    return hash.update(file.read(tailStart, size - tailStart)).digest('base64url');
  } finally {
    file.close();
  }
}

/** Whether a local archive has the captures' records at their offsets, whatever `filename` the captures have. */
export async function holdsCaptures(archive: string, captures: readonly Capture[]): Promise<boolean> {
  const { Retriever } = await import('../../retrieve/retriever.js');
  try {
    const retriever = new Retriever({ archives: archive }, nodeRuntime);
    for (const capture of captures) {
      const entry = /\.(?:wacz|zip)(#.*)$/is.exec(capture.filename ?? '')?.[1] ?? '';
      const stored = await retriever.open({ ...capture, filename: basename(archive) + entry });
      await stored.close();
    }
    return true;
  } catch (error) {
    if (error instanceof SurtkitError) return false;
    throw error;
  }
}

/** The first captures of an index, or `undefined` if it is in a form that cannot be searched. */
async function sampleOf(indexPath: string): Promise<Capture[] | undefined> {
  const { openIndex } = await import('../../node/open-index.js');
  try {
    const index = await openIndex(indexPath);
    const captures = index.scan({ limit: SAMPLED_CAPTURES }).toArray();
    return await captures.finally(() => index.close());
  } catch (error) {
    if (error instanceof SurtkitError) return undefined;
    throw error;
  }
}

/** Whether an archive is the one that a state describes, perhaps with more records at its end. */
async function continues(state: StoredState, archive: string, stats: Stats): Promise<boolean> {
  if (state.archive === `${archive}.open`) return stats.size > 0;
  const { content } = state;
  if (content) return content.size <= stats.size && fingerprintOf(archive, content.size) === content.fingerprint;

  // States of version 1 have no fingerprint, so the index's first captures are checked against the archive.
  const captures = await sampleOf(state.indexPath);
  if (captures) return holdsCaptures(archive, captures);
  return state.stamp.startsWith(`${stats.size} ${stats.mtimeMs} `);
}

/** Keys by which to find a state. An archive is compared only with states that share one, to avoid quadratic time. */
function cluesOfState({ archive, content, stamp }: StoredState): string[] {
  const name = basename(archive);
  const clues = OPEN_ENDING.test(name) ? [`closed ${name.replace(OPEN_ENDING, '')}`] : [];
  if (content) return [...clues, `fingerprint ${content.fingerprint}`, `inode ${content.inode}`];
  const stamped = parseStamp(stamp);
  return stamped ? [...clues, `name ${stamped.size} ${name}`, `time ${stamped.size} ${stamped.modifiedAt}`] : clues;
}

function cluesOfArchive(archive: string, { size, mtimeMs, ino }: Stats, { fingerprint }: Content): string[] {
  const name = basename(archive);
  return [
    `closed ${name.replace(OPEN_ENDING, '')}`,
    `fingerprint ${fingerprint}`,
    `inode ${ino}`,
    `name ${size} ${name}`,
    `time ${size} ${mtimeMs}`,
  ];
}

/** The local archives that are no longer where they were indexed. They may have moved, or lost their `.open`. */
export class VanishedArchives {
  readonly #byClue = new Map<string, StoredState[]>();
  /** The states that no archive has taken over. */
  readonly unclaimed = new Set<StoredState>();

  constructor(states: readonly StoredState[]) {
    for (const state of states) {
      if (isUrl(state.archive) || existsSync(state.archive)) continue;
      this.unclaimed.add(state);
      for (const clue of cluesOfState(state)) {
        const sharing = this.#byClue.get(clue) ?? [];
        sharing.push(state);
        this.#byClue.set(clue, sharing);
      }
    }
  }

  /** The states that an archive had under earlier names. Each state can be claimed only once. */
  async claim(archive: string, stats: Stats, content: Content): Promise<StoredState[]> {
    const claimed: StoredState[] = [];
    if (this.unclaimed.size === 0) return claimed;
    const candidates = cluesOfArchive(archive, stats, content).flatMap((clue) => this.#byClue.get(clue) ?? []);
    for (const state of new Set(candidates)) {
      if (!this.unclaimed.has(state) || !(await continues(state, archive, stats))) continue;
      this.unclaimed.delete(state);
      claimed.push(state);
    }
    return claimed;
  }
}
