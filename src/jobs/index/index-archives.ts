import type { Capture } from '../../cdx/capture.js';
import { capturesIn } from '../../cdx/captures-in.js';
import type { Legend } from '../../cdx/legend.js';
import { DamageKeeper, SurtkitError } from '../../core/errors.js';
import { checkArgument, checkOptions } from '../../core/options.js';
import type { ReportOptions } from '../../core/reporting.js';
import { Output, type OutputOptions } from '../../formats/index-output.js';
import { DESTINATION } from '../../formats/option-tables.js';
import { CaptureBuilder } from '../../indexer/capture-builder.js';
import { listArchiveInputs, type ArchiveInput, type ReadOptions } from '../../indexer/index-inputs.js';
import { Tally, type IndexSummary } from '../../indexer/tally.js';
import { isPackageName, refuseOverwriting, type Destination } from '../../node/output/destination.js';
import { publish, type Publication } from '../../node/output/publication.js';
import { Pool, type ThreadOptions } from '../../node/threads/pool.js';
import { Sorter, type SortOptions } from '../../sort/sorter.js';
import { INDEX_OPTIONS, WRITE_INDEX_OPTIONS } from '../option-tables.js';
import type { PackageMetadata } from '../package/package-zip.js';
import { resolveInputs, type Input, type InputOptions } from './inputs.js';
import { countPart, readParts, type InputPart } from './parts.js';
import { RangePlanner } from './plan.js';
import type { IndexJob } from './range-task.js';

/** Options of {@link indexArchives}. */
export interface IndexOptions extends ReadOptions, InputOptions, ReportOptions, ThreadOptions {
  /**
   * The bytes that one task reads.
   * @internal
   */
  readonly rangeSize?: number;
}

/** Options of {@link writeIndex}. */
export interface WriteIndexOptions extends IndexOptions, OutputOptions, SortOptions {
  /** With false, lines stay in the order of the archives, and cannot be searched. Default: true. */
  readonly sort?: boolean;
}

/** The options that decide what is written, as plain data. */
export function jobOf(options: IndexOptions, legend: Legend | undefined): IndexJob {
  const { dialect, records, fields, onlyFields, postAppend, skim, strict, timeout, retries } = options;
  const job = { dialect, records, fields, onlyFields, postAppend, skim, strict, timeout, retries, legend };
  // The builder refuses bad options here, before any archive is read.
  CaptureBuilder.checkOptions(job);
  return job;
}

export function startReading(
  inputs: readonly Input[],
  pool: Pool,
  job: IndexJob,
  options: IndexOptions,
): [AsyncGenerator<InputPart>, Tally] {
  const planner = new RangePlanner(inputs, pool.threads, options);
  // `headers` and `fetch` are added only here, since jobs are also stored, and these two can hold secrets.
  const { headers, fetch, shortcut } = options;
  return [
    readParts(planner, pool, { ...job, headers, fetch, shortcut }, options.signal),
    new Tally(options, planner.totalBytes),
  ];
}

export async function* linesOf(parts: AsyncIterable<InputPart>, tally: Tally): AsyncGenerator<Uint8Array> {
  for await (const part of parts) {
    if ('lines' in part) yield part.lines;
    countPart(tally, part);
  }
  tally.finish();
}

/**
 * The captures of WARC, ARC and WACZ files and saved pages, in the order of the inputs and their records. It uses all
 * cores, and goes on after damage. Without `onDamage`, damage is thrown once every intact capture has been yielded.
 *
 * @example
 * ```ts
 * for await (const capture of indexArchives(['crawl.warc.gz'], { onDamage: console.warn })) console.log(capture.url);
 * ```
 */
export async function* indexArchives(
  inputs: ArchiveInput | readonly ArchiveInput[],
  options: IndexOptions = {},
): AsyncGenerator<Capture, void> {
  checkOptions(options, INDEX_OPTIONS);
  const keeper = new DamageKeeper(options.onDamage);
  const onDamage = keeper.report;
  const job = jobOf(options, undefined);
  const pool = Pool.for(options);
  try {
    const resolved = await resolveInputs(listArchiveInputs(inputs), options);
    const [parts, tally] = startReading(resolved, pool, job, { ...options, onDamage });
    const lines = linesOf(parts, tally);
    for await (const captures of capturesIn(lines)) for (const capture of captures) yield capture;
  } finally {
    await pool.close();
  }
  keeper.throwUnreported();
}

export function checkOrder(output: Output, { sort }: WriteIndexOptions): void {
  if (sort === false && output.needsOrder) throw new SurtkitError('bad-option', 'a ZipNum must be sorted');
}

/** Sorts lines, unless the options say not to, and stages them as an index. */
export function stageLines(
  publication: Publication,
  lines: AsyncIterable<Uint8Array>,
  output: Output,
  pool: Pool,
  options: WriteIndexOptions,
): Promise<void> {
  if (options.sort === false) return output.stage(publication, lines, pool);
  const sorter = new Sorter(pool, { ...options, tempDir: options.tempDir ?? output.folder });
  return output.stage(publication, sorter.sort(lines), pool);
}

/** Notes the fields that were asked for but that classic CDX has no column for, so that the output warns of them. */
function noteDroppedFields({ legend, lineFormat }: Output, { fields = [], postAppend }: WriteIndexOptions): void {
  if (!legend) return;
  const added = postAppend ? [...fields, 'requestBody', 'method'] : fields;
  for (const name of added) if (!legend.includes(name)) lineFormat.droppedFields.add(name);
}

/**
 * Indexes archives into a sorted index in any format. A file is replaced only once the new one is whole. Damage is
 * counted in the summary and told to `onDamage`; an input that cannot be read is an error.
 *
 * A destination that ends in `.wacz` gets the archives themselves too, with a list of their pages. Only that takes a
 * `title` and a `description`.
 *
 * @example
 * ```ts
 * const { captures, damagedRanges } = await writeIndex(['crawl/'], 'index.cdxj');
 * ```
 */
export async function writeIndex(
  inputs: ArchiveInput | readonly ArchiveInput[],
  destination: Destination,
  options: WriteIndexOptions & PackageMetadata = {},
): Promise<IndexSummary> {
  checkArgument('the destination', destination, DESTINATION);
  if (typeof destination === 'string' && isPackageName(destination)) {
    const { writePackage } = await import('../package/write-package.js');
    return writePackage(inputs, destination, options);
  }
  checkOptions(options, WRITE_INDEX_OPTIONS);
  const output = new Output(destination, options);
  checkOrder(output, options);
  const job = jobOf(options, output.legend);
  noteDroppedFields(output, options);
  const resolved = await resolveInputs(listArchiveInputs(inputs), options);
  refuseOverwriting(
    destination,
    resolved.map(({ source }) => source),
  );
  return publish(destination, options, async (publication) => {
    const pool = Pool.for(options);
    try {
      const [parts, tally] = startReading(resolved, pool, job, options);
      await stageLines(publication, linesOf(parts, tally), output, pool, options);
      if (tally.summary.captures === 0) publication.refuseEmptying();
      return tally.summary;
    } finally {
      await pool.close();
    }
  });
}
