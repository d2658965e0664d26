import { isFault } from '../archive/framing.js';
import { Head, headerName } from '../http/header-block.js';
import { HEADS_ONLY } from '../archive/record-parser.js';
import { statusOf, type ArchiveRecord } from '../archive/parsed-record.js';
import type { Capture } from '../cdx/capture.js';
import { parseDate } from '../core/timestamp.js';
import { SurtkitError } from '../core/errors.js';
import type { Index } from '../lookup/index.js';
import type { Reference } from '../lookup/query.js';
import type { RemoteOptions } from '../source/http.js';
import { Archives } from './archive-finder.js';
import { framingAt, requireRecord } from './record-bytes.js';
import { checkClaim, openStoredRecord, windowOn, type StoredRecord } from './captured-record.js';

/** Where the records of captures are. */
export interface RetrieveOptions extends RemoteOptions {
  /** Folders, files and URL prefixes. No file name in an index leads outside them. Default: the folders of `index`. */
  readonly archives?: string | URL | readonly (string | URL)[];
  /** Where to look for the original of a revisit. */
  readonly index?: Index;
}

/** A capture with its payload, which for a revisit is that of its original. */
export interface Memento extends StoredRecord {
  readonly http: Head | undefined;
  readonly status: number | undefined;
  /** The record that holds the payload. */
  readonly holder: ArchiveRecord;
}

const REFERRED_URL = headerName('WARC-Refers-To-Target-URI');
const REFERRED_DATE = headerName('WARC-Refers-To-Date');
const MAX_INTERIM = 128 << 10;
const PAYLOAD_HEADER = /^(?:content-(?:length|encoding)|transfer-encoding)\s*:/i;

function referenceOf({ head }: ArchiveRecord): Reference {
  return {
    url: head.get(REFERRED_URL)?.replace(/^<(.*)>$/, '$1'),
    timestamp: parseDate(head.raw(REFERRED_DATE) ?? ''),
  };
}

/** The revisit's own HTTP head, but for the fields that say how the original's payload is stored. */
function headOfRevisit({ http, status = 200 }: ArchiveRecord, original: Head | undefined): Head | undefined {
  if (!http || !original || status === 304 || status < 200) return original;
  const linesOf = ({ text }: Head): string[] => text.trimEnd().split(/\r?\n(?![ \t])/);
  const lines = [
    ...linesOf(http).filter((line) => !PAYLOAD_HEADER.test(line)),
    ...linesOf(original).filter((line) => PAYLOAD_HEADER.test(line)),
  ];
  return new Head(`${lines.join('\r\n')}\r\n\r\n`);
}

/** Interim responses, such as `100 Continue`, are passed over. */
async function toMemento(stored: StoredRecord): Promise<Memento> {
  const isInterim = (status = 200): boolean => status < 200 && status !== 101;
  const holder = stored.record;
  let { http, status } = holder;
  if (!isInterim(status)) return { ...stored, http, status, holder };
  let text = '';
  for (let next; text.length < MAX_INTERIM && !(next = await stored.payload.next()).done;)
    text += next.value.toString('latin1');
  for (let head; isInterim(status) && text.startsWith('HTTP/') && (head = new Head(text)).end !== -1;) {
    [http, status, text] = [head, statusOf(head), text.slice(head.end)];
  }
  async function* payload(): AsyncGenerator<Buffer> {
    yield Buffer.from(text, 'latin1');
    yield* stored.payload;
  }
  return { ...stored, http, status, holder, payload: payload() };
}

/** Leads from captures back to their records. */
export class Retriever {
  readonly #archives: Archives;
  readonly #index: Index | undefined;

  constructor({ archives, index, ...options }: RetrieveOptions) {
    const named = [archives ?? []].flat();
    this.#archives = new Archives(named.length > 0 ? named : (index?.homes ?? []), options, named.length > 0);
    this.#index = index;
  }

  /** The record itself, even if it is a revisit. */
  open(capture: Capture): Promise<StoredRecord> {
    return openStoredRecord(capture, this.#archives);
  }

  /** What a revisit's record says of its original, or nothing if the record cannot be read. */
  readonly readReference = async (revisit: Capture): Promise<Reference | undefined> => {
    const stored = await this.open(revisit).catch((error: unknown) => {
      if (!(error instanceof SurtkitError)) throw error;
    });
    await stored?.close();
    return stored ? referenceOf(stored.record) : undefined;
  };

  async follow(capture: Capture): Promise<Memento> {
    const stored = await this.open(capture);
    const { record } = stored;
    if (record.type !== 'revisit') return toMemento(stored);
    await stored.close();
    const found = await this.#index?.originalOf(capture, referenceOf(record));
    if (!found)
      throw new SurtkitError(
        'not-found',
        `the capture of ${capture.url} at ${capture.timestamp} is a revisit whose original is not in the index`,
      );
    const original = await toMemento(await this.open(found));
    const http = headOfRevisit(record, original.http);
    return { ...original, record, http, status: http === original.http ? original.status : record.status };
  }

  /** Reads a capture's whole record, and throws unless it is sound and the one that the capture describes. */
  async verify(capture: Capture): Promise<void> {
    await this.#archives.withArchive(capture, async (source, place) => {
      const { offset = 0, length } = capture;
      const framing = await framingAt(windowOn(source, place, capture, this.#archives.options.signal), offset);
      const reading = await framing.read(offset, HEADS_ONLY);
      const record = requireRecord(reading, framing, offset).record!;
      const refuse = (reason: string): SurtkitError =>
        new SurtkitError('changed', reason, { file: source.name, offset });
      checkClaim(record, capture, source.name);
      // Indexers differ on whether the separator counts.
      const isFitting =
        length === undefined || isFault(reading) || (length >= record.length && length <= reading.next - offset);
      if (!isFitting) throw refuse(`the record takes ${record.length} bytes, not ${length}`);
      await source.close?.();
      return true;
    });
  }
}
