// Turns an exchange into gzipped WARC records.
import { createHash, randomUUID } from 'node:crypto';
import { newRecord, warcDateOf, type WarcFields } from '../../../archive/writer.js';
import type { Capture } from '../../../cdx/capture.js';
import { collectBytes, type Pieces } from '../../../core/bytes.js';
import { toBase32 } from '../../../core/digest.js';
import { toDate } from '../../../core/timestamp.js';
import { compress } from '../../../node/output/gzip.js';
import { requestTextOf, type Exchange } from '../fetching/exchange.js';

const IDENTICAL_PAYLOAD = 'http://netpreserve.org/warc/1.1/revisits/identical-payload-digest';

export function digestOf(...parts: readonly Uint8Array[]): string {
  const hasher = createHash('sha1');
  for (const part of parts) hasher.update(part);
  return `sha1:${toBase32(hasher.digest())}`;
}

export const toMember = async (record: Pieces): Promise<Buffer> =>
  compress(await collectBytes(record, Infinity, 'a new record'));

function memberOf(fields: WarcFields, block: readonly Uint8Array[]): Promise<Buffer> {
  const length = block.reduce((sum, part) => sum + part.length, 0);
  return toMember(newRecord({ ...fields, 'WARC-Block-Digest': digestOf(...block) }, block, length));
}

const revisitFields = ({ url, timestamp }: Capture): WarcFields => ({
  'WARC-Type': 'revisit',
  'WARC-Profile': IDENTICAL_PAYLOAD,
  'WARC-Refers-To-Target-URI': url,
  'WARC-Refers-To-Date': warcDateOf(toDate(timestamp)),
});

/** The response, or the revisit of `original` if there is one, and then its request. */
export async function recordsOf(exchange: Exchange, digest: string, original: Capture | undefined): Promise<Buffer[]> {
  const id = `<urn:uuid:${randomUUID()}>`;
  const common = { 'WARC-Target-URI': exchange.url.href, 'WARC-Date': warcDateOf(exchange.date) };
  const head = Buffer.from(exchange.headers.text, 'latin1');
  const response = {
    'WARC-Record-ID': id,
    ...(original ? revisitFields(original) : { 'WARC-Type': 'response' }),
    ...common,
    'WARC-Payload-Digest': digest,
    'Content-Type': 'application/http; msgtype=response',
  };
  const request = {
    'WARC-Type': 'request',
    ...common,
    'WARC-Concurrent-To': id,
    'Content-Type': 'application/http; msgtype=request',
  };
  return Promise.all([
    memberOf(response, original ? [head] : [head, exchange.body!]),
    memberOf(request, [Buffer.from(requestTextOf(exchange.url))]),
  ]);
}
