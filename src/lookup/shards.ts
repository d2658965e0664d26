import type { Block } from '../cdx/zipnum-summary.js';
import { readInPieces, whenReady, type ByteSource } from '../core/byte-source.js';
import type { ByteString } from '../core/byte-string.js';
import { collectBytes } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import { isTransientStatus } from '../http/retry.js';
import { isUrl, lastSegment } from '../source/location.js';
import type { IndexContext } from './context.js';
import { LocatedFile, type FileReference } from './file-reference.js';
import type { Eager } from './scan.js';

const MAX_LOC_SIZE = 64 << 20;
const MAX_HELD_SHARDS = 500;
const MAX_BLOCK_SIZE = 256 << 20;

const isMissing = (error: unknown): error is SurtkitError =>
  error instanceof SurtkitError && (error.code === 'not-found' || error.code === 'unreadable');

/**
 * Whether an error leaves it unknown if a file exists. A 403 counts as missing, as from a server that forbids listing.
 */
const isServerFailure = ({ status }: SurtkitError): boolean => status === undefined || isTransientStatus(status);

/** Reads the `.loc` file beside a summary, which lists the locations to try for each shard. */
async function readLoc(summary: FileReference): Promise<Map<string, string[]>> {
  const name = summary.baseName.replace(/(?:\.[^.]*)?$/, '.loc');
  try {
    const source = await summary.sibling(name).open();
    const bytes = await collectBytes(readInPieces(source, 1 << 20), MAX_LOC_SIZE, source.name);
    const rows = new TextDecoder()
      .decode(bytes)
      .split(/\r?\n/)
      .map((line) => line.split('\t').filter(Boolean));
    return new Map(rows.filter((row) => row.length > 0).map(([part, ...locations]) => [part, locations]));
  } catch (error) {
    const isRemote = summary instanceof LocatedFile && isUrl(summary.name);
    if (!isMissing(error) || (isRemote && isServerFailure(error))) throw error;
    return new Map();
  }
}

/** The compressed blocks of one ZipNum, wherever its shards are. */
export class Shards {
  /** The source that was found for each shard, by the shard's name in the summary. */
  readonly #found = new Map<string, ByteSource>();

  private constructor(
    private readonly summary: FileReference,
    private readonly locations: Map<string, string[]>,
    private readonly context: IndexContext,
  ) {}

  /** `metaShard` is the file that a `!meta` line names. */
  static async open(summary: FileReference, metaShard: string | undefined, context: IndexContext): Promise<Shards> {
    if (metaShard === undefined) return new Shards(summary, await readLoc(summary), context);
    // cdxj-indexer records the name as it was typed, and may add an extension that the file lacks.
    const base = lastSegment(metaShard);
    const others = isUrl(summary.name) ? [] : await readLoc(summary);
    const named = [base, metaShard, base.replace(/\.cdxj\.gz$/, '')];
    return new Shards(summary, new Map([...others, ['', named]]), context);
  }

  /** The base names that the shard files may have. */
  get names(): string[] {
    return [...this.locations.values()].flat().map(lastSegment);
  }

  /**
   * Opens the local shards now, so that they stay readable if the index is replaced. A missing one fails only when
   * read.
   */
  async hold(): Promise<void> {
    for (const [part, locations] of [...this.locations].slice(0, MAX_HELD_SHARDS)) {
      if (!locations.some(isUrl)) await this.#find(part, 0, 0).catch(() => undefined);
    }
  }

  #read(part: string, offset: number, length: number): Eager<Uint8Array> {
    return this.#found.get(part)?.read(offset, length) ?? this.#find(part, offset, length);
  }

  /** Tries a shard's locations in order, and reads from the first that works. */
  async #find(part: string, offset: number, length: number): Promise<Uint8Array> {
    let failure: SurtkitError | undefined;
    for (const place of this.summary.shardFiles(this.locations.get(part) ?? [part, `${part}.gz`], part)) {
      try {
        const source = await place().open();
        const bytes = await source.read(offset, length);
        this.#found.set(part, source);
        return bytes;
      } catch (error) {
        if (!isMissing(error)) throw error;
        failure ??= error;
      }
    }
    throw (
      failure ??
      new SurtkitError('unreadable', `its .loc gives no location for the part "${part}"`, { file: this.summary.name })
    );
  }

  nameOf({ part }: Block): string {
    return this.#found.get(part)?.name ?? this.summary.name;
  }

  #inflate(block: Block, bytes: Uint8Array): Eager<Uint8Array> {
    const fail = (): never => {
      const reason =
        'not a sound gzip block of at most 256 MiB; the shard is damaged or does not belong to this summary';
      throw new SurtkitError('damaged', reason, { file: this.nameOf(block), offset: block.offset });
    };
    try {
      const inflated = this.context.runtime.gunzip(bytes);
      return inflated instanceof Promise ? inflated.catch(fail) : inflated;
    } catch {
      return fail();
    }
  }

  /**
   * Returns a loader for each of the adjacent blocks. The first call reads them all, and each call inflates its own.
   */
  read(blocks: readonly Block[]): (() => Eager<Uint8Array>)[] {
    const start = Math.min(...blocks.map(({ offset }) => offset));
    const length = Math.max(...blocks.map((block) => block.offset + block.length)) - start;
    if (length > MAX_BLOCK_SIZE)
      throw new SurtkitError('too-large', 'a block is larger than the limit of 256 MiB', { file: this.summary.name });
    let stored: Eager<Uint8Array> | undefined;
    return blocks.map((block) => () => {
      stored ??= this.#read(block.part, start, length);
      const from = block.offset - start;
      return whenReady(stored, (bytes) => this.#inflate(block, bytes.subarray(from, from + block.length)));
    });
  }

  text(block: Block, load: () => Eager<Uint8Array>): Eager<ByteString> {
    const { blocks, runtime } = this.context;
    const loadText = (): Eager<ByteString> => whenReady(load(), (bytes) => runtime.toText(bytes));
    return blocks.get(`${block.offset} ${block.part} ${this.summary.id}`, loadText);
  }
}

const areAdjacent = (a: Block, b: Block): boolean =>
  a.part === b.part && (a.offset + a.length === b.offset || b.offset + b.length === a.offset);

/** Removes and returns the leading blocks that are adjacent in one shard: at least one, and up to `maxLength` bytes. */
export function takeAdjacent(blocks: Block[], maxLength: number): Block[] {
  let count = 1;
  for (let length = blocks[0].length; count < blocks.length; count++) {
    length += blocks[count].length;
    if (length > maxLength || !areAdjacent(blocks[count - 1], blocks[count])) break;
  }
  return blocks.splice(0, count);
}
