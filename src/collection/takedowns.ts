// Lists the captures that were taken down, so that adding their archive again does not restore them. Only hashes are
// kept, so that a removed URL is not on disk. The file holds a header line, then sorted hashes, one per line.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Capture } from '../cdx/capture.js';
import { countBefore } from '../core/bisection.js';
import { comparableDigest } from '../core/digest.js';
import { explainSystemError, SurtkitError } from '../core/errors.js';
import { lastSegment } from '../source/location.js';
import { surt } from '../url/keys.js';

const FIRST_LINE = '#surtkit takedowns 1\n';
const HASH_LINE = 17;

/**
 * Hashes a capture's URL, time and digest, so that neither another dialect nor a renamed archive brings it back. If the
 * capture was removed by naming its archive, that name is hashed too, so that a copy in another archive can be added.
 */
export function takedownOf({ url, urlkey, timestamp, digest, filename }: Capture, isOfArchive: boolean): bigint {
  const archive = isOfArchive ? lastSegment(filename ?? '') : '';
  const identity = `${url ? surt(url) : urlkey} ${timestamp.slice(0, 14)} ${comparableDigest(digest ?? '')} ${archive}`;
  return createHash('sha1').update(identity).digest().readBigUInt64BE();
}

export class Takedowns {
  private constructor(private readonly hashes: BigUint64Array) {}

  static read(folder: string, name: string | undefined): Takedowns {
    if (name === undefined) return new Takedowns(new BigUint64Array(0));
    const file = join(folder, name);
    let text: string;
    try {
      text = readFileSync(file, 'latin1');
    } catch (error) {
      throw explainSystemError(error, 'unreadable', file);
    }
    const lines = text.slice(FIRST_LINE.length);
    if (!text.startsWith(FIRST_LINE) || lines.length % HASH_LINE !== 0 || /[^0-9a-f\n]/.test(lines)) {
      throw new SurtkitError('unreadable', 'not a list of takedowns', { file });
    }
    const hashAt = (_: unknown, i: number): bigint =>
      BigInt(`0x${lines.slice(i * HASH_LINE, (i + 1) * HASH_LINE - 1)}`);
    return new Takedowns(BigUint64Array.from({ length: lines.length / HASH_LINE }, hashAt));
  }

  get size(): number {
    return this.hashes.length;
  }

  #has(hash: bigint): boolean {
    return this.hashes[countBefore(this.hashes, (listed) => listed < hash)] === hash;
  }

  /** The hashes of a capture that are in the list. There are none unless it was taken down. */
  hashesOf(capture: Capture): bigint[] {
    return [takedownOf(capture, false), takedownOf(capture, true)].filter((hash) => this.#has(hash));
  }

  with(more: readonly bigint[]): Takedowns {
    const hashes = new BigUint64Array(this.size + more.length);
    hashes.set(this.hashes);
    hashes.set(more, this.size);
    return new Takedowns(hashes.sort().filter((hash, i) => hash !== hashes[i - 1]));
  }

  without(restored: ReadonlySet<bigint>): Takedowns {
    return new Takedowns(this.hashes.filter((hash) => !restored.has(hash)));
  }

  toBytes(): Uint8Array {
    const lines = Array.from(this.hashes, (hash) => `${hash.toString(16).padStart(16, '0')}\n`);
    return Buffer.from(FIRST_LINE + lines.join(''));
  }
}
