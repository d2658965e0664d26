import { readInPieces, type ByteSource } from '../../core/byte-source.js';
import type { ByteString } from '../../core/byte-string.js';
import { collectBytes } from '../../core/bytes.js';
import { SurtkitError } from '../../core/errors.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import type { Runtime } from '../../core/runtime.js';
import { LOG_START, readBatches } from './log.js';
import { parseManifest, type Manifest } from './manifest.js';

const MAX_FILE = 256 << 20;
const MAX_ATTEMPTS = 20;

/** What a collection holds at one moment. It never changes. */
export interface CollectionState {
  readonly manifest: Manifest;
  /** The changes in the log. */
  readonly changes: readonly ByteString[];
  /** Where the log's last whole batch ends. */
  readonly logEnd: number;
}

/** Follows a collection's manifest and log. A remote collection stays as it was when it was opened. */
export class StateReader {
  /** The manifest is kept open, so that its replacement cannot reuse the inode and go unnoticed. */
  #manifestFile: ByteSource | undefined;
  #logFile: ByteSource | undefined;
  #state: CollectionState | undefined;

  constructor(
    readonly location: string,
    private readonly runtime: Runtime,
    private readonly options: RemoteOptions,
  ) {}

  /** Whether the files are no longer those that were last read. */
  get isStale(): boolean {
    return !this.#state || this.isReplaced || this.#logFile!.isStale?.() === true;
  }

  get isReplaced(): boolean {
    return !this.#manifestFile || this.#manifestFile.isStale?.() === true;
  }

  async #readManifest(): Promise<CollectionState> {
    await this.#manifestFile?.close?.();
    this.#manifestFile = undefined;
    const file = await this.runtime.open(this.location, this.options);
    this.#manifestFile = file;
    const manifest = parseManifest(await collectBytes(readInPieces(file, 1 << 20), MAX_FILE, file.name), file.name);
    return { manifest, changes: [], logEnd: LOG_START.length };
  }

  async #readLog(known: CollectionState): Promise<CollectionState> {
    await this.#logFile?.close?.();
    const file = await this.runtime.open(this.runtime.resolve(this.location, known.manifest.log), this.options);
    this.#logFile = file;
    const start = await file.read(0, LOG_START.length);
    if (this.runtime.toText(start) !== LOG_START || file.size > MAX_FILE) {
      throw new SurtkitError('unreadable', 'not the log of a collection', { file: file.name });
    }
    if (file.size <= known.logEnd) return known;
    await this.runtime.loadDecoders();
    const bytes = await file.read(known.logEnd, file.size - known.logEnd);
    const { changes, length } = readBatches(bytes, { file: file.name, offset: known.logEnd }, this.runtime);
    return { manifest: known.manifest, changes: known.changes.concat(changes), logEnd: known.logEnd + length };
  }

  /** Reads what has changed. Calls must not overlap. */
  async read(): Promise<CollectionState> {
    for (let attempt = 1; this.isStale; attempt++) {
      const known = this.isReplaced ? undefined : this.#state;
      this.#state = undefined;
      try {
        this.#state = await this.#readLog(known ?? (await this.#readManifest()));
        break;
      } catch (error) {
        // A writer may have replaced the manifest and deleted its log, or truncated an incomplete batch off the log.
        const wasOvertaken = this.#manifestFile && (this.isReplaced || this.#logFile?.isStale?.());
        if (!wasOvertaken || attempt === MAX_ATTEMPTS) throw error;
      }
    }
    return this.#state!;
  }

  async close(): Promise<void> {
    await this.#manifestFile?.close?.();
    await this.#logFile?.close?.();
  }
}
