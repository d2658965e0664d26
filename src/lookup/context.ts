import type { ByteString } from '../core/byte-string.js';
import type { Damage } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import { LoadCache } from '../source/cache.js';

const MEBIBYTE = 1 << 20;
const MAX_REMEMBERED_DAMAGE = 10_000;

const clamp = (value: number, min: number, max: number): number => Math.floor(Math.max(min, Math.min(max, value)));

/** The caches and limits that the files of one index share. They keep memory bounded however many files there are. */
export class IndexContext {
  readonly pages = new LoadCache<Uint8Array>(16 * MEBIBYTE);
  readonly blocks = new LoadCache<ByteString>(8 * MEBIBYTE);
  /** How many more binary search probes may be cached, over all files. */
  spareProbes = 1 << 18;
  fileCount = 1;
  readonly #onDamage: ((damage: Damage) => void) | undefined;
  readonly #reported = new Set<string>();

  constructor(
    readonly runtime: Runtime,
    onDamage?: (damage: Damage) => void,
  ) {
    this.#onDamage = onDamage;
  }

  /** A file up to this size has its order checked line by line when it is opened. */
  wholeCheckSize(isRemote: boolean): number {
    return clamp((64 * MEBIBYTE) / this.fileCount, 32 << 10, isRemote ? 256 << 10 : 4 * MEBIBYTE);
  }

  maxRead(isRemote: boolean): number {
    return clamp((32 * MEBIBYTE) / this.fileCount, 8 << 10, isRemote ? 2 * MEBIBYTE : 64 << 10);
  }

  /** Reports damage at each file and offset once, however many queries meet it. */
  readonly report = (damage: Damage): void => {
    const place = `${damage.offset} ${damage.file}`;
    if (this.#reported.has(place)) return;
    if (this.#reported.size < MAX_REMEMBERED_DAMAGE) this.#reported.add(place);
    this.#onDamage?.(damage);
  };
}
