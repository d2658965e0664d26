import type { Capture } from '../cdx/capture.js';
import { capturesIn } from '../cdx/captures-in.js';
import type { Pieces } from '../core/bytes.js';
import { DamageKeeper } from '../core/errors.js';
import { checkArgument, hasMethod, TEXT, type Kind } from '../core/options.js';
import type { RemoteOptions } from '../core/remote-options.js';
import type { ReportOptions } from '../core/reporting.js';
import type { Runtime } from '../core/runtime.js';
import { isLocation, nameOfInput, openInput, type ByteInput } from '../source/input.js';
import { displayName, pathOfUrl } from '../source/location.js';
import { CaptureBuilder } from './capture-builder.js';
import { archivesIn, indexInOrder } from './in-order.js';
import { refuseNamesakes, shortNames } from './names.js';
import type { IndexingOptions } from './range-reader.js';
import { Tally } from './tally.js';

/** An archive with the `filename` that its captures are to have. */
export interface NamedArchive {
  readonly source: ByteInput;
  readonly filename: string;
}

/** A URL, a `File` or `Blob`, bytes, a stream or a `ByteSource`. Node also takes a file, a folder or an S3 URL. */
export type ArchiveInput = ByteInput | NamedArchive;

/** How archives are read. */
export interface ReadOptions extends IndexingOptions, RemoteOptions {}

/** Options of {@link indexArchives} wherever it runs. */
export interface IndexArchivesOptions extends ReadOptions, ReportOptions {}

export const isNamed = (input: ArchiveInput): input is NamedArchive =>
  typeof input === 'object' && input !== null && 'source' in input && 'filename' in input;

const BYTE_INPUT: Kind = {
  description: 'a path, a URL, a Blob, bytes, a stream or a ByteSource',
  accepts: (value) =>
    isLocation(value) ||
    value instanceof Blob ||
    value instanceof Uint8Array ||
    ['read', 'getReader', Symbol.asyncIterator].some((method) => hasMethod(value, method)),
};

/** The caller's inputs as a checked array. Any iterable is accepted, since browsers give files as a `FileList`. */
export function listArchiveInputs(inputs: ArchiveInput | readonly ArchiveInput[]): ArchiveInput[] {
  const isList = hasMethod(inputs, Symbol.iterator) && !(inputs instanceof Uint8Array);
  const list = isList ? [...(inputs as Iterable<ArchiveInput>)] : [inputs as ArchiveInput];
  for (const input of list) {
    checkArgument('an input', isNamed(input) ? input.source : input, BYTE_INPUT);
    if (isNamed(input)) checkArgument("an input's filename", input.filename, TEXT);
  }
  return list;
}

/** The segments of an input's path. A `File` from a folder picker has its path within that folder. */
function segmentsOf(input: ByteInput, runtime: Runtime): string[] {
  if (isLocation(input)) return pathOfUrl(runtime.toLocation(input)).split('/');
  const { webkitRelativePath } = input as Partial<File>;
  return webkitRelativePath ? webkitRelativePath.split('/') : [nameOfInput(input)];
}

function nameAll(inputs: readonly ArchiveInput[], runtime: Runtime): NamedArchive[] {
  const unnamed = inputs.filter((input): input is ByteInput => !isNamed(input));
  const names = shortNames(unnamed.map((input) => segmentsOf(input, runtime)));
  const files = unnamed.map((input) => (isLocation(input) ? displayName(String(input)) : nameOfInput(input)));
  refuseNamesakes(names, files);
  const nextName = names.values();
  return inputs.map((input) => (isNamed(input) ? input : { source: input, filename: nextName.next().value! }));
}

function totalSizeOf(archives: readonly NamedArchive[]): number | undefined {
  let total = 0;
  for (const { source } of archives) {
    if (source instanceof Uint8Array) total += source.length;
    else if (typeof source === 'object' && 'size' in source && source.size < Infinity) total += source.size;
    else return undefined;
  }
  return total;
}

async function* linesOf(archives: readonly NamedArchive[], options: IndexArchivesOptions, runtime: Runtime): Pieces {
  const tally = new Tally(options, totalSizeOf(archives));
  for (const { source: input, filename } of archives) {
    const source = await openInput(input, runtime, options, filename);
    try {
      for (const archive of await archivesIn(source, filename, runtime)) {
        for await (const range of indexInOrder(archive, options, runtime)) {
          yield range.lines;
          tally.countRange(range);
        }
      }
    } finally {
      await source.close?.();
    }
  }
  tally.finish();
}

/** The captures of some archives in order, on the calling thread. */
export async function* indexInputs(
  inputs: ArchiveInput | readonly ArchiveInput[],
  options: IndexArchivesOptions,
  runtime: Runtime,
): AsyncGenerator<Capture, void> {
  CaptureBuilder.checkOptions(options);
  const keeper = new DamageKeeper(options.onDamage);
  const archives = nameAll([...new Set(listArchiveInputs(inputs))], runtime);
  for await (const captures of capturesIn(linesOf(archives, { ...options, onDamage: keeper.report }, runtime))) {
    for (const capture of captures) yield capture;
  }
  keeper.throwUnreported();
}
