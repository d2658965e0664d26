import { closeSync, fdatasync, fstatSync, ftruncateSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { ByteString } from '../core/byte-string.js';
import { explainSystemError } from '../core/errors.js';
import { toChunk } from '../formats/lines.js';
import { MANIFEST } from '../lookup/collection/location.js';
import { aliasesAfter, batchLineOf, LOG_START, netChanges } from '../lookup/collection/log.js';
import type { Manifest, Segment } from '../lookup/collection/manifest.js';
import type { CollectionState } from '../lookup/collection/state.js';
import type { Publication } from '../node/output/publication.js';
import { nodeRuntime } from '../node/runtime.js';
import { deleteUnlisted, newName } from './files.js';

const flush = promisify(fdatasync);

/** Every reader holds the log in memory, so past this many bytes its changes are moved into segments. */
const MAX_LOG = 256 << 10;

/** One change to a collection, made under its lock. */
export class Transaction {
  /** Whether the change has given the collection another segment. */
  hasGrown = false;

  constructor(
    private readonly folder: string,
    private readonly publication: Publication,
    readonly state: CollectionState,
  ) {}

  /** Stages a new file, and returns its name. */
  async stage(extension: string, content: Uint8Array): Promise<string> {
    const name = newName(extension);
    await this.publication.stageFile(join(this.folder, name), [content], join(this.folder, MANIFEST));
    return name;
  }

  async #stageSegment(kind: Segment['kind'], lines: readonly ByteString[]): Promise<Segment[]> {
    if (lines.length === 0) return [];
    const content = toChunk(lines);
    return [{ file: await this.stage('cdxj', content), kind, lines: lines.length, bytes: content.length }];
  }

  /**
   * Stages the log's changes and `more` as segments, and returns a manifest with those and an empty log. Call this
   * before appending a segment, which must come after the logged changes.
   */
  async flushLog(more: readonly ByteString[] = []): Promise<Manifest> {
    const { manifest } = this.state;
    const changes = this.state.changes.concat(more);
    if (changes.length === 0) return manifest;
    const { added, removed } = netChanges(changes);
    const fresh = [...(await this.#stageSegment('removed', removed)), ...(await this.#stageSegment('added', added))];
    return {
      ...manifest,
      segments: [...manifest.segments, ...fresh],
      log: await this.stage('log', Buffer.from(LOG_START)),
      aliases: [...aliasesAfter(manifest.aliases, changes)],
    };
  }

  /**
   * Makes `manifest` the current one, once all files that it names are on disk. Then deletes the files it does not
   * name.
   */
  async publish(manifest: Manifest): Promise<void> {
    const { folder, publication } = this;
    publication.barrier(folder);
    await publication.stageFile(join(folder, MANIFEST), [Buffer.from(`${JSON.stringify(manifest, undefined, 1)}\n`)]);
    publication.barrier(folder);
    publication.commit();
    this.hasGrown = manifest.segments.length > this.state.manifest.segments.length;
    deleteUnlisted(folder, manifest);
  }

  async #appendToLog(body: Buffer): Promise<void> {
    const { manifest, logEnd } = this.state;
    const path = join(this.folder, manifest.log);
    let descriptor: number | undefined;
    try {
      descriptor = openSync(path, 'a');
      this.publication.checkLocks();
      // A writer that was killed, or found the disk full, may have left a part of its batch.
      if (fstatSync(descriptor).size > logEnd) ftruncateSync(descriptor, logEnd);
      writeFileSync(descriptor, Buffer.concat([Buffer.from(batchLineOf(body, nodeRuntime)), body]));
      await flush(descriptor);
    } catch (error) {
      throw explainSystemError(error, 'unwritable', path);
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }

  /** Puts changes on disk, all or none. Each change is a line in the log's format. */
  async record(changes: readonly ByteString[]): Promise<void> {
    const size = changes.reduce((sum, change) => sum + change.length + 1, 0);
    if (size === 0) return;
    if (this.state.logEnd + size > MAX_LOG) await this.publish(await this.flushLog(changes));
    else await this.#appendToLog(toChunk(changes));
  }
}
