import { toDate } from '../core/timestamp.js';
import { slicePieces, type Pieces } from '../core/bytes.js';
import type { ArchiveRecord } from './record.js';

const SEPARATOR = '\r\n\r\n';
const encoder = /* @__PURE__ */ new TextEncoder();

/** The headers of a new record. One whose value is `undefined` is left out. */
export type WarcFields = Readonly<Record<string, string | undefined>>;

/** Writes fields one to a line. A line break in a value would start another field, so it becomes a blank. */
export function formatFields(fields: WarcFields): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return given.map(([name, value]) => `${name}: ${value!.replace(/[\0-\x1f]/g, ' ')}\r\n`).join('');
}

export const warcDateOf = (moment: Date): string => `${moment.toISOString().slice(0, 19)}Z`;

/** A WARC 1.1 record with a new ID, around a block of `length` bytes. */
export async function* newRecord(fields: WarcFields, block: Pieces | Iterable<Uint8Array>, length: number): Pieces {
  const id = `<urn:uuid:${crypto.randomUUID()}>`;
  const head = formatFields({ 'WARC-Record-ID': id, ...fields, 'Content-Length': String(length) });
  yield encoder.encode(`WARC/1.1\r\n${head}\r\n`);
  yield* block;
  yield encoder.encode(SEPARATOR);
}

/** A `warcinfo` record, which says how a file was made. */
export function newWarcinfo(filename: string, about: WarcFields): Pieces {
  const block = encoder.encode(formatFields(about));
  const fields = {
    'WARC-Type': 'warcinfo',
    'WARC-Date': warcDateOf(new Date()),
    'WARC-Filename': filename,
    'Content-Type': 'application/warc-fields',
  };
  return newRecord(fields, [block], block.length);
}

/** An ARC record or a saved page as a WARC record with the same block. `timestamp` stands in for an impossible date. */
export function asWarcRecord(record: ArchiveRecord, timestamp: string): Pieces {
  const { headers, http, parsed } = record;
  const fields = {
    'WARC-Type': http || record.type !== 'response' ? record.type : 'resource',
    'WARC-Target-URI': record.type === 'warcinfo' ? undefined : record.url,
    'WARC-Date': warcDateOf(toDate(record.timestamp ?? timestamp)),
    'WARC-IP-Address': headers.get('WARC-IP-Address'),
    'Content-Type': http
      ? 'application/http; msgtype=response'
      : headers.get('Content-Type') || 'application/octet-stream',
  };
  // MHTML is copied whole, since the decoded page alone would lose the images and other parts.
  if (parsed.isMhtml)
    return newRecord({ ...fields, 'Content-Type': 'multipart/related' }, record.storedBytes(), parsed.length);
  return newRecord(fields, slicePieces(record.bytes(), parsed.headerLength, parsed.blockEnd), parsed.blockLength);
}
