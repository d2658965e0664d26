import type { ArchiveRecord } from '../archive/record.js';
import type { Capture } from '../cdx/capture.js';
import { asPieces } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import { HeaderBlock } from '../http/header-block.js';
import type { HttpMessage } from '../http/message.js';
import type { Index } from '../lookup/index.js';
import { isRedirect, isRevisit } from '../lookup/originals.js';
import type { Reference } from '../lookup/query.js';
import type { RevisitResolver } from '../lookup/revisits.js';
import { isServer } from '../source/location.js';
import { holdingOf, type Holding } from './answers.js';
import { ArchiveFinder, type RetrieveOptions } from './archive-finder.js';
import { readCapturedRecord, verifyCapture, type CapturedRecord } from './captured-record.js';
import { referenceOf, weighRecord } from './reference.js';
import { requestMethodOf } from './requests.js';

/** A capture as it was served. A revisit has its own headers, and the payload of its original. */
export interface Memento extends CapturedRecord {
  /** The record that holds the payload. */
  readonly holder: ArchiveRecord;
  /** For a revisit, the capture of its original, whose record is `holder`. */
  readonly original?: Capture;
  readonly http: HttpMessage | undefined;
}

/** These headers describe how a payload is stored, so for a revisit they are taken from its original. */
const PAYLOAD_HEADERS = new Set(['content-length', 'content-encoding', 'transfer-encoding']);

/**
 * Ignores a record that cannot be read while choosing a capture. If that one is chosen, reading it reports the error. A
 * server that fails is not ignored, since that would change the choice.
 */
function ignoreUnreadable(error: unknown): undefined {
  if (error instanceof SurtkitError && !(error.code === 'unreadable' && isServer(error.file))) return undefined;
  throw error;
}

const lostOriginal = ({ url, timestamp }: Capture): SurtkitError =>
  new SurtkitError(
    'not-found',
    `the capture of ${url} at ${timestamp} is a revisit whose original is not in the index`,
  );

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

/** Reads the records of captures from their archives, and follows revisits. */
export class Retriever {
  readonly #finder: ArchiveFinder;
  readonly #index: Index | undefined;

  constructor(
    options: RetrieveOptions,
    readonly runtime: Runtime,
    finder = new ArchiveFinder(options, runtime),
  ) {
    this.#finder = finder;
    this.#index = options.index;
  }

  /**
   * Throws unless access rules allow reading a capture. With `record`, the record's own URL and time are checked
   * instead.
   */
  async admit(capture: Capture, record?: ArchiveRecord): Promise<void> {
    const named = record ? { url: record.url, timestamp: record.parsed.timestamp ?? capture.timestamp } : capture;
    await this.#index?.guard?.admit(named);
    if (this.#index?.guard && isRevisit(capture) && isServer(record?.filename))
      await this.#admitOriginal(capture, record);
  }

  /** The memento of a revisit has its original's payload, so the rules must allow that too. */
  async #admitOriginal(revisit: Capture, record: ArchiveRecord): Promise<void> {
    const status = record.http?.status;
    if (isRedirect(status)) return;
    const original = await this.#index!.revisitResolver().originalOf(revisit, { status });
    if (!original) throw lostOriginal(revisit);
    await this.admit(original);
  }

  /** Opens a capture's own record, without following a revisit. */
  async open(capture: Capture): Promise<CapturedRecord> {
    if (!this.#index?.guard) return this.#finder.withRecord(capture, readCapturedRecord);
    await this.admit(capture);
    const captured = await this.#finder.withRecord(capture, readCapturedRecord);
    try {
      // Check again with the record's own URL and time, since a capture may lack the URL or have a partial timestamp.
      await this.admit(capture, captured.record);
    } catch (error) {
      await captured.close();
      throw error;
    }
    return captured;
  }

  /**
   * Reads a record's headers, if it can. Access rules are not applied, since the headers only help to pick an original.
   * No memento is fetched, since it would not have them.
   */
  async #peek(capture: Capture): Promise<ArchiveRecord | undefined> {
    const captured = await this.#finder.withArchive(capture, readCapturedRecord).catch(ignoreUnreadable);
    await captured?.close();
    return captured?.record;
  }

  /**
   * Returns what a revisit's record says of its original, with a function that checks a candidate's record against it.
   */
  referenceOf(revisit: Capture, record: ArchiveRecord): Reference {
    return {
      ...referenceOf(record),
      weigh: async (candidate) => {
        const other = await this.#peek(candidate);
        return other ? weighRecord(record, revisit, other) : 'unread';
      },
    };
  }

  /** What a revisit's record says of its original, or nothing if the record cannot be read. */
  readonly readReference = async (revisit: Capture): Promise<Reference | undefined> => {
    const record = await this.#peek(revisit);
    return record && this.referenceOf(revisit, record);
  };

  /** Creates a resolver that reads a revisit's record to find its original. Reuse one resolver for all revisits. */
  newResolver(): RevisitResolver | undefined {
    return this.#index?.revisitResolver({ resolveRevisits: this.readReference });
  }

  async follow(capture: Capture, resolver?: RevisitResolver): Promise<Memento> {
    const captured = await this.open(capture);
    const { record } = captured;
    if (record.type !== 'revisit') return { ...captured, holder: record, http: record.http };
    await captured.close();
    const found = await (resolver ?? this.newResolver())?.originalOf(capture, this.referenceOf(capture, record));
    const needsOriginal = !isRedirect(record.http?.status);
    const opening = found && this.open(found);
    const original = await (needsOriginal ? opening : opening?.catch(ignoreUnreadable));
    if (original) {
      const http = responseOfRevisit(record.http, original.record.http);
      return { ...original, record, holder: original.record, original: found, http };
    }
    if (needsOriginal) throw lostOriginal(capture);
    const body = { ...captured.body, headers: undefined, read: () => asPieces(new Uint8Array(0)) };
    return { ...captured, holder: record, http: record.http, body, close: () => Promise.resolve() };
  }

  /** Tells how complete a capture is as a response to `method`, or returns `undefined` if its record cannot be read. */
  async inspect(capture: Capture, method: string, resolver: RevisitResolver): Promise<Holding | undefined> {
    const memento = await this.follow(capture, resolver).catch(ignoreUnreadable);
    await memento?.close();
    if (!memento?.http) return undefined;
    const { record, holder, http } = memento;
    const asked = await requestMethodOf(capture, record, this.#finder).catch(ignoreUnreadable);
    if (asked === undefined || asked === method) {
      // Only a revisit's own headers show whether it answered HEAD.
      return holdingOf(record.http?.status === http.status ? record.http! : http, holder, asked === method);
    }
    return 'other-method';
  }

  /** The status of a capture's response, if its record can be read. */
  async statusOf(capture: Capture): Promise<number | undefined> {
    const memento = await this.follow(capture).catch(ignoreUnreadable);
    await memento?.close();
    return memento?.http?.status;
  }

  /** Where an archived redirect leads, if its record can be read. */
  async redirectTarget(capture: Capture): Promise<string | undefined> {
    const memento = await this.follow(capture).catch(ignoreUnreadable);
    await memento?.close();
    const location = memento?.http?.headers.get('location');
    return location === undefined ? undefined : URL.parse(location, capture.url)?.href.split('#', 1)[0];
  }

  /** Reads a capture's whole record, and throws unless it is sound, is the one described, and matches its digests. */
  verify(capture: Capture, checksDigests = true): Promise<void> {
    return verifyCapture(capture, this.#finder, checksDigests);
  }
}
