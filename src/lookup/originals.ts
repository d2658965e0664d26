import type { Capture } from '../cdx/capture.js';
import type { IndexLine } from '../cdx/line.js';
import { detach } from '../core/byte-string.js';
import { comparableDigest } from '../core/digest.js';
import { batchesOf, type Scan } from './scan.js';

/** How many distinct payloads of one key are remembered. Each takes about 130 bytes. */
export const MAX_ORIGINALS = 1_000_000;

const REVISIT_TYPE = 'warc/revisit';

export const isRevisit = (capture: Capture): boolean => capture.mime === REVISIT_TYPE;
export const isRevisitLine = (line: IndexLine): boolean => line.field('mime') === REVISIT_TYPE;

/** The digest by which a revisit can refer to a line, if the line holds a payload. */
export function payloadDigestOf(line: IndexLine): string | undefined {
  const digest = isRevisitLine(line) ? undefined : line.field('digest');
  return digest ? comparableDigest(digest) : undefined;
}

/** What a resolved revisit tells of its original. An {@link IndexLine} is one. */
export interface Original {
  readonly timestamp: string;
  field(name: string): string | undefined;
}

/** The fields that most captures of one key have in common. */
const COMMON_FIELDS = ['url', 'mime', 'status', 'filename'];

type PackedOriginal = [timestamp: string, length: string | null, offset: string | null, commonIndex: number];

/** The first original of each digest under one key, in a third of the memory that their lines would take. */
export class OriginalTable {
  readonly #packedByDigest = new Map<string, string>();
  /** The JSON of each combination of common fields. */
  readonly #common: string[] = [];

  static async read(scan: Scan<IndexLine>): Promise<OriginalTable> {
    const table = new OriginalTable();
    const commonIndexes = new Map<string, number>();
    for await (const lines of batchesOf(scan)) {
      for (const line of lines) {
        if (table.isFull) return table;
        table.#add(line, commonIndexes);
      }
    }
    return table;
  }

  #add(line: IndexLine, commonIndexes: Map<string, number>): void {
    const digest = payloadDigestOf(line);
    if (!digest || this.#packedByDigest.has(digest)) return;
    const common = JSON.stringify(COMMON_FIELDS.map((name) => line.field(name)));
    let commonIndex = commonIndexes.get(common);
    if (commonIndex === undefined) {
      commonIndex = this.#common.length;
      commonIndexes.set(common, commonIndex);
      this.#common.push(common);
    }
    const packed: PackedOriginal = [
      line.timestamp,
      line.field('length') ?? null,
      line.field('offset') ?? null,
      commonIndex,
    ];
    this.#packedByDigest.set(detach(digest), detach(JSON.stringify(packed)));
  }

  get size(): number {
    return this.#packedByDigest.size;
  }

  /** A full table may lack the key's later originals. */
  get isFull(): boolean {
    return this.size >= MAX_ORIGINALS;
  }

  get(digest: string): Original | undefined {
    const packed = this.#packedByDigest.get(digest);
    if (packed === undefined) return undefined;
    const [timestamp, length, offset, commonIndex] = JSON.parse(packed) as PackedOriginal;
    const [url, mime, status, filename] = JSON.parse(this.#common[commonIndex]) as (string | null)[];
    const fields: Record<string, string | null> = { url, mime, status, length, offset, filename };
    return { timestamp, field: (name) => fields[name] ?? undefined };
  }
}
