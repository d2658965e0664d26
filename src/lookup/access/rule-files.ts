import { blobSource, readInPieces, type ByteSource } from '../../core/byte-source.js';
import { collectBytes } from '../../core/bytes.js';
import { SurtkitError } from '../../core/errors.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import type { Runtime } from '../../core/runtime.js';
import { displayName, isUrl } from '../../source/location.js';
import type { Eager } from '../scan.js';
import { RuleSet } from './rule-set.js';
import { parseRules, type RuleText } from './rule.js';

const MAX_SIZE = 64 << 20;
/** A remote file is read again when it has been in use for this many milliseconds. */
const REMOTE_LIFETIME = 60_000;
/** A file that has just changed may be half written, so it must stay the same for this many milliseconds. */
const SETTLING_TIME = 50;
const MAX_READINGS = 40;

/** Files that make one set of rules, and are read again when they change. */
export class RuleFiles {
  #loaded: { readonly version: string; readonly rules: Eager<RuleSet> } | undefined;
  /** The files' text, as last read. */
  texts: readonly RuleText[] = [];

  constructor(
    private readonly places: readonly (string | Blob)[],
    /** Whether a file that is not there means no rules. */
    private readonly isOptional: boolean,
    private readonly options: RemoteOptions,
    private readonly runtime: Runtime,
  ) {}

  #versionOf(place: string | Blob): string {
    if (typeof place !== 'string') return '';
    if (isUrl(place)) return String(Math.floor(Date.now() / REMOTE_LIFETIME));
    return this.runtime.versionOf?.(place) ?? '';
  }

  #version(): string {
    return this.places.map((place) => this.#versionOf(place)).join('\n');
  }

  /** Whether a file is really missing. A broken symbolic link counts as unreadable instead. */
  #isAbsent(place: string | Blob, { code }: SurtkitError): boolean {
    return code === 'not-found' && typeof place === 'string' && (isUrl(place) || this.#versionOf(place) === '');
  }

  async #read(place: string | Blob): Promise<RuleText & { readonly isFresh: boolean }> {
    let source: ByteSource | undefined;
    try {
      source = typeof place === 'string' ? await this.runtime.open(place, this.options) : blobSource(place);
      const bytes = await collectBytes(readInPieces(source, 1 << 20), MAX_SIZE, source.name);
      const isFresh = source.isStale !== undefined && Math.abs(Date.now() - (source.modified ?? 0)) < SETTLING_TIME;
      return { file: source.name, text: new TextDecoder().decode(bytes), isFresh };
    } catch (error) {
      if (!(error instanceof SurtkitError)) throw error;
      const file = typeof place === 'string' ? displayName(place) : error.file;
      if (this.isOptional && this.#isAbsent(place, error)) return { file: file!, text: '', isFresh: false };
      throw new SurtkitError('unreadable', `the access rules cannot be read: ${error.reason}`, { file });
    } finally {
      await source?.close?.();
    }
  }

  async #readSettled(): Promise<RuleText[]> {
    for (let reading = 0; reading < MAX_READINGS; reading++) {
      const version = this.#version();
      const texts = await Promise.all(this.places.map((place) => this.#read(place)));
      if (texts.some(({ isFresh }) => isFresh)) await new Promise((resolve) => setTimeout(resolve, SETTLING_TIME));
      if (this.#version() === version) return texts.map(({ file, text }) => ({ file, text }));
    }
    throw new SurtkitError('unreadable', 'the access rules cannot be read, since they keep changing');
  }

  async #load(version: string): Promise<RuleSet> {
    let texts: RuleText[];
    try {
      texts = await this.#readSettled();
    } catch (error) {
      // Forget the failure so that the next query retries, since its cause may pass without the file changing.
      this.#loaded = undefined;
      throw error;
    }
    const rules = new RuleSet(texts.flatMap(parseRules));
    this.texts = texts;
    if (this.#loaded?.version === version) this.#loaded = { version, rules };
    return rules;
  }

  /** The rules as they are now. It fails for as long as a file is unreadable or malformed. */
  current(): Eager<RuleSet> {
    const version = this.#version();
    if (this.#loaded?.version !== version) this.#loaded = { version, rules: this.#load(version) };
    return this.#loaded.rules;
  }
}
