import { resolve } from 'node:path';
import { NO_ARCHIVE_IN_ZIP } from '../../archive/package.js';
import { SurtkitError } from '../../core/errors.js';
import { checkOptions } from '../../core/options.js';
import type { ReportOptions } from '../../core/reporting.js';
import { IndexReader, type IndexInput } from '../../formats/index-reader.js';
import { listArchiveInputs, type ArchiveInput } from '../../indexer/index-inputs.js';
import type { ReachOptions } from '../../lookup/file-reference.js';
import { Pool, type ThreadOptions } from '../../node/threads/pool.js';
import type { SortOptions } from '../../sort/sorter.js';
import { STREAM_FILENAME } from '../../source/input.js';
import { isUrl, pathOfUrl } from '../../source/location.js';
import { resolveInputs, type Input } from '../index/inputs.js';
import { RangePlanner } from '../index/plan.js';
import { settleParts } from '../index/settle.js';
import type { KnownArchive } from './archive-matcher.js';
import { UncheckedCounter, type Unchecked, type Verdicts, type VerifyFinding } from './findings.js';
import { IndexCheck } from './index-check.js';
import { VERIFY_OPTIONS } from './option-table.js';
import { checkPackage } from './package-check.js';
import { formatPlaced, RECORD } from './places.js';
import type { VerifiedRange } from './range-verifier.js';
import { verifyingWork } from './verify-task.js';

const KEPT_FINDINGS = 1000;

/** Options of {@link verifyArchives}. */
export interface VerifyOptions extends ReachOptions, Omit<ReportOptions, 'onDamage'>, SortOptions, ThreadOptions {
  /** Indexes, in any format, to check against the archives. */
  readonly index?: IndexInput | readonly IndexInput[];
  /** Called for every finding. If it returns a promise, the work waits for that. */
  readonly onFinding?: (finding: VerifyFinding) => unknown;
  /** Called for each input that cannot be read; the others are still checked. Without it, the error is thrown. */
  readonly onError?: (error: SurtkitError) => void;
  /**
   * The bytes that one task reads.
   * @internal
   */
  readonly rangeSize?: number;
}

/** What {@link verifyArchives} found. */
export interface Verification {
  readonly archives: number;
  readonly records: number;
  /** How many block and payload digests matched their records. */
  readonly digests: number;
  /** How many findings there were in all. */
  readonly findingCount: number;
  /** The first thousand findings. */
  readonly findings: VerifyFinding[];
  /** What could not be checked, such as signatures and digests of unknown algorithms. */
  readonly unchecked: Unchecked[];
}

function pathOf({ source, filename }: Input): string {
  if (typeof source !== 'string') return filename;
  const path = isUrl(source) ? pathOfUrl(source) : resolve(source);
  // A caller may have given the archive another name than that of its file.
  return path.replaceAll('\\', '/').endsWith(filename) ? path : filename;
}

class Verifier implements Verdicts {
  readonly unchecked = new UncheckedCounter();
  readonly #counts = { records: 0, digests: 0, findingCount: 0 };
  readonly #findings: VerifyFinding[] = [];
  readonly #archives: KnownArchive[] = [];
  readonly #packages = new Map<Input, KnownArchive[]>();
  readonly #indexCheck = new IndexCheck(this.#archives, this);

  constructor(
    private readonly pool: Pool,
    private readonly options: VerifyOptions,
  ) {}

  readonly report = async (finding: VerifyFinding): Promise<void> => {
    this.#counts.findingCount++;
    if (this.#findings.length < KEPT_FINDINGS) this.#findings.push(finding);
    await this.options.onFinding?.(finding);
  };

  async #noteFailure(input: Input, error: unknown): Promise<void> {
    if (!(error instanceof SurtkitError) || error.code === 'interrupted') throw error;
    // An HTML file found in a folder is skipped if it turns out not to be a saved page.
    if (input.isOptional && error.code === 'unsupported') return;
    const { file = input.filename, offset, reason: cause } = error;
    const isEmptyPackage = cause === NO_ARCHIVE_IN_ZIP && /\.wacz$/i.test(input.filename);
    if (isEmptyPackage) this.#packages.set(input, []);
    if (isEmptyPackage || error.code === 'damaged') await this.report({ kind: 'damage', file, offset, cause });
    else if (this.options.onError) this.options.onError(error);
    else throw error;
  }

  #addArchive(input: Input, { file, filename }: VerifiedRange): void {
    const pathInPackage = filename.slice(input.filename.length);
    const archive = { number: this.#archives.length, file, path: pathOf(input) + pathInPackage, isUnread: true };
    this.#archives.push(archive);
    if (pathInPackage === '') return;
    if (!this.#packages.has(input)) this.#packages.set(input, []);
    this.#packages.get(input)!.push(archive);
  }

  /** Counts and reports what a range holds, and returns the `formatPlaced` lines of its records. */
  async #takeRange(input: Input, range: VerifiedRange): Promise<Uint8Array> {
    const { start, next, isAtEnd } = range.summary;
    if (start === 0) this.#addArchive(input, range);
    const archive = this.#archives.at(-1)!;
    archive.isUnread = !isAtEnd;
    this.#counts.records += range.records;
    this.#counts.digests += range.digests;
    if (next === 0) await this.report({ kind: 'damage', file: range.file, cause: 'the file is empty' });
    for (const finding of range.findings) await this.report(finding);
    for (const { what, file, count } of range.unchecked) this.unchecked.add(what, file, count);
    const lines = range.listed.map(([offset, json]) =>
      formatPlaced({ archive: archive.number, offset, tag: RECORD, json }),
    );
    return Buffer.from(lines.join(''));
  }

  async *#checkArchives(inputs: readonly Input[]): AsyncGenerator<Uint8Array> {
    const { pool, options } = this;
    const { headers, fetch, timeout, retries, signal } = options;
    const planner = new RangePlanner(inputs, pool.threads, options);
    const job = { headers, fetch, timeout, retries, hasIndex: options.index !== undefined };
    let bytes = 0;
    for await (const part of settleParts(planner, pool, verifyingWork(pool, job, signal))) {
      if ('error' in part) await this.#noteFailure(part.input, part.error);
      else yield await this.#takeRange(part.input, part);
      bytes += part.bytes;
      options.onProgress?.({ bytes, totalBytes: planner.totalBytes });
    }
  }

  /** Checks the archives and packages, and yields the lines of records and indexes for `IndexCheck` to sort. */
  async *#placedLines(inputs: readonly Input[], reader: IndexReader | undefined): AsyncGenerator<Uint8Array> {
    yield* this.#checkArchives(inputs);
    for (const [input, archives] of this.#packages) {
      try {
        yield* checkPackage(input, this.#indexCheck.addIndex(archives, true), this, this.options);
      } catch (error) {
        await this.#noteFailure(input, error);
      }
    }
    if (reader) yield* this.#indexCheck.addIndex(this.#archives, false).placedLines(reader.chunks());
  }

  async run(inputs: readonly Input[], reader?: IndexReader): Promise<Verification> {
    await this.#indexCheck.run(this.#placedLines(inputs, reader), this.pool, this.options);
    const archives = this.#archives.length;
    return { archives, ...this.#counts, findings: this.#findings, unchecked: this.unchecked.all };
  }
}

/**
 * Checks WARC, ARC and WACZ files on all cores: their checksums, digests and mandatory headers, and a package's manifest
 * and index. With `index`, it also finds lines that point at the wrong record, and captures that no line points at.
 *
 * @example
 * ```ts
 * const { findings } = await verifyArchives(['crawl/'], { index: 'index.cdxj' });
 * for (const { file, offset, cause } of findings) console.log(file, offset, cause);
 * ```
 */
export async function verifyArchives(
  inputs: ArchiveInput | readonly ArchiveInput[],
  options: VerifyOptions = {},
): Promise<Verification> {
  checkOptions(options, VERIFY_OPTIONS);
  const { index } = options;
  const resolved = await resolveInputs(listArchiveInputs(inputs), options, options.onError);
  if (index !== undefined && resolved.some(({ filename }) => filename === STREAM_FILENAME)) {
    const reason = 'a stream has no file name, so it cannot be found in an index; save it to a file first';
    throw new SurtkitError('bad-option', reason);
  }
  const pool = Pool.for(options);
  try {
    const verifier = new Verifier(pool, options);
    if (index === undefined) return await verifier.run(resolved);
    // Progress is that of the archives, which are nearly all of the work.
    const scanOptions = { ...options, onProgress: undefined };
    return await IndexReader.use(index, scanOptions, (reader) => verifier.run(resolved, reader));
  } finally {
    await pool.close();
  }
}
