import type { ByteSource } from '../core/byte-source.js';
import { SpillFile } from './spill.js';

const FILE_COUNT = 8;

/** Where a run lies. It is split into equal sections, one in each file, all at the same offset. */
interface RunPlace {
  readonly fileOffset: number;
  readonly sectionSize: number;
}

/** Some bytes of a run, with the number of the file that holds them and their offset there. */
interface FilePiece {
  readonly bytes: Uint8Array;
  readonly file: number;
  readonly fileOffset: number;
}

/** Splits the bytes at `offset` in a run at its section boundaries. */
function piecesAt({ fileOffset, sectionSize }: RunPlace, offset: number, bytes: Uint8Array): FilePiece[] {
  const pieces: FilePiece[] = [];
  for (let start = 0; start < bytes.length;) {
    const file = Math.floor((offset + start) / sectionSize);
    const within = (offset + start) % sectionSize;
    const piece = bytes.subarray(start, start + sectionSize - within);
    pieces.push({ bytes: piece, file, fileOffset: fileOffset + within });
    start += piece.length;
  }
  return pieces;
}

/**
 * Sorted runs in temporary files, to be read once after all are written. The first file holds the start of every run,
 * and the last file their ends. A merge therefore finishes and frees the files one by one, which makes room for its
 * output on disk and in the page cache.
 */
export class SpilledRuns {
  readonly #files: SpillFile[] = [];
  readonly #unreadBytes = new Array<number>(FILE_COUNT).fill(0);
  #fileSize = 0;

  constructor(private readonly folder: string) {}

  /** Writes a run of at most `maxSize` bytes. */
  async add(chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>, maxSize: number): Promise<ByteSource> {
    while (this.#files.length < FILE_COUNT) this.#files.push(await SpillFile.create(this.folder));
    const place = { fileOffset: this.#fileSize, sectionSize: Math.ceil(maxSize / FILE_COUNT) };
    this.#fileSize += place.sectionSize;
    let size = 0;
    for await (const chunk of chunks) {
      await Promise.all(piecesAt(place, size, chunk).map((piece) => this.#write(piece)));
      size += chunk.length;
    }
    const read = async (offset: number, length: number, scratch?: Uint8Array): Promise<Uint8Array> => {
      const bytes = (scratch ?? Buffer.allocUnsafe(length)).subarray(0, Math.max(0, Math.min(length, size - offset)));
      for (const piece of piecesAt(place, offset, bytes)) await this.#read(piece);
      return bytes;
    };
    return { name: this.#files[0].name, size, read };
  }

  #write({ bytes, file, fileOffset }: FilePiece): Promise<void> {
    this.#unreadBytes[file] += bytes.length;
    return this.#files[file].write(bytes, fileOffset);
  }

  async #read({ bytes, file, fileOffset }: FilePiece): Promise<void> {
    this.#files[file].read(fileOffset, bytes.length, bytes);
    this.#unreadBytes[file] -= bytes.length;
    if (this.#unreadBytes[file] === 0) await this.#files[file].close();
  }

  async close(): Promise<void> {
    await Promise.all(this.#files.map((file) => file.close()));
  }
}
