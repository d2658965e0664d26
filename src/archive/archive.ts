import type { ByteSource } from '../core/byte-source.js';
import { DamageKeeper, requireInteger, SurtkitError, type Damage } from '../core/errors.js';
import { checkArgument, checkOptions, FUNCTION, NUMBER, TEXT, type OptionTable } from '../core/options.js';
import type { RemoteOptions } from '../core/remote-options.js';
import type { Runtime } from '../core/runtime.js';
import { REMOTE_OPTIONS } from '../http/option-tables.js';
import { entryName } from '../source/entry-name.js';
import { baseNameOf, openInput, type ByteInput } from '../source/input.js';
import { openEntry, type EntrySource } from '../source/zip-entry.js';
import type { ZipEntry } from '../source/zip.js';
import { ArchiveFile } from './archive-file.js';
import { archivesInPackage } from './package.js';
import { QuirkCounter } from './quirks.js';
import type { ArchiveRecord } from './record.js';

/** Options of {@link openArchive}. */
export interface ArchiveOptions extends RemoteOptions {
  /** Called for each unreadable range of bytes. Without it, `records` throws after the last intact record. */
  readonly onDamage?: (damage: Damage) => void;
  /** Called with a message for each kind of irregularity that lost no record. */
  readonly onWarning?: (message: string) => void;
}

const ARCHIVE_OPTIONS: OptionTable<ArchiveOptions> = { ...REMOTE_OPTIONS, onDamage: FUNCTION, onWarning: FUNCTION };

/** An open WARC, ARC, WACZ or saved page. */
export class Archive {
  /** The name that an index gives the archive, or for a package those of the archives in it. */
  readonly filenames: readonly string[];
  /** Reads the source if it is not a package. One object is kept, since it holds the position in a stream. */
  readonly #file: ArchiveFile;

  private constructor(
    private readonly source: ByteSource,
    private readonly entries: readonly ZipEntry[] | undefined,
    private readonly runtime: Runtime,
    private readonly options: ArchiveOptions,
  ) {
    const name = baseNameOf(source.name);
    this.filenames = entries?.map(({ path }) => entryName(name, path)) ?? [name];
    this.#file = new ArchiveFile(source, name, runtime, options.signal);
  }

  /** @internal */
  static async open(input: ByteInput, options: ArchiveOptions, runtime: Runtime): Promise<Archive> {
    checkOptions(options, ARCHIVE_OPTIONS);
    const source = await openInput(input, runtime, options);
    try {
      return new Archive(source, await archivesInPackage(source), runtime, options);
    } catch (error) {
      await source.close?.();
      throw error;
    }
  }

  async #openFile(number: number): Promise<ArchiveFile> {
    if (!this.entries) return this.#file;
    const source = await openEntry(this.source, this.entries[number], this.runtime);
    return new ArchiveFile(source, this.filenames[number], this.runtime, this.options.signal);
  }

  /** The intact records in order. Reading goes on after damage, as it does for an index. */
  async *records(): AsyncGenerator<ArchiveRecord, void> {
    const keeper = new DamageKeeper(this.options.onDamage);
    const onDamage = keeper.report;
    const quirks = new QuirkCounter();
    for (const number of this.filenames.keys()) {
      const file = await this.#openFile(number);
      const onQuirk = (cause: string, offset: number): void =>
        quirks.add({ cause, file: file.source.name, offset, count: 1 });
      yield* file.records({ onDamage, onQuirk });
      for (const damage of (file.source as EntrySource).damage ?? []) onDamage(damage);
    }
    for (const warning of quirks.warnings) this.options.onWarning?.(warning);
    keeper.throwUnreported();
  }

  /** The record that starts at an offset. In a package of several archives, `filename` says which one is meant. */
  async recordAt(offset: number, filename?: string): Promise<ArchiveRecord> {
    checkArgument('the offset', offset, NUMBER);
    if (filename !== undefined) checkArgument('the filename', filename, TEXT);
    requireInteger('the offset', offset, 0);
    const isMeant = (name: string): boolean =>
      filename === undefined || name === filename || name.endsWith(`#archive/${filename}`);
    const meant = this.entries ? this.filenames.filter(isMeant) : this.filenames;
    if (meant.length !== 1) {
      const reason = `name one of the package's archives: ${this.filenames.slice(0, 10).join(', ')}`;
      throw new SurtkitError('bad-option', reason, { file: this.source.name });
    }
    const file = await this.#openFile(this.filenames.indexOf(meant[0]));
    return file.recordAt(offset);
  }

  async close(): Promise<void> {
    await this.source.close?.();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
