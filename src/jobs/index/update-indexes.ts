import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { explainSystemError, SurtkitError } from '../../core/errors.js';
import { mapInOrder } from '../../core/in-order.js';
import { checkArgument, checkOptions, TEXT } from '../../core/options.js';
import { Pace } from '../../core/pace.js';
import { FORMATS, Output } from '../../formats/index-output.js';
import { removeIndex } from '../../formats/zipnum/writer.js';
import { listArchiveInputs, type ArchiveInput } from '../../indexer/index-inputs.js';
import { Tally, type IndexSummary } from '../../indexer/tally.js';
import { publishFolder, type Publication } from '../../node/output/publication.js';
import { Pool } from '../../node/threads/pool.js';
import { WRITE_INDEX_OPTIONS } from '../option-tables.js';
import { ArchiveStates, STATE_VERSION, type ArchiveState, type Slot } from './archive-states.js';
import { checkOrder, jobOf, stageLines, startReading, type WriteIndexOptions } from './index-archives.js';
import { resolveInputs, type Input } from './inputs.js';
import { countPart, type InputPart } from './parts.js';
import type { IndexJob } from './range-task.js';
import { sight, UpdatePlan, type Assignment, type Sighting } from './update-plan.js';

/** What {@link updateIndexes} did. The counts of captures and bytes are of the archives that were read. */
export interface UpdateSummary extends IndexSummary {
  /** How many archives had an index that was up to date. */
  readonly skipped: number;
  /** The index of each archive that has one. */
  readonly indexes: string[];
  /** Why each of the other archives has no index, or only an old one. */
  readonly failures: SurtkitError[];
}

/** The result for one archive. An HTML file that is not a saved page has neither an index nor a failure. */
interface ArchiveOutcome {
  readonly index?: string;
  readonly failure?: SurtkitError;
}

interface FolderUpdateOptions extends WriteIndexOptions {
  readonly onOutcome: (input: Input, outcome: ArchiveOutcome) => void;
}

const CHECKED_AT_ONCE = 16;

function makeFolder(path: string): void {
  try {
    mkdirSync(path, { recursive: true });
  } catch (error) {
    throw explainSystemError(error, 'unwritable', path);
  }
}

/** Serializes the options that decide an index's content. They are picked by name, so that no secret is ever stored. */
function settingsOf(
  job: IndexJob,
  output: Output,
  { sort = true, linesPerBlock, shardSize }: WriteIndexOptions,
): string {
  const { dialect, records, fields, onlyFields, postAppend, skim, legend } = job;
  return JSON.stringify(
    [{ dialect, records, fields, onlyFields, postAppend, skim, legend }, output.name, sort, linesPerBlock, shardSize],
    (_, value: unknown) => (typeof value === 'function' ? String(value) : value),
  );
}

/** Splits one sequence of parts into a sequence for each input. Unread parts of earlier inputs are skipped. */
function splitParts(parts: AsyncGenerator<InputPart>): (input: Input) => AsyncGenerator<InputPart> {
  let ahead: IteratorResult<InputPart> | undefined;
  const begun = new Set<Input>();
  return async function* (input) {
    begun.add(input);
    for (;;) {
      ahead ??= await parts.next();
      if (ahead.done || !begun.has(ahead.value.input)) return;
      const part = ahead.value;
      ahead = undefined;
      if (part.input === input) yield part;
    }
  };
}

/** Whether a failure would hit every other archive too, as a full disk would. A name that is too long would not. */
function concernsWholeFolder({ code, cause }: SurtkitError): boolean {
  return code === 'unwritable' && (cause as NodeJS.ErrnoException | undefined)?.code !== 'ENAMETOOLONG';
}

/** One update of a folder of indexes, under the folder's lock. Each archive's files are committed separately. */
class FolderUpdate {
  constructor(
    private readonly publication: Publication,
    private readonly options: FolderUpdateOptions,
  ) {}

  /** Records an error that concerns only this archive, and rethrows any other. */
  #fail(input: Input, error: unknown): undefined {
    if (!(error instanceof SurtkitError) || error.code === 'bad-option') throw error;
    if (error.code === 'damaged' && this.options.strict) throw error;
    this.options.onOutcome(input, { failure: error });
  }

  #stageState({ statePath }: Slot, state: ArchiveState): Promise<void> {
    return this.publication.stageFile(statePath, [Buffer.from(JSON.stringify(state))]);
  }

  async remove(slots: Iterable<Slot>): Promise<void> {
    for (const { indexPath, statePath } of slots) {
      await removeIndex(this.publication, indexPath);
      this.publication.remove(statePath);
    }
  }

  async sightAll(inputs: readonly Input[]): Promise<Sighting[]> {
    const attempts = mapInOrder(inputs, CHECKED_AT_ONCE, (input) =>
      sight(input, this.options).catch((error: unknown) => this.#fail(input, error)),
    );
    const sightings: Sighting[] = [];
    for await (const sighting of attempts) if (sighting) sightings.push(sighting);
    return sightings;
  }

  async assign(sightings: readonly Sighting[], plan: UpdatePlan): Promise<Assignment[]> {
    const assignments: Assignment[] = [];
    const pace = new Pace(this.options.signal);
    for (const sighting of sightings) {
      const assignment = await plan.assign(sighting).catch((error: unknown) => this.#fail(sighting.input, error));
      if (assignment) assignments.push(assignment);
      if (pace.isDue) await pace.pause();
    }
    return assignments;
  }

  /** Leaves an index as it is, but notes where its archive is now. */
  async keep({ input, slot, state, old, replaced }: Assignment): Promise<void> {
    const isKnown = old?.version === STATE_VERSION && old.archive === state.archive && old.content === state.content;
    if (!isKnown) await this.#stageState(slot, state);
    await this.remove(replaced);
    if (!isKnown || replaced.length > 0) this.publication.commit();
    this.options.onOutcome(input, { index: slot.indexPath });
  }

  async #write(
    assignment: Assignment,
    parts: AsyncGenerator<InputPart>,
    tally: Tally,
    pool: Pool,
  ): Promise<ArchiveOutcome> {
    const { slot, state, old, replaced } = assignment;
    const first = (await parts.next()).value as InputPart;
    countPart(tally, first);
    if ('error' in first) return {};
    const damage = [...first.summary.damage];
    const firstLines = first.lines;
    async function* lines(): AsyncGenerator<Uint8Array> {
      yield firstLines;
      for await (const part of parts) {
        countPart(tally, part);
        if ('error' in part) continue;
        for (const range of part.summary.damage) damage.push(range);
        yield part.lines;
      }
    }
    for (const file of [slot.indexPath, slot.statePath]) makeFolder(dirname(file));
    // The stamp is cleared first, so that a crash cannot leave the new index with the old index's stamp.
    if (old) await this.#stageState(slot, { ...state, stamp: '' });
    await stageLines(this.publication, lines(), new Output(slot.indexPath, this.options), pool, this.options);
    await this.#stageState(slot, { ...state, damage });
    await this.remove(replaced);
    this.publication.commit();
    return { index: slot.indexPath };
  }

  async index(due: readonly Assignment[], job: IndexJob): Promise<IndexSummary> {
    const pool = Pool.for(this.options);
    try {
      const inputs = due.map(({ input }) => input);
      const [parts, tally] = startReading(inputs, pool, job, this.options);
      const partsOf = splitParts(parts);
      for (const assignment of due) {
        const { input } = assignment;
        try {
          this.options.onOutcome(input, await this.#write(assignment, partsOf(input), tally, pool));
        } catch (error) {
          if (error instanceof SurtkitError && concernsWholeFolder(error)) throw error;
          this.#fail(input, error);
          await this.publication.discard();
        }
      }
      tally.finish();
      return tally.summary;
    } finally {
      await pool.close();
    }
  }
}

/** Brings the indexes of some archives up to date, and tells `onOutcome` of each. */
async function updateFolder(
  inputs: readonly Input[],
  folder: string,
  options: FolderUpdateOptions,
): Promise<IndexSummary & { readonly skipped: number }> {
  makeFolder(folder);
  const sample = new Output(join(folder, 'index'), options);
  checkOrder(sample, options);
  const job = jobOf(options, sample.legend);
  return publishFolder(folder, options, async (publication) => {
    const states = new ArchiveStates(folder, FORMATS[sample.name].extensions[0] ?? '.idx');
    const update = new FolderUpdate(publication, options);
    const sightings = await update.sightAll(inputs);
    const plan = new UpdatePlan(states, settingsOf(job, sample, options), options.dirRoot !== undefined, sightings);
    const assignments = await update.assign(sightings, plan);

    const earlier = new Tally(options, undefined);
    const upToDate = assignments.filter(({ isUpToDate }) => isUpToDate);
    for (const assignment of upToDate) {
      for (const damage of assignment.state.damage) earlier.report(damage);
      await update.keep(assignment);
    }
    const due = assignments.filter(({ isUpToDate }) => !isUpToDate);
    const summary = await update.index(due, job);
    const damagedRanges = summary.damagedRanges + earlier.summary.damagedRanges;
    return { ...summary, damagedRanges, skipped: upToDate.length };
  });
}

/**
 * Keeps one index for each archive in a folder, and reads only the archives that are new or changed. The damage of the
 * others is reported again. An archive that was renamed or closed replaces its old index. One that is missing or cannot
 * be read does not stop the rest, and is listed in `failures`.
 */
export async function updateIndexes(
  inputs: ArchiveInput | readonly ArchiveInput[],
  folder: string,
  options: WriteIndexOptions = {},
): Promise<UpdateSummary> {
  checkArgument('the folder', folder, TEXT);
  checkOptions(options, WRITE_INDEX_OPTIONS);
  if (options.dataFile !== undefined)
    throw new SurtkitError('bad-option', 'one data file cannot serve a folder of indexes');
  const indexes: string[] = [];
  const failures: SurtkitError[] = [];
  const resolved = await resolveInputs(listArchiveInputs(inputs), options, (failure) => failures.push(failure));
  const onOutcome = (_: Input, { index, failure }: ArchiveOutcome): void => {
    if (index !== undefined) indexes.push(index);
    if (failure) failures.push(failure);
  };
  const summary = await updateFolder(resolved, folder, { ...options, onOutcome });
  return { ...summary, indexes, failures };
}
