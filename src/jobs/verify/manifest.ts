// Checks the files of a WACZ against datapackage.json, and that against datapackage-digest.json (WACZ 1.1.1, 5.2.4).
import { readDigest, spellsHash } from '../../archive/stated-digest.js';
import { readInPieces, type ByteSource } from '../../core/byte-source.js';
import { collectBytes } from '../../core/bytes.js';
import { isObject, isText } from '../../core/options.js';
import { Pace } from '../../core/pace.js';
import { MAX_INFLATED } from '../../core/runtime.js';
import { nodeRuntime } from '../../node/runtime.js';
import { readDirectory } from '../../source/zip-directory.js';
import { openEntry } from '../../source/zip-entry.js';
import { entryName, isHidden, storedEntry, toZipEntry, type ZipEntry } from '../../source/zip.js';
import type { Verdicts } from './findings.js';

const MANIFEST = 'datapackage.json';
const MANIFEST_DIGEST = 'datapackage-digest.json';
const PIECE = 1 << 20;

type JsonFields = Record<string, unknown>;

/** What a manifest says of a file. */
interface Listing {
  readonly hash?: string;
  readonly bytes?: unknown;
}

const fieldsOf = (value: unknown): JsonFields => (isObject(value) ? (value as JsonFields) : {});

/**
 * Reads a file's size and hash. Packages from before WACZ 1.1 keep them under `stats`, and name the algorithm in
 * `hashing`. A hash with no named algorithm is SHA-256 if it has 64 characters, and otherwise MD5.
 */
function listingOf(resource: JsonFields): Listing {
  const { hash, bytes } = { ...fieldsOf(resource.stats), ...resource };
  if (!isText(hash) || hash === '') return { bytes };
  if (hash.includes(':')) return { hash, bytes };
  const usual = hash.length === 64 ? 'sha256' : 'md5';
  return { hash: `${isText(resource.hashing) ? resource.hashing : usual}:${hash}`, bytes };
}

class ManifestCheck {
  readonly #entries: ReadonlyMap<string, ZipEntry>;

  constructor(
    private readonly zip: ByteSource,
    entries: readonly ZipEntry[],
    private readonly verdicts: Verdicts,
    private readonly pace: Pace,
  ) {
    this.#entries = new Map(entries.map((entry) => [entry.path, entry]));
  }

  #report(path: string, cause: string): Promise<void> {
    return this.verdicts.report({ kind: 'manifest', file: entryName(this.zip.name, path), cause });
  }

  #noteUnchecked(what: string, path: string): void {
    this.verdicts.unchecked.add(what, entryName(this.zip.name, path));
  }

  async *#piecesOf(entry: ZipEntry): AsyncGenerator<Uint8Array> {
    const source = await openEntry(this.zip, entry, nodeRuntime);
    for await (const piece of readInPieces(source, PIECE)) {
      yield piece;
      if (this.pace.isDue) await this.pace.pause();
    }
  }

  async #readJson(entry: ZipEntry): Promise<JsonFields | undefined> {
    const bytes = await collectBytes(this.#piecesOf(entry), MAX_INFLATED, entryName(this.zip.name, entry.path));
    try {
      return fieldsOf(JSON.parse(new TextDecoder().decode(bytes)));
    } catch {
      await this.#report(entry.path, 'the file is not JSON');
      return undefined;
    }
  }

  /** Checks a file's ZIP checksum, size and hash in one read. `lister` names the file that states the size and hash. */
  async #checkFile(entry: ZipEntry, { hash, bytes }: Listing, lister: string): Promise<void> {
    const { path, size } = entry;
    const digest = readDigest('block', hash);
    const hasher = digest && nodeRuntime.createHasher(digest.algorithm);
    let checksum = 0;
    for await (const piece of this.#piecesOf(entry)) {
      checksum = nodeRuntime.crc32(piece, checksum);
      hasher?.update(piece);
    }
    if (checksum !== entry.checksum) {
      const file = entryName(this.zip.name, path);
      await this.verdicts.report({ kind: 'damage', file, cause: 'the file fails its checksum in the ZIP' });
    }
    if (bytes !== undefined && Number(bytes) !== size)
      await this.#report(path, `the file has ${size} bytes, but ${lister} says ${JSON.stringify(bytes)}`);
    if (hash === undefined) return;
    if (!hasher) this.#noteUnchecked('a hash in an unknown algorithm or form', path);
    else if (!spellsHash(hash, hasher.digest()))
      await this.#report(path, `the file does not match its hash in ${lister}, ${hash}`);
  }

  /** What the manifest lists, by path, or `undefined` if it cannot be read. */
  async #readListings(): Promise<Map<string, Listing> | undefined> {
    const entry = this.#entries.get(MANIFEST);
    if (!entry) {
      if (/\.wacz$/i.test(this.zip.name)) await this.#report(MANIFEST, 'the package has no manifest');
      return undefined;
    }
    const manifest = await this.#readJson(entry);
    if (!manifest) return undefined;
    if (!Array.isArray(manifest.resources)) {
      await this.#report(MANIFEST, 'the manifest has no list of resources');
      return undefined;
    }
    const listings = new Map<string, Listing>();
    for (const resource of manifest.resources.map(fieldsOf)) {
      const { path } = resource;
      const listing = listingOf(resource);
      if (!isText(path)) await this.#report(MANIFEST, 'a resource has no path');
      else if (!this.#entries.has(path)) await this.#report(path, `the file is in ${MANIFEST}, but not in the package`);
      else if (listing.hash === undefined) await this.#report(path, `the file has no hash in ${MANIFEST}`);
      if (isText(path)) listings.set(path, listing);
    }
    return listings;
  }

  /** Reads the manifest's own hash from datapackage-digest.json. */
  async #readManifestListing(): Promise<Listing> {
    const entry = this.#entries.get(MANIFEST_DIGEST);
    const digest = entry && (await this.#readJson(entry));
    if (!digest) return {};
    const { hash } = listingOf(digest);
    if (hash === undefined) await this.#report(MANIFEST_DIGEST, 'the file gives no hash');
    if (digest.signedData === undefined) return { hash };
    this.#noteUnchecked('a signature', MANIFEST_DIGEST);
    if (fieldsOf(digest.signedData).hash !== digest.hash)
      await this.#report(MANIFEST_DIGEST, 'the signature is of another hash than that of the manifest');
    return { hash };
  }

  async run(): Promise<void> {
    const listings = await this.#readListings();
    const ofManifest = await this.#readManifestListing();
    for (const [path, entry] of this.#entries) {
      const listing = listings?.get(path);
      if (path === MANIFEST) await this.#checkFile(entry, ofManifest, MANIFEST_DIGEST);
      else await this.#checkFile(entry, listing ?? {}, MANIFEST);
      const isExempt = path === MANIFEST || path === MANIFEST_DIGEST || isHidden(path);
      if (listings && !listing && !isExempt) await this.#report(path, `the file is not listed in ${MANIFEST}`);
    }
  }
}

/**
 * Checks the files of a ZIP and of the packages nested in it. Returns whether it is a WACZ. The depth of nesting was
 * already limited when its archives were listed.
 */
export async function checkManifest(zip: ByteSource, verdicts: Verdicts, signal?: AbortSignal): Promise<boolean> {
  const entries = (await readDirectory(zip)).map((entry) => toZipEntry(entry, zip.name));
  await new ManifestCheck(zip, entries, verdicts, new Pace(signal)).run();
  for (const entry of entries) {
    if (/\.wacz$/i.test(entry.path) && !isHidden(entry.path))
      await checkManifest(await storedEntry(zip, entry), verdicts, signal);
  }
  return /\.wacz$/i.test(zip.name) || entries.some(({ path }) => path === MANIFEST);
}
