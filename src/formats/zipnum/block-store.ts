import type { ByteString } from '../../core/byte-string.js';
import { FileSource } from '../../node/file.js';
import type { TemporaryFile } from '../../node/output/temporary-file.js';

const MAX_IN_MEMORY = 16_384;

/** A gzip member of a shard. */
export interface StoredBlock {
  /** The key and timestamp of its first line. */
  readonly position: ByteString;
  readonly offset: number;
  readonly length: number;
  readonly sha256: string;
}

function readBlocks(path: string, offset: number, length: number): StoredBlock[] {
  const file = new FileSource(path);
  try {
    return JSON.parse(new TextDecoder().decode(file.read(offset, length))) as StoredBlock[];
  } finally {
    file.close();
  }
}

/** Holds the summary entries of blocks, mostly on disk, until the shards are named and the summary can be written. */
export class BlockStore {
  #count = 0;
  #file: TemporaryFile | undefined;

  constructor(private readonly createFile: () => TemporaryFile) {}

  /** Stores some blocks' entries, and returns a function that loads them again. */
  async keep(blocks: StoredBlock[]): Promise<() => StoredBlock[]> {
    this.#count += blocks.length;
    if (this.#count <= MAX_IN_MEMORY) return () => blocks;
    this.#file ??= this.createFile();
    const { path, size: offset } = this.#file;
    await this.#file.write(Buffer.from(JSON.stringify(blocks)));
    // A closure made here would keep `blocks` alive, since the one above shares its scope.
    return readBlocks.bind(undefined, path, offset, this.#file.size - offset);
  }
}
