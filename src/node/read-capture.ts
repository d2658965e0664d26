import type { WARCRecord } from 'warcio';
import { CONTENT_LENGTH, type Head } from '../http/header-block.js';
import type { Capture } from '../cdx/capture.js';
import { toDate } from '../core/timestamp.js';
import { decodePayload } from '../http/codings.js';
import { Retriever, type Memento, type RetrieveOptions } from '../retrieve/retriever.js';

async function* closing(bytes: AsyncIterable<Buffer>, memento: Memento): AsyncGenerator<Uint8Array, void> {
  try {
    yield* bytes;
  } finally {
    await memento.close();
  }
}

const READ_AHEAD = 1 << 20;

/** A record has no way to be closed, so one whose payload is never read is closed when it is collected. */
const abandoned = new FinalizationRegistry((memento: Memento) => void memento.close());

/** Reads the start of a payload at once. For most that is all, and their archive is closed again. */
async function payloadOf(memento: Memento): Promise<AsyncGenerator<Uint8Array>> {
  const rest = closing(memento.payload, memento);
  const start: Uint8Array[] = [];
  for (let size = 0, next; size < READ_AHEAD && !(next = await rest.next()).done; size += next.value.length)
    start.push(next.value);
  return (async function* () {
    yield* start.splice(0);
    yield* rest;
  })();
}

/**
 * The record of a capture, as a warcio `WARCRecord` whose payload is read on demand. A revisit comes as a response with
 * the payload of its original. ARC records and saved pages are given WARC headers.
 *
 * @example
 * ```ts
 * const record = await readCapture(capture, { index, archives: 'warcs/' });
 * console.log(await record.contentText());
 * ```
 */
export async function readCapture(capture: Capture, options: RetrieveOptions): Promise<WARCRecord> {
  const { AsyncIterReader, LimitReader, StatusAndHeadersParser, WARCRecord } = await import('warcio');
  const memento = await new Retriever(options).follow(capture);
  const { record, holder, http } = memento;
  const parse = async ({ text }: Head): Promise<NonNullable<WARCRecord['httpHeaders']>> =>
    (await new StatusAndHeadersParser().parse(new AsyncIterReader([Buffer.from(`${text}\r\n`, 'latin1')], null)))!;

  const warcHeaders = await parse(record.head);
  if (record.format !== 'warc') {
    warcHeaders.statusline = 'WARC/1.0';
    warcHeaders.headers.set('WARC-Date', toDate(capture.timestamp).toISOString());
    if (http) warcHeaders.headers.set('Content-Type', 'application/http; msgtype=response');
  }
  if (holder !== record) warcHeaders.headers.set('WARC-Type', holder.type);
  if (holder !== record || record.head.raw(CONTENT_LENGTH) === undefined) {
    warcHeaders.headers.set(
      'Content-Length',
      String(holder.blockLength - (holder.http?.text.length ?? 0) + (http?.text.length ?? 0)),
    );
  }
  const reader = new LimitReader(new AsyncIterReader(await payloadOf(memento), null), Infinity);
  abandoned.register(reader, memento);
  const warcRecord = new WARCRecord({ warcHeaders, reader });
  warcRecord.httpHeaders = http ? await parse(http) : null;
  return warcRecord;
}

/** The payload of a capture as a browser would see it: without chunk framing and content encoding. It follows revisits. */
export async function* readPayload(capture: Capture, options: RetrieveOptions): AsyncGenerator<Uint8Array, void> {
  const memento = await new Retriever(options).follow(capture);
  yield* closing(decodePayload(memento.payload, memento.http, capture.url), memento);
}
