import { dirname, relative, resolve, sep } from 'node:path';
import { SurtkitError } from '../../core/errors.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import { plural } from '../../core/units.js';
import { isNamed, type ArchiveInput, type NamedArchive } from '../../indexer/index-inputs.js';
import { refuseNamesakes, shortNames } from '../../indexer/names.js';
import { throwFailure, tryStat, type OnFailure } from '../../node/folder.js';
import { listFolder, toLocation } from '../../node/locations.js';
import { readLines, type TextInput } from '../../node/text-lines.js';
import { isLocation, nameOfInput } from '../../source/input.js';
import { displayName, isUrl, pathOfUrl } from '../../source/location.js';
import { isArchiveName, PAGE_NAME, surveyFolder } from './survey.js';

/** How inputs become archives with names. */
export interface InputOptions extends RemoteOptions {
  /** Make each `filename` the path below this folder. Default: the base name, unless several inputs share it. */
  readonly dirRoot?: string;
  /** Called with a message for each problem that lost no capture. */
  readonly onWarning?: (message: string) => void;
}

export interface Input extends NamedArchive {
  /** Set for an HTML file found in a folder, which is skipped if it is not a saved page. */
  readonly isOptional?: boolean;
}

/** An archive that has no name yet. */
interface Located {
  readonly location: string;
  readonly isOptional?: boolean;
}

const segmentsOf = (location: string): string[] =>
  isUrl(location) ? pathOfUrl(location).split('/') : resolve(location).split(sep);

/** The key by which repeated inputs are dropped. URLs must match exactly, since the query may select the archive. */
const identityOf = (location: string): string => (isUrl(location) ? location : resolve(location));

/** The folder that holds all of some paths. */
export function commonFolder(paths: readonly string[]): string {
  let folder = dirname(resolve(paths[0]));
  for (const path of paths) while (relative(folder, path).split(sep)[0] === '..') folder = dirname(folder);
  return folder;
}

function nameBelow(dirRoot: string, location: string): string {
  if (!isUrl(location)) return relative(dirRoot, location).replaceAll(sep, '/');
  const root = segmentsOf(dirRoot).filter(Boolean).join('/');
  return relative(`/${root}`, `/${pathOfUrl(location)}`).replaceAll(sep, '/');
}

/** The `filename` of each archive. No two may have the same. */
function nameAll(locations: readonly string[], dirRoot: string | undefined): string[] {
  const names =
    dirRoot === undefined
      ? shortNames(locations.map(segmentsOf))
      : locations.map((location) => nameBelow(dirRoot, location));
  refuseNamesakes(names, locations.map(displayName));
  return names;
}

function inFolder(folder: string, files: string[], passedOver: number, options: InputOptions): Located[] {
  if (files.length > 0 && passedOver > 0)
    options.onWarning?.(`${displayName(folder)}: passed over ${plural(passedOver, 'file')} not named like an archive`);
  return files.map((file) => ({ location: file, isOptional: PAGE_NAME.test(file) }));
}

async function expandUrl(url: string, options: InputOptions, onFailure: OnFailure): Promise<Located[]> {
  try {
    const listed = await listFolder(url, options);
    if (!listed) return [{ location: url }];
    const files = listed.filter(isArchiveName);
    return inFolder(url, files, listed.length - files.length, options);
  } catch (error) {
    if (!(error instanceof SurtkitError)) throw error;
    onFailure(error);
    return [];
  }
}

function expandPath(path: string, options: InputOptions, onFailure: OnFailure): Located[] {
  const stats = tryStat(path, onFailure);
  if (!stats) return [];
  if (!stats.isDirectory()) return [{ location: path }];
  const { files, passedOver } = surveyFolder(path, isArchiveName, onFailure);
  const paths = files.map((file) => file.path);
  return inFolder(path, paths, passedOver, options);
}

async function expand(location: string, options: InputOptions, onFailure: OnFailure): Promise<Located[]> {
  let hasFailed = false;
  const noteFailure: OnFailure = (error) => {
    hasFailed = true;
    onFailure(error);
  };
  const files = isUrl(location)
    ? await expandUrl(location, options, noteFailure)
    : expandPath(location, options, noteFailure);
  // An empty mount point must not pass for an empty collection.
  if (files.length === 0 && !hasFailed) {
    const reason = 'the folder holds no archive (.warc, .arc, .wacz, .html and the like)';
    onFailure(new SurtkitError('not-found', reason, { file: displayName(location) }));
  }
  return files;
}

/**
 * Walks folders, drops repeats and names each archive. A local input that is missing fails here, before any work, or
 * is left out if `onFailure` is given and returns.
 */
export async function resolveInputs(
  given: ArchiveInput | readonly ArchiveInput[],
  options: InputOptions,
  onFailure = throwFailure,
): Promise<Input[]> {
  const inputs: (Input | Located)[] = [];
  const seen = new Set<string>();
  const fileNames: string[] = [];
  for (const input of [given].flat()) {
    if (isLocation(input)) {
      for (const file of await expand(toLocation(input), options, onFailure)) {
        const identity = identityOf(file.location);
        if (!seen.has(identity)) inputs.push(file);
        seen.add(identity);
      }
    } else if (!isNamed(input)) {
      inputs.push({ source: input, filename: nameOfInput(input) });
      if ('size' in input) fileNames.push(nameOfInput(input));
    } else {
      inputs.push(isLocation(input.source) ? { ...input, source: toLocation(input.source) } : input);
    }
  }
  refuseNamesakes(fileNames, fileNames);
  const locations = inputs.flatMap((input) => ('location' in input ? [input.location] : []));
  const names = nameAll(locations, options.dirRoot).values();
  return inputs.map((input) =>
    'location' in input
      ? { source: input.location, filename: names.next().value!, isOptional: input.isOptional }
      : input,
  );
}

/** Reads a list of locations, one to a line. It skips blank lines and `#` comments, and strips quotes around paths. */
export async function readInputList(list: TextInput): Promise<string[]> {
  const locations: string[] = [];
  for await (const lines of readLines(list)) {
    for (const line of lines) if (/^\s*[^\s#]/.test(line)) locations.push(line.trim().replace(/^"(.*)"$/, '$1'));
  }
  return locations;
}
