import { createReadStream } from 'node:fs';
import { detectContainer, type Container } from '../../archive/container.js';
import { openArchive, type ArchivePlace } from './archive-location.js';
import { Window } from '../../core/window.js';
import { SurtkitError } from '../../core/errors.js';
import { ARCHIVE_NAME } from '../../node/output/destination.js';
import { isUrl } from '../../source/location.js';
import { tryStat } from '../../node/folder.js';
import { openSource } from '../../node/locations.js';
import { Pace } from '../../core/pace.js';
import type { ByteSource } from '../../core/byte-source.js';
import { StreamSource } from '../../core/stream-source.js';
import { entryName, isZip, listZip, type ZipEntry } from '../../source/zip.js';
import { lostEntry, openDeflatedEntry, type CheckedStream } from '../../source/zip-entry.js';
import type { Input } from './inputs.js';
import type { Range, ReadOptions } from './range-task.js';

const MIN_RANGE = 1 << 20;
const MAX_RANGE = 32 << 20;
/** Opening a file costs about as much as reading this many bytes of it. */
const FILE_OVERHEAD = 8 << 10;

/** One thing to do for an input. */
export type Step = { readonly input: Input } & (
  | { readonly range: Range; readonly size: number }
  | { readonly openStream: () => Promise<CheckedStream>; readonly filename: string; readonly size: number }
  | { readonly error: unknown }
);

function sizeIfLocal({ source }: Input): number | undefined {
  if (typeof source !== 'string' || isUrl(source)) return undefined;
  const stats = tryStat(source);
  // A file that has gone fails in its turn, so that it costs no other.
  if (!stats) return 0;
  return stats.isFile() ? stats.size : undefined;
}

/** Cuts inputs into ranges. They get shorter towards the end, so that all threads finish together. */
export class Planner {
  /** Of all inputs, if all are local files. */
  readonly totalBytes: number | undefined;
  readonly #sizes: (number | undefined)[];
  #remaining: number;

  constructor(
    private readonly inputs: readonly Input[],
    private readonly threads: number,
    private readonly options: ReadOptions & { readonly rangeSize?: number },
  ) {
    this.#sizes = inputs.map(sizeIfLocal);
    this.#remaining = this.#sizes.reduce<number>((sum, size) => sum + (size ?? 0), 0);
    this.totalBytes = this.#sizes.includes(undefined) ? undefined : this.#remaining;
  }

  get #rangeSize(): number {
    const share = Math.ceil(this.#remaining / (4 * this.threads));
    return this.options.rangeSize ?? Math.max(MIN_RANGE, Math.min(MAX_RANGE, share));
  }

  async #containerOf(place: ArchivePlace): Promise<Container> {
    const source = await openArchive(place, this.options);
    return detectContainer(new Window(source, new Pace(this.options.signal))).finally(() => source.close?.());
  }

  async *#archiveSteps(input: Input, place: ArchivePlace, filename: string, size: number): AsyncGenerator<Step> {
    const container = size > this.#rangeSize ? await this.#containerOf(place) : undefined;
    let start = 0;
    do {
      const end = container && container !== 'snapshot' ? Math.min(size, start + this.#rangeSize) : size;
      this.#remaining -= end - start;
      yield { input, size: end - start, range: { place, filename, container, start, end, isGuess: start > 0 } };
      start = end;
    } while (start < size);
  }

  async *#inputSteps(input: Input, localSize: number | undefined): AsyncGenerator<Step> {
    const { source: location, filename } = input;
    if (typeof location !== 'string' || (localSize === undefined && !isUrl(location))) {
      const openStream = async (): Promise<ByteSource> =>
        typeof location === 'string'
          ? new StreamSource(createReadStream(location), location)
          : new StreamSource(location, filename === '-' ? 'standard input' : filename);
      yield { input, openStream, filename, size: 0 };
      return;
    }
    const file: ByteSource & { version: string | undefined } = await openSource(location, this.options);
    let entries: ZipEntry[] | undefined;
    try {
      entries = isZip(await file.read(0, 4))
        ? await listZip(file, (path) => ARCHIVE_NAME.test(path) && !/(?:^|\/)\./.test(path))
        : undefined;
    } finally {
      await file.close?.();
    }
    if (localSize === undefined) this.#remaining += file.size;
    if (entries?.length === 0)
      throw new SurtkitError('unsupported', 'the ZIP file holds no WARC or ARC', { file: file.name });
    const known = { size: file.size, version: file.version };
    if (!entries) {
      yield* this.#archiveSteps(input, { location, known }, filename, file.size);
      return;
    }
    for (const entry of entries)
      yield* this.#entrySteps(input, { location, known, entry }, entryName(filename, entry.path));
  }

  async *#entrySteps(input: Input, place: ArchivePlace & { entry: ZipEntry }, filename: string): AsyncGenerator<Step> {
    const { entry } = place;
    const size = entry.storedSize;
    try {
      await (await openArchive(place, this.options)).close?.();
    } catch (error) {
      if (!(error instanceof SurtkitError) || error.code !== 'damaged') throw error;
      yield { input, filename, size, openStream: async () => lostEntry(error.file!, entry, error.reason) };
      return;
    }
    const openStream = async (): Promise<CheckedStream> =>
      openDeflatedEntry(await openArchive(place, this.options), entry);
    if (entry.isDeflated) yield { input, filename, size, openStream };
    else yield* this.#archiveSteps(input, place, filename, size);
  }

  /** Steps in order. Those that come together are ranges that make one task. */
  async *batches(): AsyncGenerator<Step[]> {
    let batch: Step[] = [];
    let load = 0;
    for (const [i, input] of this.inputs.entries()) {
      try {
        for await (const step of this.#inputSteps(input, this.#sizes[i])) {
          if (!('range' in step) && batch.length > 0) yield batch.splice(0);
          batch.push(step);
          load += 'range' in step ? step.size + FILE_OVERHEAD : Infinity;
          if (load < this.#rangeSize / 4) continue;
          yield batch;
          [batch, load] = [[], 0];
        }
      } catch (error) {
        if (batch.length > 0) yield batch.splice(0);
        yield [{ input, error }];
      }
    }
    if (batch.length > 0) yield batch;
  }
}
