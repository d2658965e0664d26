import type { ByteSource } from '../core/byte-source.js';
import { concatBytes } from '../core/bytes.js';
import { RecentCache } from '../core/recent-cache.js';

const PAGE_SIZE = 8 << 10;
const MAX_CACHED_READ = 4 * PAGE_SIZE;

/** A size-limited cache in which concurrent loads of one key share a promise. Failures are not cached. */
export class LoadCache<Value extends { readonly length: number }> {
  readonly #loaded: RecentCache<Value>;
  readonly #loading = new Map<string, Promise<Value>>();

  constructor(maxSize: number) {
    this.#loaded = new RecentCache({ maxSize, sizeOf: (value) => value.length + 256 });
  }

  has(key: string): boolean {
    return this.#loaded.has(key) || this.#loading.has(key);
  }

  get(key: string, load: () => Value | Promise<Value>): Value | Promise<Value> {
    const known = this.#loaded.get(key) ?? this.#loading.get(key);
    if (known !== undefined) return known;
    const loaded = load();
    if (!(loaded instanceof Promise)) {
      this.#loaded.set(key, loaded);
      return loaded;
    }
    const loading = loaded
      .then((value) => {
        this.#loaded.set(key, value);
        return value;
      })
      .finally(() => this.#loading.delete(key));
    this.#loading.set(key, loading);
    return loading;
  }
}

let nextId = 0;

/**
 * Wraps a remote source with a page cache for short reads. All pages that one read lacks are fetched in one request.
 */
export function cachedSource(source: ByteSource, cache: LoadCache<Uint8Array>): ByteSource {
  const id = nextId++;
  async function read(offset: number, length: number): Promise<Uint8Array> {
    if (length > MAX_CACHED_READ) return source.read(offset, length);
    const first = Math.floor(offset / PAGE_SIZE);
    const end = Math.ceil(Math.min(offset + length, source.size) / PAGE_SIZE);
    let rest: { page: number; bytes: Promise<Uint8Array> } | undefined;
    const load = async (page: number): Promise<Uint8Array> => {
      rest ??= { page, bytes: Promise.resolve(source.read(page * PAGE_SIZE, (end - page) * PAGE_SIZE)) };
      return (await rest.bytes).slice((page - rest.page) * PAGE_SIZE, (page + 1 - rest.page) * PAGE_SIZE);
    };
    const pages = Array.from({ length: Math.max(0, end - first) }, async (_, i) =>
      cache.get(`${id} ${first + i}`, () => load(first + i)),
    );
    return concatBytes(await Promise.all(pages)).subarray(offset % PAGE_SIZE, (offset % PAGE_SIZE) + length);
  }
  return {
    name: source.name,
    remote: true,
    get size() {
      return source.size;
    },
    read,
    close: () => source.close?.(),
  };
}
