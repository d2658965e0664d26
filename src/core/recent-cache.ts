interface CacheLimits<Value> {
  readonly maxSize: number;
  /** Measures a value against `maxSize`. Default: 1 for each value. */
  readonly sizeOf?: (value: Value) => number;
  /** How many milliseconds a value stays valid. Default: no limit. */
  readonly lifetime?: number;
}

interface Entry<Value> {
  readonly value: Value;
  readonly size: number;
  readonly expiry: number;
  isUsed: boolean;
}

/** A size-limited cache. It evicts the oldest entry first, but gives a second chance to one that has been read. */
export class RecentCache<Value> {
  readonly #entries = new Map<string, Entry<Value>>();
  #size = 0;

  constructor(private readonly limits: CacheLimits<Value>) {}

  has(key: string): boolean {
    return this.get(key) !== undefined;
  }

  get(key: string): Value | undefined {
    const entry = this.#entries.get(key);
    if (!entry || (entry.expiry !== Infinity && entry.expiry < performance.now())) return undefined;
    entry.isUsed = true;
    return entry.value;
  }

  /** A value that is larger than the whole cache is not kept. */
  set(key: string, value: Value, lifetime = this.limits.lifetime ?? Infinity): void {
    const size = this.limits.sizeOf?.(value) ?? 1;
    this.delete(key);
    if (size > this.limits.maxSize) return;
    this.#makeRoom(size);
    this.#entries.set(key, { value, size, expiry: performance.now() + lifetime, isUsed: false });
    this.#size += size;
  }

  delete(key: string): void {
    this.#size -= this.#entries.get(key)?.size ?? 0;
    this.#entries.delete(key);
  }

  #makeRoom(size: number): void {
    for (const [key, entry] of this.#entries) {
      if (this.#size + size <= this.limits.maxSize) return;
      this.#entries.delete(key);
      if (entry.isUsed) this.#entries.set(key, entry);
      else this.#size -= entry.size;
      entry.isUsed = false;
    }
  }
}
