import { createReadStream } from 'node:fs';
import { LF } from '../cdx/line.js';
import { sliceSource, type ByteSource } from '../core/byte-source.js';
import { SurtkitError } from '../core/errors.js';
import { Pace } from '../core/pace.js';
import type { ReportOptions } from '../core/reporting.js';
import type { LiveTable } from '../lookup/collection/live-table.js';
import { openCollections } from '../lookup/collection/location.js';
import { EVERYTHING } from '../lookup/scan.js';
import { linesAsStream } from './line-stream.js';
import { IndexContext } from '../lookup/context.js';
import { discover, refuseIdleShardsAt, type IndexFile, type IndexLocation } from '../lookup/index-files.js';
import { Opener, type ReachOptions } from '../lookup/file-reference.js';
import { asBuffer } from '../node/file.js';
import { listFolder, statFile } from '../node/locations.js';
import { toIndexLocations } from '../node/open-index.js';
import { nodeRuntime } from '../node/runtime.js';
import { displayName, isUrl } from '../source/location.js';
import { toStoredInputs, type IndexInput, type StoredInput } from './capture-input.js';
import { chunksOfFile, chunksOfStream, type IndexChunk } from './index-chunks.js';

export type { IndexInput };

/** Options of the functions that read whole indexes. */
export interface ScanOptions extends ReachOptions, ReportOptions {
  /**
   * Split each file into `parts` equal parts, and read only the one numbered `part`.
   * @internal
   */
  readonly share?: readonly [part: number, parts: number];
}

const TABLE_NAME = /(?<!damage)\.(?:jsonl?|ndjson|csv|parquet)$/i;

const isStream = (input: StoredInput): input is AsyncIterable<Uint8Array> =>
  typeof input === 'object' && Symbol.asyncIterator in input;

function isPipe(location: IndexLocation): location is string {
  const stats = typeof location === 'string' && !isUrl(location) ? statFile(location) : undefined;
  return stats !== undefined && !stats.isFile() && !stats.isDirectory();
}

async function lineStartFrom(source: ByteSource, offset: number): Promise<number> {
  for (let at = offset - 1; at >= 0 && at < source.size; at += 4096) {
    const found = asBuffer(await source.read(at, 4096)).indexOf(LF);
    if (found !== -1) return at + found + 1;
  }
  return offset === 0 ? 0 : source.size;
}

/** One of a file's equal parts. A format that cannot be split at line ends goes whole into the first part. */
async function shareOf(file: IndexFile, [part, parts]: readonly [number, number]): Promise<IndexFile[]> {
  const { source, head } = file;
  if (!['lines', 'unkeyed', 'json', 'summary'].includes(head.kind)) return part === 0 ? [file] : [];
  const [start, end] = await Promise.all(
    [part, part + 1].map((cut) => lineStartFrom(source, Math.floor((source.size * cut) / parts))),
  );
  return [{ ...file, source: sliceSource(source, start, end - start) }];
}

/** Reads indexes from start to end, and reports progress. */
export class IndexReader {
  readonly #opener: Opener;
  readonly #context = new IndexContext(nodeRuntime);
  readonly #pace: Pace;
  files: IndexFile[] = [];
  #streams: [AsyncIterable<Uint8Array>, string][] = [];
  #collections: LiveTable[] = [];
  #bytes = 0;
  #totalBytes: number | undefined;

  private constructor(private readonly options: ScanOptions) {
    this.#opener = new Opener(nodeRuntime, options);
    this.#pace = new Pace(options.signal);
  }

  static async use<Result>(
    inputs: IndexInput | readonly IndexInput[],
    options: ScanOptions,
    work: (reader: IndexReader) => Promise<Result>,
  ): Promise<Result> {
    const reader = new IndexReader(options);
    try {
      await reader.#open(toStoredInputs(inputs));
      return await work(reader);
    } finally {
      await reader.#opener.close();
      for (const collection of reader.#collections) await collection.close();
    }
  }

  async #open(inputs: readonly StoredInput[]): Promise<void> {
    if (inputs.length === 0) throw new SurtkitError('bad-option', 'no index was given');
    const { share } = this.options;
    const given = toIndexLocations(inputs.filter((input) => !isStream(input)) as IndexLocation[]);
    const { collections, others: locations } = await openCollections(given, nodeRuntime, this.options);
    this.#collections = collections;
    for (const collection of collections) {
      if (share)
        throw new SurtkitError('unsupported', 'a collection cannot be read in shares', { file: collection.location });
      const lines = await linesAsStream(collection.scan(EVERYTHING, false));
      if (lines) this.#streams.push([lines.chunks, displayName(collection.location)]);
    }
    const files = await discover(
      locations.filter((location) => !isPipe(location)),
      this.#opener,
      this.#context,
    );
    refuseIdleShardsAt(files, this.options);
    this.files = share ? (await Promise.all(files.map((file) => shareOf(file, share)))).flat() : files;
    for (const location of locations) {
      if (typeof location === 'string' && !isUrl(location)) await this.#warnOfTables(location);
    }
    for (const stream of inputs.filter(isStream)) this.#streams.push([stream, 'standard input']);
    for (const path of locations.filter(isPipe)) this.#streams.push([createReadStream(path), path]);
    if (this.#streams.length === 0) this.#totalBytes = this.files.reduce((sum, { source }) => sum + source.size, 0);
  }

  async #warnOfTables(folder: string): Promise<void> {
    const table = (await listFolder(folder, {}))?.find((path) => TABLE_NAME.test(path));
    if (table === undefined) return;
    this.options.onWarning?.(
      `${folder}: JSON, CSV and Parquet are read only if named, so ${table} and its like were passed over`,
    );
  }

  /** The manifests of the collections among the inputs. */
  get manifests(): string[] {
    return this.#collections.map(({ location }) => location);
  }

  readonly countRead = (bytes: number): void => {
    this.#bytes += bytes;
    this.options.onProgress?.({ bytes: this.#bytes, totalBytes: this.#totalBytes });
  };

  /** Like `chunks` for one file, but without counting as progress. Use it to inspect the file's start. */
  peek(file: IndexFile): AsyncGenerator<IndexChunk> {
    return chunksOfFile(file, this.#context, () => undefined);
  }

  /** The chunks of `files`, and then those of the streams. */
  async *chunks(files = this.files): AsyncGenerator<IndexChunk> {
    for (const file of files) {
      for await (const chunk of chunksOfFile(file, this.#context, this.countRead, this.options.onWarning)) {
        yield chunk;
        if (this.#pace.isDue) await this.#pace.pause();
      }
    }
    for (const [stream, name] of this.#streams) {
      for await (const chunk of chunksOfStream(stream, { name }, this.options.onWarning)) {
        this.countRead(chunk.bytes.length);
        yield chunk;
      }
    }
  }
}
