// A path index, as pywb and OpenWayback read it: each line has an archive's name, a tab and the archive's location.
import { readInPieces, type ByteSource } from '../core/byte-source.js';
import { SurtkitError } from '../core/errors.js';
import { RecentCache } from '../core/recent-cache.js';
import type { RemoteOptions } from '../core/remote-options.js';
import type { Runtime } from '../core/runtime.js';
import { baseNameOf } from '../source/input.js';
import { isUrl, lastSegment } from '../source/location.js';

type LocationsByName = ReadonlyMap<string, readonly string[]>;

const TEXT_NAME = /\.(?:txt|tsv)$/i;
const ARCHIVE_NAME = /\.(?:w?arc|wacz|zip|[mx]?html?|mht)(?:\.|$)/i;
const FIRST_ROW = /^(?:\s|#.*\n)*[^\0-\x1f]+\t[^\0-\x1f]/;
const SNIFFED_BYTES = 4096;
const PIECE_SIZE = 1 << 20;
const MAX_SIZE = 256 << 20;
const REMOTE_LIFETIME = 60_000;

/** Caches parsed local path indexes by location, size and modification time, so that each is parsed only once. */
const localIndexes = /* @__PURE__ */ new RecentCache<Promise<LocationsByName>>({ maxSize: 4 });

/** Picks a decoder by the byte order mark, since spreadsheets save tab-separated text as UTF-16. */
function decoderFor([first, second]: Uint8Array): InstanceType<typeof TextDecoder> {
  if (first === 0xff && second === 0xfe) return new TextDecoder('utf-16le');
  return new TextDecoder(first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8');
}

async function readText(source: ByteSource): Promise<string> {
  const decoder = decoderFor(await source.read(0, 2));
  let text = '';
  for await (const piece of readInPieces(source, PIECE_SIZE)) {
    text += decoder.decode(piece, { stream: true });
    if (text.length > MAX_SIZE)
      throw new SurtkitError('unreadable', 'a path index may have at most 256 MiB', { file: source.name });
  }
  return text + decoder.decode();
}

function unquote(cell: string): string {
  const isQuoted = cell.length > 1 && cell.startsWith('"') && cell.endsWith('"');
  return isQuoted ? cell.slice(1, -1).replaceAll('""', '"') : cell;
}

async function parse(source: ByteSource): Promise<LocationsByName> {
  const byName = new Map<string, string[]>();
  for (const [i, row] of (await readText(source)).split(/\r\n?|\n/).entries()) {
    const [name, ...locations] = row
      .split('\t')
      .map((cell) => unquote(cell.trim()))
      .filter(Boolean);
    if (name === undefined || (locations.length === 0 && name.startsWith('#'))) continue;
    if (locations.length === 0) {
      const reason = `line ${i + 1} of the path index is not a name, a tab and a location`;
      throw new SurtkitError('unreadable', reason, { file: source.name });
    }
    const known = byName.get(name);
    if (known) known.push(...locations);
    else byName.set(name, locations);
  }
  return byName;
}

/** A file given as an archive root, which may turn out to be a path index rather than an archive. */
export class PathIndex {
  readonly #remote = new RecentCache<Promise<LocationsByName>>({ maxSize: 1, lifetime: REMOTE_LIFETIME });

  constructor(
    private readonly location: string,
    private readonly runtime: Runtime,
    private readonly options: RemoteOptions,
  ) {}

  /**
   * Whether a location's name could be a path index's. A URL must end in `.txt` or `.tsv`, or it is taken for a prefix.
   */
  static mayBeAt(location: string): boolean {
    const name = baseNameOf(location);
    return TEXT_NAME.test(name) || (!isUrl(location) && !ARCHIVE_NAME.test(name));
  }

  async #isPathIndex(source: ByteSource): Promise<boolean> {
    if (TEXT_NAME.test(baseNameOf(this.location))) return true;
    const start = await source.read(0, SNIFFED_BYTES);
    return FIRST_ROW.test(decoderFor(start).decode(start).replaceAll('\r', '\n'));
  }

  async #read(): Promise<LocationsByName | undefined> {
    const source = await this.runtime.open(this.location, this.options);
    const cache = isUrl(this.location) ? this.#remote : localIndexes;
    const key = isUrl(this.location) ? '' : `${this.location} ${source.size} ${source.modified}`;
    try {
      if (!(await this.#isPathIndex(source))) return undefined;
      const reading = cache.get(key) ?? parse(source);
      if (!cache.has(key)) cache.set(key, reading);
      return await reading;
    } catch (error) {
      cache.delete(key);
      throw error;
    } finally {
      await source.close?.();
    }
  }

  /**
   * Resolves a location in the path index against the index's own. Only a local path index may point to a `file:` URL.
   */
  #resolve(written: string): string {
    if (isUrl(this.location)) return this.runtime.resolve(this.location, written);
    return isUrl(written) ? written : this.runtime.resolve(this.location, this.runtime.toLocation(written));
  }

  /** The locations of an archive in the order of the file, or `undefined` if the file is no path index. */
  async locationsOf(name: string): Promise<string[] | undefined> {
    const byName = await this.#read();
    if (!byName) return undefined;
    const written = byName.get(name) ?? byName.get(lastSegment(name)) ?? [];
    return written.map((location) => this.#resolve(location));
  }
}
