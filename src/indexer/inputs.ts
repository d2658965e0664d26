import { basename, dirname, relative, resolve, sep } from 'node:path';
import { SurtkitError } from '../errors.js';
import { ARCHIVE_NAME } from '../output/destination.js';
import type { RemoteOptions } from '../source/http.js';
import { displayName, isUrl, pathOfUrl } from '../source/location.js';
import { listFolder, statFile, toLocation } from '../source/node/open.js';
import { readLines, type TextInput } from '../source/node/text-lines.js';
import { plural } from '../units.js';

/** An archive with the `filename` that its captures are to have. */
export interface NamedArchive {
  readonly source: string | AsyncIterable<Uint8Array>;
  readonly filename: string;
}

/** A file, a folder, an `http(s)://` or `s3://` URL, or a stream. */
export type ArchiveInput = string | URL | AsyncIterable<Uint8Array> | NamedArchive;

/** How inputs become archives with names. */
export interface InputOptions extends RemoteOptions {
  /** Make each `filename` the path below this folder. Default: the base name, unless several inputs share it. */
  readonly dirRoot?: string;
  /** Told, in a sentence, of what is worth knowing but lost no capture. */
  readonly onWarning?: (message: string) => void;
}

export interface Input extends NamedArchive {
  /** A page in a folder, which is passed over if it is no snapshot. */
  readonly isOptional?: boolean;
}

export const PAGE_NAME = /\.html?$/i;

const segmentsOf = (location: string): string[] =>
  isUrl(location) ? pathOfUrl(location).split('/') : resolve(location).split(sep);

/** Two URLs that differ in their query may be two archives, so only the same text counts as the same. */
const identityOf = (location: string): string => (isUrl(location) ? location : resolve(location));

/** The folder that holds all of some paths. */
export function commonFolder(paths: readonly string[]): string {
  let folder = dirname(resolve(paths[0]));
  for (const path of paths) while (relative(folder, path).split(sep)[0] === '..') folder = dirname(folder);
  return folder;
}

function nameAll(locations: readonly string[], dirRoot: string | undefined): string[] {
  const paths = locations.map(segmentsOf);
  const counts = new Map<string, number>();
  for (const path of paths) counts.set(path.at(-1)!, (counts.get(path.at(-1)!) ?? 0) + 1);
  let shared = 0;
  while (paths.length > 0 && paths.every((path) => shared < path.length - 1 && path[shared] === paths[0][shared]))
    shared++;

  const names = paths.map((path, i) => {
    if (dirRoot === undefined)
      return path
        .slice(counts.get(path.at(-1)!) === 1 ? -1 : shared)
        .filter(Boolean)
        .join('/');
    const root = segmentsOf(dirRoot).filter(Boolean).join('/');
    return isUrl(locations[i])
      ? relative(`/${root}`, `/${path.join('/')}`).replaceAll(sep, '/')
      : relative(dirRoot, locations[i]).replaceAll(sep, '/');
  });
  const seen = new Set<string>();
  const clash = names.findIndex((name) => seen.size === seen.add(name).size);
  if (clash === -1) return names;
  const reason = `another input would also be named "${names[clash]}", so their captures could not be told apart`;
  throw new SurtkitError('bad-option', reason, { file: displayName(locations[clash]) });
}

async function expand(location: string, options: InputOptions): Promise<{ location: string; isOptional?: boolean }[]> {
  const listed = await listFolder(location, options);
  if (!listed) return [{ location }];
  const files = listed.filter((path) => ARCHIVE_NAME.test(path) || PAGE_NAME.test(path));
  const place = { file: displayName(location) };
  // An empty mount point must not pass for an empty collection.
  if (files.length === 0)
    throw new SurtkitError('not-found', 'the folder holds no archive (.warc, .arc, .wacz, .html and the like)', place);
  if (files.length < listed.length)
    options.onWarning?.(
      `${place.file}: passed over ${plural(listed.length - files.length, 'file')} not named like an archive`,
    );
  for (const file of files) if (!isUrl(file)) statFile(file);
  return files.map((file) => ({ location: file, isOptional: PAGE_NAME.test(file) }));
}

/** Walks folders, drops repeats and names each archive. A local input that is missing fails here, before any work. */
export async function resolveInputs(
  given: ArchiveInput | readonly ArchiveInput[],
  options: InputOptions,
): Promise<Input[]> {
  const inputs: (Input | { location: string; isOptional?: boolean })[] = [];
  const seen = new Set<string>();
  for (const input of [given].flat()) {
    if (typeof input === 'string' || input instanceof URL) {
      for (const file of await expand(toLocation(input), options)) {
        if (seen.size < seen.add(identityOf(file.location)).size) inputs.push(file);
      }
    } else if ('source' in input) inputs.push(input);
    else
      inputs.push({
        source: input,
        filename: 'path' in input && typeof input.path === 'string' ? basename(input.path) : '-',
      });
  }
  const names = nameAll(
    inputs.flatMap((input) => ('location' in input ? [input.location] : [])),
    options.dirRoot,
  ).values();
  return inputs.map((input) =>
    'location' in input
      ? { source: input.location, filename: names.next().value!, isOptional: input.isOptional }
      : input,
  );
}

/** The locations in a list with one to a line. Blank lines and `#` comments are passed over, and so are quotes around a path. */
export async function readInputList(list: TextInput): Promise<string[]> {
  const locations: string[] = [];
  for await (const lines of readLines(list)) {
    for (const line of lines) if (/^\s*[^\s#]/.test(line)) locations.push(line.trim().replace(/^"(.*)"$/, '$1'));
  }
  return locations;
}
