import type { WARCRecord } from 'warcio';
import { Archive, type ArchiveOptions } from '../archive/archive.js';
import type { Capture } from '../cdx/capture.js';
import { asPieces, peekPieces } from '../core/bytes.js';
import { toDate } from '../core/timestamp.js';
import { decodeBody } from '../http/codings.js';
import type { HeaderBlock } from '../http/header-block.js';
import { readBodyText } from '../http/text.js';
import type { RetrieveOptions } from '../retrieve/archive-finder.js';
import { contentTypeOf, payloadOf, textOf } from '../retrieve/content.js';
import { checkRetrieval } from '../retrieve/option-tables.js';
import { Retriever, type Memento } from '../retrieve/retriever.js';
import type { ByteInput } from '../source/input.js';
import { nodeRuntime } from './runtime.js';
import type { StoredRecord } from './stored-record.js';

/**
 * Opens a WARC, ARC, WACZ or saved page, to read its records.
 *
 * @example
 * ```ts
 * const archive = await openArchive('crawl.warc.gz');
 * for await (const record of archive.records()) console.log(record.type, record.url, record.http?.status);
 * await archive.close();
 * ```
 */
export function openArchive(input: ByteInput, options: ArchiveOptions = {}): Promise<Archive> {
  return Archive.open(input, options, nodeRuntime);
}

/** A capture's payload as a browser would see it: without chunk framing and content encoding. It follows revisits. */
export async function* readPayload(capture: Capture, options: RetrieveOptions = {}): AsyncGenerator<Uint8Array, void> {
  checkRetrieval(capture, options);
  yield* payloadOf(capture, new Retriever(options, nodeRuntime));
}

/** The payload of a capture as text, decoded by its charset as a browser would. It follows revisits. */
export async function readText(capture: Capture, options: RetrieveOptions = {}): Promise<string> {
  checkRetrieval(capture, options);
  return textOf(capture, new Retriever(options, nodeRuntime));
}

type WarcioHeaderBlock = NonNullable<WARCRecord['httpHeaders']>;

/** This much of a payload is read eagerly. Most payloads end within it, so their archive is closed at once. */
const READ_AHEAD = 1 << 20;

/** A warcio record has no `close`, so the archive of an unread payload is closed when that is garbage-collected. */
const abandoned = new FinalizationRegistry((memento: Memento) => void memento.close());

async function* readThenClose(memento: Memento): AsyncGenerator<Uint8Array, void> {
  try {
    yield* memento.body.read();
  } finally {
    await memento.close();
  }
}

async function toWarcioHeaders({ text }: HeaderBlock): Promise<WarcioHeaderBlock> {
  const { AsyncIterReader, StatusAndHeadersParser } = await import('warcio');
  const reader = new AsyncIterReader([Buffer.from(`${text}\r\n`, 'latin1')], null);
  return (await new StatusAndHeadersParser().parse(reader))!;
}

async function warcHeadersOf({ record, holder, http }: Memento, capture: Capture): Promise<WarcioHeaderBlock> {
  const block = await toWarcioHeaders(record.headers);
  if (record.format !== 'warc') {
    block.statusline = 'WARC/1.0';
    block.headers.set('WARC-Date', toDate(capture.timestamp).toISOString());
    if (http) block.headers.set('Content-Type', 'application/http; msgtype=response');
  }
  block.headers.set('WARC-Type', holder.type);
  block.headers.set('Content-Length', String((http?.headers.text.length ?? 0) + holder.storedPayloadLength));
  return block;
}

/**
 * The record of a capture, as a warcio `WARCRecord` whose payload is read on demand. A revisit comes as a response with
 * the payload of its original. ARC records and saved pages are given WARC headers.
 */
export async function readCapture(capture: Capture, options: RetrieveOptions = {}): Promise<StoredRecord> {
  checkRetrieval(capture, options);
  const { AsyncIterReader, LimitReader, WARCRecord } = await import('warcio');
  const retriever = new Retriever(options, nodeRuntime);
  const memento = await retriever.follow(capture);
  const { pieces } = await peekPieces(readThenClose(memento), READ_AHEAD);
  const reader = new LimitReader(new AsyncIterReader(pieces, null), Infinity);
  abandoned.register(reader, memento);
  const record = new WARCRecord({ warcHeaders: await warcHeadersOf(memento, capture), reader });
  record.httpHeaders = memento.http ? await toWarcioHeaders(memento.http.headers) : null;
  // warcio's own method knows neither charsets nor Brotli and zstd.
  record.contentText = async () => {
    const stored = await record.readFully(false);
    const body = { ...memento.body, read: () => asPieces(stored) };
    return readBodyText(decodeBody(body, nodeRuntime), contentTypeOf(memento), capture.url);
  };
  return record;
}
