import { createHash } from 'node:crypto';
import { ZipWriter } from '@zip.js/zip.js';
import { bytesSource, readInPieces, type ByteSource } from '../../core/byte-source.js';
import type { TemporaryFile } from '../../node/output/temporary-file.js';

/** The descriptive metadata of a WACZ. */
export interface PackageMetadata {
  /** The collection's name, in one line. */
  readonly title?: string;
  /** A longer text about the collection, in Markdown. */
  readonly description?: string;
}

/** A file as `datapackage.json` lists it. */
interface PackageResource {
  readonly name: string;
  readonly path: string;
  readonly hash: string;
  readonly bytes: number;
  /** Without this, validators of data packages take a file of JSON lines for a table. */
  readonly type: 'file';
}

const PIECE_SIZE = 1 << 20;
const MANIFEST = 'datapackage.json';

const jsonSource = (value: object): ByteSource =>
  bytesSource(Buffer.from(`${JSON.stringify(value, undefined, 2)}\n`), MANIFEST);

/** The ZIP file of a WACZ, with its manifest. Nothing is compressed, so that every file can be read in ranges. */
export class PackageZip {
  readonly #zip: ZipWriter<unknown>;
  readonly #resources: PackageResource[] = [];

  constructor(
    file: TemporaryFile,
    private readonly signal: AbortSignal | undefined,
  ) {
    const writable = new WritableStream<Uint8Array>({ write: (bytes) => file.write(bytes) });
    this.#zip = new ZipWriter(writable, { level: 0, useWebWorkers: false });
  }

  /** Returns the hash of what was stored. */
  async #store(path: string, source: ByteSource): Promise<string> {
    const hasher = createHash('sha256');
    const pieces = readInPieces(source, PIECE_SIZE);
    const readable = new ReadableStream<Uint8Array>({
      pull: async (controller) => {
        this.signal?.throwIfAborted();
        const piece = await pieces.next();
        if (piece.done) return controller.close();
        hasher.update(piece.value);
        controller.enqueue(piece.value);
      },
    });
    // The size tells the library whether the entry needs ZIP64.
    const content = { readable, size: source.size };
    await this.#zip.add(path, content);
    return `sha256:${hasher.digest('hex')}`;
  }

  async add(path: string, source: ByteSource): Promise<void> {
    const hash = await this.#store(path, source);
    // A data package allows few characters in a name. Others become their code points, so that names stay distinct.
    const name = path
      .slice(path.indexOf('/') + 1)
      .toLowerCase()
      .replace(/[^\w.-]/gu, (character) => `/${character.codePointAt(0)!.toString(16)}-`);
    this.#resources.push({ name, path, hash, bytes: source.size, type: 'file' });
  }

  /** Adds the manifest and its digest, and ends the file. */
  async finish({ title, description }: PackageMetadata): Promise<void> {
    const manifest = {
      profile: 'data-package',
      wacz_version: '1.1.1',
      title,
      description,
      created: new Date().toISOString(),
      software: 'surtkit',
      // ReplayWeb.page takes the title and the description from here.
      metadata: { title, desc: description },
      resources: this.#resources,
    };
    const hash = await this.#store(MANIFEST, jsonSource(manifest));
    await this.#store('datapackage-digest.json', jsonSource({ path: MANIFEST, hash }));
    await this.#zip.close();
  }
}
