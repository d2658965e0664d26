import type { ArchiveRecord } from '../archive/record.js';
import type { Capture } from '../cdx/capture.js';
import { SurtkitError } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import { parseDate } from '../core/timestamp.js';
import { HeaderBlock } from '../http/header-block.js';
import type { HttpMessage } from '../http/message.js';
import type { Index } from '../lookup/index.js';
import type { Reference } from '../lookup/query.js';
import { ArchiveFinder, type RetrieveOptions } from './archive-finder.js';
import { openCapturedRecord, verifyCapture, type CapturedRecord } from './captured-record.js';

/** A capture as it was served. A revisit has its own headers, and the payload of its original. */
export interface Memento extends CapturedRecord {
  /** The record that holds the payload. */
  readonly holder: ArchiveRecord;
  readonly http: HttpMessage | undefined;
}

/** These say how a payload is stored, so they are taken from the record that holds it. */
const PAYLOAD_HEADERS = new Set(['content-length', 'content-encoding', 'transfer-encoding']);

function referenceOf({ headers }: ArchiveRecord): Reference {
  return {
    url: headers.get('WARC-Refers-To-Target-URI')?.replace(/^<(.*)>$/, '$1'),
    timestamp: parseDate(headers.get('WARC-Refers-To-Date') ?? ''),
  };
}

function responseOfRevisit(own: HttpMessage | undefined, original: HttpMessage | undefined): HttpMessage | undefined {
  const status = own?.status ?? 200;
  if (!own || !original || status === 304 || status < 200) return original;
  const isOfPayload = ([name]: [string, string]): boolean => PAYLOAD_HEADERS.has(name.toLowerCase());
  const fields = [
    ...own.headers.rawFields().filter((field) => !isOfPayload(field)),
    ...original.headers.rawFields().filter(isOfPayload),
  ];
  const lines = [own.headers.firstLine, ...fields.map(([name, value]) => `${name}: ${value}`)];
  return { ...own, headers: new HeaderBlock(`${lines.join('\r\n')}\r\n\r\n`) };
}

/** Leads from captures back to their records. */
export class Retriever {
  readonly #finder: ArchiveFinder;
  readonly #index: Index | undefined;

  constructor(
    options: RetrieveOptions,
    readonly runtime: Runtime,
  ) {
    this.#finder = new ArchiveFinder(options, runtime);
    this.#index = options.index;
  }

  /** The record itself, even if it is a revisit. */
  open(capture: Capture): Promise<CapturedRecord> {
    return openCapturedRecord(capture, this.#finder);
  }

  /** What a revisit's record says of its original, or nothing if the record cannot be read. */
  readonly readReference = async (revisit: Capture): Promise<Reference | undefined> => {
    try {
      const { record, close } = await this.open(revisit);
      await close();
      return referenceOf(record);
    } catch (error) {
      if (error instanceof SurtkitError) return undefined;
      throw error;
    }
  };

  async follow(capture: Capture): Promise<Memento> {
    const captured = await this.open(capture);
    const { record } = captured;
    if (record.type !== 'revisit') return { ...captured, holder: record, http: record.http };
    await captured.close();
    const found = await this.#index?.originalOf(capture, referenceOf(record));
    if (!found) {
      const reason = `the capture of ${capture.url} at ${capture.timestamp} is a revisit whose original is not in the index`;
      throw new SurtkitError('not-found', reason);
    }
    const original = await this.open(found);
    return { ...original, record, holder: original.record, http: responseOfRevisit(record.http, original.record.http) };
  }

  /** Reads a capture's whole record, and throws unless it is sound and is the one that the capture describes. */
  verify(capture: Capture): Promise<void> {
    return verifyCapture(capture, this.#finder);
  }
}
