import type { Archive, ArchiveOptions } from '../archive/archive.js';
import type { Capture } from '../cdx/capture.js';
import { loadLate } from '../core/late-import.js';
import { checkOptions } from '../core/options.js';
import type { ArchiveInput, IndexArchivesOptions } from '../indexer/index-inputs.js';
import { INDEX_ARCHIVES_OPTIONS } from '../indexer/option-tables.js';
import type { RetrieveOptions } from '../retrieve/archive-finder.js';
import { checkRetrieval } from '../retrieve/option-tables.js';
import type { ByteInput } from '../source/input.js';
import { loadUts46 } from '../url/uts46.js';
import { webRuntime } from './runtime.js';

/** Loads the record reader lazily, so that a page that only looks captures up never downloads it. */
const loadReader = (): Promise<typeof import('./reader.js')> => loadLate(import('./reader.js'));

/**
 * Opens a WARC, ARC, WACZ or saved page, to read its records.
 *
 * @example
 * ```ts
 * const archive = await openArchive(file);
 * for await (const record of archive.records()) console.log(record.type, record.url, record.http?.status);
 * ```
 */
export async function openArchive(input: ByteInput, options: ArchiveOptions = {}): Promise<Archive> {
  const { Archive } = await loadReader();
  return Archive.open(input, options, webRuntime);
}

/**
 * The captures of WARC, ARC and WACZ files and saved pages, in the order of the inputs and their records. It lets other
 * work run, and goes on after damage. Without `onDamage`, damage is thrown once every intact capture has been yielded.
 *
 * @example
 * ```ts
 * for await (const capture of indexArchives([file], { onDamage: console.warn })) console.log(capture.url);
 * ```
 */
export async function* indexArchives(
  inputs: ArchiveInput | readonly ArchiveInput[],
  options: IndexArchivesOptions = {},
): AsyncGenerator<Capture, void> {
  checkOptions(options, INDEX_ARCHIVES_OPTIONS);
  const { indexInputs } = await loadReader();
  if (options.dialect !== undefined) await loadUts46();
  yield* indexInputs(inputs, options, webRuntime);
}

/** Streams a capture's payload as a browser would see it: dechunked and decompressed. It follows revisits. */
export async function* readPayload(capture: Capture, options: RetrieveOptions = {}): AsyncGenerator<Uint8Array, void> {
  checkRetrieval(capture, options);
  const { payloadOf, Retriever } = await loadReader();
  yield* payloadOf(capture, new Retriever(options, webRuntime));
}

/** The payload of a capture as text, decoded by its charset as a browser would. It follows revisits. */
export async function readText(capture: Capture, options: RetrieveOptions = {}): Promise<string> {
  checkRetrieval(capture, options);
  const { textOf, Retriever } = await loadReader();
  return textOf(capture, new Retriever(options, webRuntime));
}
