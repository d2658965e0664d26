import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { explainSystemError, SurtkitError, type Damage } from '../errors.js';
import { writeAtomically } from '../output/atomic-file.js';
import { FORMATS, impliedFormat, Output } from '../output/formats.js';
import { displayName, isUrl } from '../source/location.js';
import { openSource, statFile } from '../source/node/open.js';
import { mapInOrder } from '../threads/in-order.js';
import { Pool } from '../threads/pool.js';
import { checkOrder, jobOf, startReading, writeLines, type WriteIndexOptions } from './index-archives.js';
import { resolveInputs, type ArchiveInput, type Input } from './inputs.js';
import type { Part } from './parts.js';
import { Tally, type IndexSummary } from './tally.js';

/** What {@link updateIndexes} did. The counts of captures and bytes are of the archives that were read. */
export interface UpdateSummary extends IndexSummary {
  /** How many archives had an index that was up to date. */
  readonly skipped: number;
  /** The index of each archive that has one. */
  readonly indexes: string[];
  /** Why each of the others has none, or an old one. */
  readonly failures: SurtkitError[];
}

/** What is remembered of an archive, in `.surtkit/` beside the indexes. */
interface State {
  readonly archive: string;
  /** Its size and time, and the options that it was indexed with. */
  readonly stamp: string;
  readonly damage: Damage[];
}

interface Entry extends State {
  readonly input: Input;
  readonly path: string;
  readonly statePath: string;
}

const CHECKED_AT_ONCE = 16;

/** A state that cannot be read is as good as none. */
function readState(path: string): State | undefined {
  try {
    return existsSync(path) ? (JSON.parse(readFileSync(path, 'utf8')) as State) : undefined;
  } catch {
    return undefined;
  }
}

async function versionOf(location: string, options: WriteIndexOptions): Promise<string | undefined> {
  if (!isUrl(location)) return (({ size, mtimeMs }) => `${size} ${mtimeMs}`)(statFile(location));
  const source = await openSource(location, options);
  await source.read(0, 1);
  return source.version;
}

/** An archive keeps the name that it was once given. One whose name is taken gets more of its path. */
async function entryOf(
  input: Input,
  folder: string,
  settings: string,
  options: WriteIndexOptions,
): Promise<Entry & { old?: State }> {
  const { source, filename } = input;
  if (typeof source !== 'string')
    throw new SurtkitError('bad-option', 'a stream has no name for its index; name an output file');
  const archive = isUrl(source) ? displayName(source) : resolve(source);
  const extension = FORMATS[impliedFormat('', options) ?? 'cdxj'].extensions[0] ?? '.idx';
  const segments = archive.split(/[/\\:]/).filter(Boolean);
  const version = await versionOf(source, options);
  const placeOf = (name: string): Pick<Entry, 'path' | 'statePath'> & { name: string; old?: State } => {
    const safeName = name.replace(/(?<=^|\/)\.+/g, (dots) => '_'.repeat(dots.length)) + extension;
    const statePath = join(folder, '.surtkit', `${safeName}.json`);
    return { name, path: join(folder, safeName), statePath, old: readState(statePath) };
  };
  const isOwn = ({ old }: { old?: State }): boolean =>
    old?.archive === archive ||
    (old?.stamp?.startsWith(`${version} `) === true && !isUrl(old.archive) && !existsSync(old.archive));
  const given = placeOf(filename);
  const others =
    isOwn(given) || options.dirRoot !== undefined
      ? []
      : segments.map((_, i) => placeOf(segments.slice(-i - 1).join('/')));
  const place =
    [given, ...others].find(isOwn) ??
    [given, ...others].find(({ name, old }) => !old && name.length >= filename.length);
  if (!place)
    throw new SurtkitError('unwritable', `its index would replace that of ${given.old!.archive}`, { file: archive });
  return {
    ...place,
    input: { ...input, filename: place.name },
    archive,
    stamp: `${version} ${place.name} ${settings}`,
    damage: [],
  };
}

function makeFolder(path: string): void {
  try {
    mkdirSync(path, { recursive: true });
  } catch (error) {
    throw explainSystemError(error, 'unwritable', path);
  }
}

/** Lets the parts of each input be read as a sequence of their own. */
function splitParts(parts: AsyncGenerator<Part>): (input: Input) => AsyncGenerator<Part> {
  let ahead: IteratorResult<Part> | undefined;
  return async function* (input) {
    while (!(ahead ??= await parts.next()).done && ahead.value.input === input) {
      const part = ahead.value;
      ahead = undefined;
      yield part;
    }
  };
}

/**
 * Keeps one index for each archive in a folder, and reads only the archives that are new or changed. The damage of the
 * others is reported again. An archive that cannot be read does not stop the rest, and is listed in `failures`.
 */
export async function updateIndexes(
  inputs: ArchiveInput | readonly ArchiveInput[],
  folder: string,
  options: WriteIndexOptions = {},
): Promise<UpdateSummary> {
  if (options.dataFile !== undefined)
    throw new SurtkitError('bad-option', 'one data file cannot serve a folder of indexes');
  const resolved = await resolveInputs(inputs, options);
  makeFolder(folder);
  const sample = new Output(join(folder, 'index'), options);
  checkOrder(sample, options);
  const job = jobOf(options, sample.legend);
  const { sort = true, linesPerBlock, shardSize } = options;
  const settings = JSON.stringify(
    [
      { ...job, strict: undefined, timeout: undefined, retries: undefined },
      sample.name,
      sort,
      linesPerBlock,
      shardSize,
    ],
    (_, value: unknown) => (typeof value === 'function' ? String(value) : value),
  );

  const result = { skipped: 0, indexes: [] as string[], failures: [] as SurtkitError[] };
  const fail = (error: unknown): undefined => {
    if (!(error instanceof SurtkitError) || error.code === 'damaged' || error.code === 'bad-option') throw error;
    result.failures.push(error);
  };
  const earlier = new Tally(options, undefined);
  const due: Entry[] = [];
  for await (const entry of mapInOrder(resolved, CHECKED_AT_ONCE, (input) =>
    entryOf(input, folder, settings, options).catch(fail),
  )) {
    if (!entry) continue;
    if (entry.old?.stamp !== entry.stamp || !existsSync(entry.path)) due.push(entry);
    else {
      result.skipped++;
      result.indexes.push(entry.path);
      for (const damage of entry.old.damage) earlier.report(damage);
    }
  }

  const pool = Pool.for(options);
  try {
    const [parts, tally] = startReading(
      due.map(({ input }) => input),
      pool,
      job,
      options,
    );
    const partsOf = splitParts(parts);
    for (const entry of due) {
      if (
        await update(entry, partsOf, tally, pool, options).catch((error: unknown) =>
          isOwnFailure(error) ? fail(error) : Promise.reject(error as Error),
        )
      )
        result.indexes.push(entry.path);
      for await (const unused of partsOf(entry.input)) void unused;
    }
    tally.finish();
    return { ...result, ...tally.summary, damagedRanges: tally.summary.damagedRanges + earlier.summary.damagedRanges };
  } finally {
    await pool.close();
  }
}

/** A full disk would fail every other archive too. */
const isOwnFailure = (error: unknown): boolean => error instanceof SurtkitError && error.code !== 'unwritable';

/** Returns false for a page that turns out to be no snapshot. */
async function update(
  entry: Entry,
  partsOf: (input: Input) => AsyncGenerator<Part>,
  tally: Tally,
  pool: Pool,
  options: WriteIndexOptions,
): Promise<boolean> {
  const { input, archive, stamp, damage, path, statePath } = entry;
  const parts = partsOf(input);
  const first = (await parts.next()).value as Part;
  if ('error' in first) return (tally.count(first), false);
  async function* lines(): AsyncGenerator<Uint8Array> {
    for (let part: Part | undefined = first; part; part = (await parts.next()).value as Part | undefined) {
      tally.count(part);
      if ('error' in part) continue;
      for (const range of part.summary.damage) damage.push(range);
      yield part.lines;
    }
  }
  const remember = (state: State): Promise<void> => writeAtomically(statePath, [Buffer.from(JSON.stringify(state))]);
  for (const file of [path, statePath]) makeFolder(dirname(file));
  // A crash must not leave a new index under the old stamp.
  if (existsSync(statePath)) await remember({ archive, stamp: '', damage: [] });
  await writeLines(lines(), new Output(path, options), pool, options);
  await remember({ archive, stamp, damage });
  return true;
}
