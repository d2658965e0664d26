import { LF } from '../../cdx/line.js';
import { compareBytes } from '../../cdx/order.js';
import { checkArgument, checkOptions } from '../../core/options.js';
import type { IndexInput } from '../../formats/capture-input.js';
import { toMovable, type MovableChunk } from '../../formats/chunk-lines.js';
import { CHUNK_SIZE, piecesOf, wholeLines, type IndexChunk } from '../../formats/index-chunks.js';
import { Output, type OutputOptions } from '../../formats/index-output.js';
import { IndexReader, type ScanOptions } from '../../formats/index-reader.js';
import { keptFormat } from '../../formats/input-format.js';
import { DESTINATION } from '../../formats/option-tables.js';
import type { AccessOptions } from '../../lookup/access/options.js';
import type { IndexFile } from '../../lookup/index-files.js';
import { targetOf } from '../../lookup/ranges.js';
import type { Destination } from '../../node/output/destination.js';
import { publish, type Publication } from '../../node/output/publication.js';
import { Pool, type ThreadOptions } from '../../node/threads/pool.js';
import { Sorter, type SortOptions } from '../../sort/sorter.js';
import { MERGE_OPTIONS } from '../option-tables.js';
import { convertTask, isPlainCdxj, type Conversion, type Converted, type DropOptions } from './convert.js';
import { areRereadable, isWorthTrying, stageInOrder } from './in-order.js';
import { Tally } from './tally.js';
import { withholdingOf, type Withholding } from './withholding.js';

/** Options of {@link mergeIndexes}. */
export interface MergeOptions
  extends ScanOptions, OutputOptions, SortOptions, ThreadOptions, DropOptions, AccessOptions {}

/** What a merge did besides merging. */
export interface MergeSummary {
  /** Lines that are not index lines. They are kept in CDXJ, CDX and ZipNum, but not in tables or under `rules`. */
  readonly malformedLines: number;
  readonly droppedLines: number;
  /** Only with `rules`: the lines that they block or exclude. */
  readonly withheldLines?: number;
}

/** Converts a chunk on some thread of a pool. */
export type Converter = (chunk: Conversion, pool: Pool) => Promise<Converted>;

/** Whether a file is plain CDXJ in strictly ascending order. Most unsorted files fail within their first lines. */
async function isRun({ source }: IndexFile): Promise<boolean> {
  if ((await source.read(source.size - 1, 1))[0] !== LF) return false;
  let last = Buffer.alloc(0);
  for await (const bytes of wholeLines(piecesOf(source), source.name)) {
    let start = 0;
    let end = bytes.indexOf(LF);
    if (!isPlainCdxj(bytes) || compareBytes(last, 0, last.length, bytes, 0, end) >= 0) return false;
    while (end + 1 < bytes.length) {
      const nextEnd = bytes.indexOf(LF, end + 1);
      if (compareBytes(bytes, start, end, bytes, end + 1, nextEnd) >= 0) return false;
      start = end + 1;
      end = nextEnd;
    }
    last = Buffer.from(bytes.subarray(start, end));
  }
  return true;
}

/** Hands the files that are sorted CDXJ already to the sorter as runs, and returns the others. */
async function addRuns(reader: IndexReader, sorter: Sorter): Promise<IndexFile[]> {
  const unsorted: IndexFile[] = [];
  for (const file of reader.files) {
    const { source, head, packageFile } = file;
    const mayBeRun = head.kind === 'lines' && !source.remote && !packageFile && source.size > CHUNK_SIZE;
    if (mayBeRun && (await isRun(file))) {
      sorter.addRun(source);
      reader.countRead(source.size);
    } else unsorted.push(file);
  }
  return unsorted;
}

/** What the conversion of every chunk must know about the output. */
function settingsFor(
  output: Output,
  { dropArchives, dropPrefixes, share }: MergeOptions,
  withholding: Withholding | undefined,
): Omit<Conversion, keyof MovableChunk> {
  const { legend, table } = output.lineFormat;
  // A ZipNum's summary cannot list a block that starts with metadata, and a share of an index may become a ZipNum.
  const keepsMetadata = !table && !output.needsOrder && !share && !withholding;
  // Only CDXJ output can copy a line unparsed. Other formats parse every line, so as to report malformed ones.
  const isCdxj = !legend && !table;
  const keepsUnparsed = isCdxj && !dropArchives?.length && !dropPrefixes?.length && !withholding;
  return { legend, table, keepsMetadata, keepsUnparsed, dropArchives, dropPrefixes, withholding };
}

interface Rewriting {
  readonly options: MergeOptions;
  readonly convert: Converter | undefined;
  readonly tally: Tally;
  readonly canReread: boolean;
}

/** Passes an index's lines through `convert`, and sorts them. Without `convert`, only what needs it is converted. */
async function stageSorted(
  publication: Publication,
  reader: IndexReader,
  destination: Destination,
  { options, convert, tally, canReread }: Rewriting,
): Promise<MergeSummary> {
  // A prefix that is no URL is refused here, before any work is done.
  for (const url of options.dropPrefixes ?? []) targetOf(url, {});
  const kept = await keptFormat(reader, destination, options, convert !== undefined);
  const output = new Output(destination, { ...options, ...kept });
  const settings = settingsFor(output, options, await withholdingOf(options, reader.manifests));
  const isCopying = settings.keepsUnparsed && !convert;
  const pool = Pool.for(options);

  async function* converted(chunks: AsyncIterable<IndexChunk>): AsyncGenerator<Uint8Array> {
    const results = pool.map(toMovable(chunks), (movable) => {
      const chunk = { ...movable, ...settings };
      return convert ? convert(chunk, pool) : pool.run(convertTask, chunk);
    });
    for await (const result of results) {
      tally.add(result, result.size, output.lineFormat);
      yield new Uint8Array(result.lines, 0, result.size);
    }
  }

  /** Passes chunks of plain CDXJ straight to the sorter, and converts the others first. */
  async function* linesOf(chunks: AsyncGenerator<IndexChunk>): AsyncGenerator<Uint8Array> {
    const isReady = ({ bytes, origin, isJson, isCut }: IndexChunk): boolean =>
      isCopying && !isJson && !isCut && !origin.package && isPlainCdxj(bytes);
    let next = await chunks.next();
    async function* unready(): AsyncGenerator<IndexChunk> {
      for (; !next.done && !isReady(next.value); next = await chunks.next()) yield next.value;
    }
    while (!next.done) {
      for (; !next.done && isReady(next.value); next = await chunks.next()) {
        tally.isEmpty = false;
        yield next.value.bytes;
      }
      yield* converted(unready());
    }
  }

  try {
    const mayBeInOrder = !isCopying && !convert && canReread && isWorthTrying(reader);
    const isStaged = mayBeInOrder && (await stageInOrder(publication, reader, output, { settings, pool, tally }));
    if (!isStaged) {
      const sorter = new Sorter(pool, { ...options, tempDir: options.tempDir ?? output.folder });
      const unsorted = isCopying ? await addRuns(reader, sorter) : reader.files;
      if (unsorted.length < reader.files.length) tally.isEmpty = false;
      await output.stage(publication, sorter.sort(linesOf(reader.chunks(unsorted))), pool);
    }
    if (tally.isEmpty && tally.droppedLines + tally.withheldLines === 0) publication.refuseEmptying();
  } finally {
    await pool.close();
  }
  const { malformedLines, droppedLines, withheldLines } = tally;
  return settings.withholding ? { malformedLines, droppedLines, withheldLines } : { malformedLines, droppedLines };
}

/** Sorts the lines of indexes into the destination. That is locked first, since it may also be one of the inputs. */
export function rewrite(
  inputs: IndexInput | readonly IndexInput[],
  destination: Destination,
  options: MergeOptions,
  convert?: Converter,
): Promise<MergeSummary> {
  checkArgument('the destination', destination, DESTINATION);
  const tally = new Tally(options);
  return publish(destination, options, (publication) =>
    IndexReader.use(inputs, tally.scanOptions, (reader) =>
      stageSorted(publication, reader, destination, { options, convert, tally, canReread: areRereadable(inputs) }),
    ),
  );
}

/**
 * Sorts and merges captures and indexes of any format into one index of any format, in bounded memory. Identical lines
 * are written once. Inputs that are sorted already are only merged. The destination may be one of the inputs.
 */
export async function mergeIndexes(
  inputs: IndexInput | readonly IndexInput[],
  destination: Destination,
  options: MergeOptions = {},
): Promise<MergeSummary> {
  checkOptions(options, MERGE_OPTIONS);
  return rewrite(inputs, destination, options);
}
