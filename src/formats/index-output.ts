import { dirname, extname } from 'node:path';
import { CDX11, CDX9, checkLegend, parseLegend, type Legend } from '../cdx/legend.js';
import { choose, requireInteger, SurtkitError, type Damage } from '../core/errors.js';
import { checkOutput, isFile, type Destination } from '../node/output/destination.js';
import { gzipChunks } from '../node/output/gzip.js';
import { publish, type Publication } from '../node/output/publication.js';
import type { Chunks } from '../node/output/stream.js';
import { printableOn } from '../node/output/terminal.js';
import type { Pool } from '../node/threads/pool.js';
import { LineFormat } from './lines.js';
import { encodeRows, loadTableWriter, type TableName } from './rows/encode.js';
import type { EncodedRows } from './rows/table.js';
import type { ZipNumOptions } from './zipnum/writer.js';

/** A way to store captures. */
export type FormatName = 'cdxj' | 'cdx' | 'cdx9' | 'json' | 'csv' | 'parquet' | 'zipnum' | 'zipnum-meta';

/** The output's format, and callbacks for problems. */
export interface OutputOptions extends ZipNumOptions {
  /** Default: what the destination's name implies, or else `cdxj`. */
  readonly format?: FormatName;
  /** The columns of classic CDX, such as `N b a m s k r V g`. It implies the format `cdx`. */
  readonly legend?: string;
  /** Called with a message for each problem that lost no capture. */
  readonly onWarning?: (message: string) => void;
  /** Called for each line that could not be read, or that the format cannot hold unchanged. */
  readonly onDamage?: (damage: Damage) => void;
  readonly signal?: AbortSignal;
}

/** Output options, plus the properties of an input's format that a rewrite keeps but that no option can set. */
export interface KeptFormat extends OutputOptions {
  /** The columns of classic lines that have no legend above them, as in a ZipNum. */
  readonly unnamedLegend?: Legend;
  readonly isGzipped?: boolean;
}

interface Format {
  readonly extensions: readonly string[];
  readonly letters?: string;
  readonly table?: TableName;
  readonly zipNumLayout?: 'tab' | 'meta';
}

export const FORMATS: Readonly<Record<FormatName, Format>> = {
  cdxj: { extensions: ['.cdxj'] },
  cdx: { extensions: ['.cdx'], letters: CDX11 },
  cdx9: { extensions: ['.cdx9'], letters: CDX9 },
  json: { extensions: ['.json', '.jsonl', '.ndjson'], table: 'json' },
  csv: { extensions: ['.csv'], table: 'csv' },
  parquet: { extensions: ['.parquet'], table: 'parquet' },
  zipnum: { extensions: ['.idx', '.summary'], zipNumLayout: 'tab' },
  'zipnum-meta': { extensions: [], zipNumLayout: 'meta' },
};

export function impliedFormat(
  destination: Destination,
  { format, legend, dataFile }: OutputOptions,
): FormatName | undefined {
  if (dataFile !== undefined) return 'zipnum-meta';
  if (format !== undefined) return format;
  const extension = typeof destination === 'string' ? extname(destination.replace(/\.gz$/, '')).toLowerCase() : '';
  const named = (Object.keys(FORMATS) as FormatName[]).find((name) => FORMATS[name].extensions.includes(extension));
  return legend !== undefined && named !== 'zipnum' ? 'cdx' : named;
}

/** Refuses options that are out of range, or that do not go with each other or with the format `name`. */
function checkOptions(name: FormatName, { legend, linesPerBlock, shardSize, dataFile, format }: OutputOptions): void {
  requireInteger('the number of lines in a block', linesPerBlock, 1);
  requireInteger('the shard size', shardSize, 1);
  const refuse = (reason: string): SurtkitError => new SurtkitError('bad-option', reason);
  if (legend !== undefined) checkLegend(legend.replace(/^\s*CDX\s/, ''));
  if (legend !== undefined && !FORMATS[name].letters) throw refuse(`a legend is for classic CDX, not for ${name}`);
  if (dataFile === undefined) return;
  if (shardSize !== undefined) throw refuse('one data file cannot be cut into shards');
  if (format !== undefined && choose('format', FORMATS, format).table) throw refuse(`a ZipNum cannot hold ${format}`);
}

/**
 * An index to be written. The caller converts lines with `lineFormat`, sorts them if needed, and passes them to
 * `write`.
 */
export class Output {
  readonly name: FormatName;
  readonly lineFormat: LineFormat;
  /** Where temporary files go by default. */
  readonly folder: string | undefined;
  readonly #format: Format;
  readonly #letters: string | undefined;

  /** Checks all that can be checked before the work starts. */
  constructor(
    private readonly destination: Destination,
    private readonly options: KeptFormat,
  ) {
    const { legend, dataFile, format, unnamedLegend } = options;
    this.name = impliedFormat(destination, options) ?? 'cdxj';
    this.#format = choose('format', FORMATS, this.name);
    checkOptions(this.name, options);
    // With a data file, the format that was asked for is that of the lines in the ZipNum's blocks.
    const { letters } = dataFile !== undefined && format !== undefined ? FORMATS[format] : this.#format;
    this.#letters = unnamedLegend ? undefined : (legend?.replace(/^\s*CDX\s/, '').trim() ?? letters);
    const columns = this.#letters === undefined ? unnamedLegend : parseLegend(this.#letters);
    this.lineFormat = new LineFormat(columns, this.#format.table);
    const path = typeof destination === 'string' ? checkOutput(destination) : destination;
    this.folder = isFile(path) ? dirname(path) : undefined;
  }

  get legend(): Legend | undefined {
    return this.lineFormat.legend;
  }

  get table(): TableName | undefined {
    return this.#format.table;
  }

  get needsOrder(): boolean {
    return this.#format.zipNumLayout !== undefined;
  }

  async *#withHeader(lines: Chunks): AsyncGenerator<Uint8Array> {
    let header = this.#letters === undefined ? [] : [Buffer.from(` CDX ${this.#letters}\n`)];
    for await (const chunk of lines) {
      yield* [...header, chunk];
      header = [];
    }
    yield* header;
  }

  /** Writes the lines to files that `publication` later puts in place. Tables are encoded on `pool`, if it is given. */
  async stage(publication: Publication, lines: Chunks, pool?: Pool, fields?: readonly string[]): Promise<void> {
    const { zipNumLayout, table } = this.#format;
    if (table) return this.stageRows(publication, encodeRows(lines, table, fields, pool), fields);
    if (zipNumLayout) {
      const { stageZipNum } = await import('./zipnum/writer.js');
      await stageZipNum(publication, lines, this.destination, zipNumLayout, this.options);
    } else await this.#stageBytes(publication, this.#withHeader(lines));
    this.#warnOfDroppedFields();
  }

  /** As `stage`, for a table whose rows are encoded already. `fields` chooses the columns of JSON and CSV. */
  async stageRows(
    publication: Publication,
    rows: AsyncIterable<EncodedRows>,
    fields?: readonly string[],
  ): Promise<void> {
    const writer = await loadTableWriter(this.table!);
    await this.#stageBytes(publication, writer.join(rows, fields, this.lineFormat.droppedFields));
    this.#warnOfDroppedFields();
  }

  #stageBytes(publication: Publication, bytes: Chunks): Promise<void> {
    const { destination, options } = this;
    // The publication itself compresses a destination that ends in `.gz`.
    const needsGzip = options.isGzipped && typeof destination === 'string' && !destination.endsWith('.gz');
    return publication.stage(destination, needsGzip ? gzipChunks(bytes) : printableOn(destination, bytes));
  }

  #warnOfDroppedFields(): void {
    const dropped = [...this.lineFormat.droppedFields].join(', ');
    if (this.lineFormat.droppedFields.size === 0) return;
    this.options.onWarning?.(`${this.name} has no column for these fields, which were left out: ${dropped}`);
  }

  /** Writes the lines and puts the output in place, in a publication of its own. */
  write(lines: Chunks, fields?: readonly string[]): Promise<void> {
    return publish(this.destination, this.options, (publication) => this.stage(publication, lines, undefined, fields));
  }
}
