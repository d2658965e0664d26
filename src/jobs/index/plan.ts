import { detectContainer, type Container } from '../../archive/container.js';
import { archivesInPackage } from '../../archive/package.js';
import { Window } from '../../core/window.js';
import { archivesIn, type SequentialArchive } from '../../indexer/in-order.js';
import type { ReadOptions } from '../../indexer/index-inputs.js';
import { tryStat } from '../../node/folder.js';
import { openSource } from '../../node/locations.js';
import { nodeRuntime } from '../../node/runtime.js';
import { entryName } from '../../source/entry-name.js';
import { openInput, STREAM_FILENAME } from '../../source/input.js';
import { isUrl } from '../../source/location.js';
import type { EntrySource } from '../../source/zip-entry.js';
import type { ZipEntry } from '../../source/zip.js';
import { reopenArchive, stateOf, type ArchiveLocation } from './archive-location.js';
import type { Input } from './inputs.js';
import type { ArchiveRange } from './range-task.js';

const MIN_RANGE = 1 << 20;
const MAX_RANGE = 32 << 20;
/** Opening a file costs about as much as reading this many bytes of it. */
const FILE_OVERHEAD = 8 << 10;

/** One thing to do for an input. */
export type WorkItem =
  | { readonly kind: 'range'; readonly input: Input; readonly range: ArchiveRange }
  | { readonly kind: 'stream'; readonly input: Input; readonly stream: SequentialArchive }
  | { readonly kind: 'failure'; readonly input: Input; readonly error: unknown };

function sizeIfLocal({ source }: Input): number | undefined {
  if (typeof source !== 'string' || isUrl(source)) return undefined;
  const stats = tryStat(source);
  // A missing file counts as empty here. It fails when its turn comes, which leaves the other inputs unaffected.
  if (!stats) return 0;
  return stats.isFile() ? stats.size : undefined;
}

/** Cuts inputs into ranges. They get shorter towards the end, so that all threads finish together. */
export class RangePlanner {
  /** The size of all inputs, if all are local files. */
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

  async #containerOf(archive: ArchiveLocation): Promise<Container> {
    const source = await reopenArchive(archive, this.options);
    try {
      return await detectContainer(await Window.open(source, nodeRuntime, this.options.signal));
    } finally {
      await source.close?.();
    }
  }

  async *#cut(input: Input, archive: ArchiveLocation, filename: string, size: number): AsyncGenerator<WorkItem> {
    const container = size > this.#rangeSize ? await this.#containerOf(archive) : undefined;
    const canBeCut = container !== undefined && container !== 'snapshot';
    let start = 0;
    do {
      const end = canBeCut ? Math.min(size, start + this.#rangeSize) : size;
      this.#remaining -= end - start;
      yield { kind: 'range', input, range: { archive, filename, container, start, end, isGuess: start > 0 } };
      start = end;
    } while (start < size);
  }

  async *#itemsOfEntry(input: Input, archive: ArchiveLocation, entry: ZipEntry): AsyncGenerator<WorkItem> {
    const filename = entryName(input.filename, entry.path);
    const open = (): Promise<EntrySource> => reopenArchive(archive, this.options);
    const source = await open();
    await source.close?.();
    if (source.earliest === undefined) yield* this.#cut(input, archive, filename, entry.storedSize);
    else yield { kind: 'stream', input, stream: { open, filename, storedSize: entry.storedSize } };
  }

  async *#itemsOf(input: Input, localSize: number | undefined): AsyncGenerator<WorkItem> {
    const { source: location, filename } = input;
    if (typeof location !== 'string' || (localSize === undefined && !isUrl(location))) {
      const name = filename === STREAM_FILENAME ? 'standard input' : filename;
      const source = await openInput(location, nodeRuntime, this.options, name);
      for (const stream of await archivesIn(source, filename, nodeRuntime)) yield { kind: 'stream', input, stream };
      return;
    }
    const file = await openSource(location, this.options);
    const entries = await archivesInPackage(file).finally(() => !file.remote && file.close());
    if (localSize === undefined) this.#remaining += file.size;
    const state = stateOf(file);
    if (!entries) yield* this.#cut(input, { location, state }, filename, file.size);
    for (const entry of entries ?? []) yield* this.#itemsOfEntry(input, { location, state, entry }, entry);
  }

  async *#items(): AsyncGenerator<WorkItem> {
    for (const [i, input] of this.inputs.entries()) {
      try {
        yield* this.#itemsOf(input, this.#sizes[i]);
      } catch (error) {
        yield { kind: 'failure', input, error };
      }
    }
  }

  /** The work in order. A batch is either ranges that make one task, or one other item. */
  async *batches(): AsyncGenerator<WorkItem[]> {
    const batch: WorkItem[] = [];
    let load = 0;
    for await (const item of this.#items()) {
      if (item.kind !== 'range' && batch.length > 0) yield batch.splice(0);
      batch.push(item);
      load += item.kind === 'range' ? item.range.end - item.range.start + FILE_OVERHEAD : Infinity;
      if (load < this.#rangeSize / 4) continue;
      yield batch.splice(0);
      load = 0;
    }
    if (batch.length > 0) yield batch;
  }
}
