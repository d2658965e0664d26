import { REVISIT_TYPE, type Capture } from '../cdx/capture.js';
import type { IndexLine } from '../cdx/line.js';
import { detach, encodeUtf8 } from '../core/byte-string.js';
import { comparableDigest } from '../core/digest.js';
import { captureOf } from './results.js';
import { batchesOf, type Scan } from './scan.js';

/** How many distinct payloads of one key are remembered. Each takes about 130 bytes. */
export const MAX_ORIGINALS = 1_000_000;

export const isRevisit = (capture: Capture): boolean => capture.mime === REVISIT_TYPE;
export const isRevisitLine = (line: IndexLine): boolean => line.field('mime') === REVISIT_TYPE;
export const isSuccess = (status = 0): boolean => status >= 200 && status < 300;
export const isRedirect = (status = 0): boolean => status >= 300 && status < 400 && status !== 304;

/** Normalizes a URL as a browser would request it. Unlike a key, this keeps the scheme and the path's letter case. */
export const exactUrl = (url: string): string => (URL.parse(url)?.href ?? url).split('#', 1)[0];

export const isSameRecord = (a: Capture, b: Capture): boolean =>
  a.offset === b.offset && a.filename === b.filename && a.timestamp === b.timestamp && a.url === b.url;

/** Returns a line's normalized payload digest, or `undefined` if it has none or is a revisit. */
export function payloadDigestOf(line: IndexLine): string | undefined {
  const digest = isRevisitLine(line) ? undefined : line.field('digest');
  return digest ? comparableDigest(digest) : undefined;
}

/**
 * Ranks captures with the same digest as originals: 2xx is best, and no status, which may be crawler metadata, is
 * worst.
 */
export function gradeOf({ status }: Capture): number {
  if (status === undefined) return 0;
  return isSuccess(status) ? 2 : 1;
}

const nameOf = (digest: string, url: string): string => `${digest} ${encodeUtf8(url)}`;

type PackedOriginal = [timestamp: string, length: number | null, offset: number | null, commonIndex: number];

/** Maps each digest under one key to its best original, in a third of the memory that the lines would take. */
export class OriginalTable {
  /** Originals by digest. One whose URL differs from the first with that digest is keyed by digest and URL. */
  readonly #packed = new Map<string, string>();
  /** The JSON of each combination of the fields that most captures of a key have in common. */
  readonly #common: string[] = [];

  static async read(scan: Scan<IndexLine>): Promise<OriginalTable> {
    const table = new OriginalTable();
    const commonIndexes = new Map<string, number>();
    for await (const lines of batchesOf(scan)) {
      for (const line of lines) {
        if (table.isFull) return table;
        const digest = payloadDigestOf(line);
        if (digest) table.#add(digest, captureOf(line), commonIndexes);
      }
    }
    return table;
  }

  /** Finds the original for one digest without storing the others. It stops at the first 2xx capture of `url`. */
  static async search(scan: Scan<IndexLine>, digest: string, url: string): Promise<Capture | undefined> {
    const table = new OriginalTable();
    const commonIndexes = new Map<string, number>();
    for await (const lines of batchesOf(scan)) {
      for (const line of lines) {
        if (payloadDigestOf(line) !== digest) continue;
        const capture = captureOf(line);
        table.#add(digest, capture, commonIndexes);
        if (capture.url === url && isSuccess(capture.status)) return table.get(digest, url);
      }
    }
    return table.get(digest, url);
  }

  #add(digest: string, capture: Capture, commonIndexes: Map<string, number>): void {
    const first = this.#unpack(digest);
    const name = first && first.url !== capture.url ? nameOf(digest, capture.url) : digest;
    const rival = name === digest ? first : this.#unpack(name);
    if (rival && gradeOf(rival) >= gradeOf(capture)) return;

    const { urlkey, url, mime, status, filename } = capture;
    const common = JSON.stringify({ urlkey, url, mime, status, filename, package: capture.package });
    let commonIndex = commonIndexes.get(common);
    if (commonIndex === undefined) {
      commonIndex = this.#common.length;
      commonIndexes.set(common, commonIndex);
      this.#common.push(common);
    }
    const packed: PackedOriginal = [capture.timestamp, capture.length ?? null, capture.offset ?? null, commonIndex];
    this.#packed.set(detach(name), detach(JSON.stringify(packed)));
  }

  #unpack(name: string): Capture | undefined {
    const packed = this.#packed.get(name);
    if (packed === undefined) return undefined;
    const [timestamp, length, offset, commonIndex] = JSON.parse(packed) as PackedOriginal;
    const common = JSON.parse(this.#common[commonIndex]) as Capture;
    return { ...common, timestamp, length: length ?? undefined, offset: offset ?? undefined };
  }

  get size(): number {
    return this.#packed.size;
  }

  /** A full table may lack the key's later originals. */
  get isFull(): boolean {
    return this.size >= MAX_ORIGINALS;
  }

  /** Returns an original with this digest, preferring one with exactly this URL. */
  get(digest: string, url: string): Capture | undefined {
    const found = this.#unpack(nameOf(digest, url)) ?? this.#unpack(digest);
    return found && { ...found, digest };
  }
}
