// A collection's manifest names all its other files, and is replaced as a whole. See docs/collections.md.
import { SurtkitError } from '../../core/errors.js';
import { isObject, isText, isTexts } from '../../core/options.js';

const FORMAT = 'surtkit collection';
const VERSION = 1;

/** A sorted index that never changes. */
export interface Segment {
  /** A file name in the collection's folder, or for a base the path or URL of the index. */
  readonly file: string;
  /** A `removed` segment lists lines of the segments before it that no longer count. A `base` is never rewritten. */
  readonly kind: 'added' | 'removed' | 'base';
  /** An upper bound on the number of lines, and on their uncompressed size in bytes. Both are 0 for a base. */
  readonly lines: number;
  readonly bytes: number;
}

export interface Manifest {
  readonly format: typeof FORMAT;
  readonly version: typeof VERSION;
  /** The segments, the oldest first. */
  readonly segments: readonly Segment[];
  /** The name of the log file, which holds the changes since the last segment. */
  readonly log: string;
  /** The folders and URLs that hold the collection's archives. */
  readonly homes: readonly string[];
  /** Pairs of keys: the first is treated as the second. */
  readonly aliases: readonly (readonly [from: string, to: string])[];
  /** The file that lists the archives that were added. */
  readonly archives?: string;
  /** The file with the hashes of captures that were taken down, and must not be added again. */
  readonly takedowns?: string;
}

export const newManifest = (log: string): Manifest => ({
  format: FORMAT,
  version: VERSION,
  segments: [],
  log,
  homes: [],
  aliases: [],
});

/** Whether a name is a plain file name. An untrusted manifest must not make a writer touch files outside its folder. */
const isOwnName = (name: unknown): boolean => isText(name) && /^\w[\w.-]*$/.test(name);

function isSegment(value: unknown): boolean {
  if (!isObject(value)) return false;
  const { file, kind, lines, bytes } = value as Segment;
  const isPlaced = kind === 'base' ? isText(file) : (kind === 'added' || kind === 'removed') && isOwnName(file);
  return isPlaced && typeof lines === 'number' && typeof bytes === 'number';
}

function isSound({ segments, log, homes, aliases, archives = log, takedowns = log }: Manifest): boolean {
  const areListsSound = Array.isArray(segments) && segments.every(isSegment) && Array.isArray(aliases);
  return areListsSound && aliases.every(isTexts) && isTexts(homes) && [log, archives, takedowns].every(isOwnName);
}

export function parseManifest(bytes: Uint8Array, file: string): Manifest {
  let manifest: Manifest | null;
  try {
    manifest = JSON.parse(new TextDecoder().decode(bytes)) as Manifest | null;
  } catch (error) {
    throw new SurtkitError('unreadable', `the manifest is not JSON (${(error as Error).message})`, { file });
  }
  if (manifest?.format !== FORMAT) throw new SurtkitError('unsupported', 'not the manifest of a collection', { file });
  if (manifest.version !== VERSION) {
    const reason = `the collection has format version ${String(manifest.version)}, which needs a later surtkit`;
    throw new SurtkitError('unsupported', reason, { file });
  }
  if (!isSound(manifest))
    throw new SurtkitError('unreadable', 'the manifest lacks a field, or has a wrong one', { file });
  return manifest;
}
