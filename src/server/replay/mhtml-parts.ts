// The styles, images and frames of an MHTML file, each at an address below that of its page.
import { decodePart, MAX_MHTML, parseMhtml, type Mhtml } from '../../archive/mhtml.js';
import type { ArchiveRecord } from '../../archive/record.js';
import type { Capture } from '../../cdx/capture.js';
import { asPieces, collectBytes } from '../../core/bytes.js';
import { SurtkitError } from '../../core/errors.js';
import { RecentCache } from '../../core/recent-cache.js';
import type { StoredBody } from '../../http/chunked.js';
import { nodeRuntime } from '../../node/runtime.js';
import type { RequestContext } from '../request-context.js';

/** A part, ready to be sent. */
export interface OpenedPart {
  /** What its references are relative to. */
  readonly url: string;
  readonly contentType: string;
  readonly body: StoredBody;
  readonly length: number;
}

const withoutFragment = (url: string): string => url.split('#', 1)[0];

export class MhtmlParts {
  /** Maps a URL or `cid:` name to the index of the first part that has it. */
  readonly #numbers = new Map<string, number>();
  /** The URL of each part. One that has none, such as an inline style, has that of the page or frame before it. */
  readonly #urls: string[] = [];

  constructor(
    private readonly mhtml: Mhtml,
    pageUrl: string,
    readonly size: number,
  ) {
    let documentUrl = pageUrl;
    for (const [number, { location, id, contentType }] of mhtml.parts.entries()) {
      const url = location === undefined ? undefined : URL.parse(location, pageUrl)?.href;
      const ownUrl = url !== undefined && URL.canParse('.', url) ? url : documentUrl;
      if (/html/i.test(contentType)) documentUrl = ownUrl;
      this.#urls.push(ownUrl);
      if (url !== undefined) this.#name(url, number);
      if (id !== undefined) this.#name(URL.parse(`cid:${id}`)?.href ?? '', number);
    }
  }

  #name(url: string, number: number): void {
    if (!this.#numbers.has(withoutFragment(url))) this.#numbers.set(withoutFragment(url), number);
  }

  numberOf(url: string): number | undefined {
    return this.#numbers.get(withoutFragment(url));
  }

  /** Decodes a part. The access rules are checked for the part's own URL too. */
  async open({ lease }: RequestContext, capture: Capture, number: number): Promise<OpenedPart> {
    const part = this.mhtml.parts.at(number);
    if (!part) throw new SurtkitError('not-found', `the saved page ${capture.url} has no part ${number}`);
    const url = this.#urls[number];
    await lease.retriever.admit({ urlkey: '', timestamp: capture.timestamp, url });
    const bytes = decodePart(part);
    const body = { name: url, headers: undefined, isTruncated: false, read: () => asPieces(bytes) };
    return { url, contentType: part.contentType, body, length: bytes.length };
  }
}

/** Recently parsed MHTML files. A page requests all its parts at once, and this saves reading the file for each. */
const recent = new RecentCache<MhtmlParts>({ maxSize: MAX_MHTML, sizeOf: ({ size }) => size, lifetime: 60_000 });

const nameOf = ({ base }: RequestContext, { filename, digest, length, timestamp, url }: Capture): string =>
  [base, filename, digest, length, timestamp, url].join('\n');

/** The parts of an open record. */
export async function partsOfRecord(
  context: RequestContext,
  capture: Capture,
  record: ArchiveRecord,
): Promise<MhtmlParts> {
  const file = await collectBytes(record.storedBytes(), MAX_MHTML, record.filename);
  const parts = new MhtmlParts(parseMhtml(nodeRuntime.toText(file)), record.url, file.length);
  recent.set(nameOf(context, capture), parts);
  return parts;
}

export async function partsOf(context: RequestContext, capture: Capture): Promise<MhtmlParts> {
  const { retriever } = context.lease;
  await retriever.admit(capture);
  const known = recent.get(nameOf(context, capture));
  if (known) return known;
  const { record, close } = await retriever.open(capture);
  try {
    if (!record.parsed.isMhtml) throw new SurtkitError('not-found', `the capture of ${capture.url} has no parts`);
    return await partsOfRecord(context, capture, record);
  } finally {
    await close();
  }
}
