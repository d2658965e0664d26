import type { ParsedRecord } from '../archive/parsed-record.js';
import { HTTP_HEADERS, NOTHING, type NeedsOf } from '../archive/record-parser.js';
import { setField, STANDARD_FIELDS, type Capture } from '../cdx/capture.js';
import { cdxjLineOf, formatCdxjFields } from '../cdx/cdxj.js';
import { formatClassic } from '../cdx/classic.js';
import { RECORD_ID, type Legend } from '../cdx/legend.js';
import { SurtkitError } from '../core/errors.js';
import { clampTimestamp } from '../core/timestamp.js';
import { appendRequest, hasKeyedBody } from '../url/request.js';
import { resolveDialect, surt, type SurtOptions } from '../url/keys.js';
import { digestOf, fieldReader, isOfRequest, mimeOf, requestBodyOf, shortName, type FieldReader } from './fields.js';

/** Which records become captures, and what is noted of them. */
export interface CaptureOptions extends SurtOptions {
  /** WARC types to index. Default: response and revisit, and resource and metadata unless `application/warc-fields`. */
  readonly records?: 'all' | readonly string[];
  /** More fields: any WARC header, `http:NAME`, `req.http:NAME`, `referrer`, `method` or `recordDigest`. */
  readonly fields?: readonly string[];
  /** Keep only `fields`, in their order. They may name the usual ones: url, mime, status and so on. */
  readonly onlyFields?: boolean;
  /** Key POST and PUT requests by their method and body too, as pywb looks them up. */
  readonly postAppend?: boolean;
}

/** What a capture is made of besides its own record. */
export interface RecordContext {
  readonly filename: string;
  /** The record's request, or for a request its response. */
  readonly partner?: ParsedRecord;
  readonly recordDigest?: string;
}

const DEFAULT_TYPES = ['response', 'revisit', 'resource', 'metadata'];
const WARC_TYPES = [...DEFAULT_TYPES, 'request', 'warcinfo', 'conversion', 'continuation'];
const MAX_REQUEST_BODY = 8 << 20;

/** Whether a WARC-Type is corrupt. An unknown one is an extension, unless it is malformed or the record holds HTTP. */
function hasSpoiltType({ type, headers }: ParsedRecord): boolean {
  if (WARC_TYPES.includes(type)) return false;
  return !/^[\w-]+$/.test(type) || /^application\/http/i.test(headers.raw('content-type') ?? '');
}

/** The types to list, or `undefined` for all. */
function typesOf({ records = DEFAULT_TYPES }: CaptureOptions): ReadonlySet<string> | undefined {
  if (records === 'all') return undefined;
  const types = records.map((type) => type.toLowerCase());
  if (types.some((type) => WARC_TYPES.includes(type))) return new Set(types);
  throw new SurtkitError(
    'bad-option',
    `no record type in "${types.join()}"; choose from ${WARC_TYPES.join(', ')}, or all`,
  );
}

function needsDigest({ type, headers }: ParsedRecord): boolean {
  if (type === 'revisit' || type === 'warcinfo' || headers.raw('warc-payload-digest')) return false;
  // A segment holds only part of the payload, so a digest of it would be wrong.
  return headers.raw('warc-segment-number') === undefined;
}

/** Turns records into captures and index lines, by one set of options. */
export class CaptureBuilder {
  /** Whether a record must be seen together with its request. */
  readonly pairsRequests: boolean;
  readonly digestsRecords: boolean;
  readonly #postAppend: boolean;
  readonly #keyOptions: SurtOptions;
  readonly #types: ReadonlySet<string> | undefined;
  /** Whether `application/warc-fields` records, which hold only a crawler's notes, are skipped. That is the default. */
  readonly #skipsWarcFields: boolean;
  readonly #extraFields: [string, FieldReader][];
  readonly #chosenFields: string[] | undefined;

  constructor(options: CaptureOptions & { readonly legend?: Legend }) {
    const { fields = [], onlyFields, postAppend = false, legend = [] } = options;
    const names = [...new Set([...fields.map(shortName), ...legend.filter((name) => name === RECORD_ID)])];
    const extraNames = names.filter((name) => !STANDARD_FIELDS.includes(name as 'url'));
    const requestNames = postAppend ? ['requestBody', 'method'] : [];
    this.pairsRequests = postAppend || names.some(isOfRequest);
    this.digestsRecords = names.includes('recordDigest');
    this.#postAppend = postAppend;
    this.#keyOptions = { dialect: resolveDialect(options) };
    this.#types = typesOf(options);
    this.#skipsWarcFields = options.records === undefined;
    this.#extraFields = extraNames.map((name) => [name, fieldReader(name)]);
    this.#chosenFields = onlyFields ? [...new Set([...names, ...requestNames])] : undefined;
  }

  /** Throws if the options name an unknown dialect or record type. */
  static checkOptions(options: CaptureOptions): void {
    resolveDialect(options);
    typesOf(options);
  }

  /** Whether a record is to be indexed. One with a corrupt type is wanted too, so that it gets reported. */
  wants(record: ParsedRecord): boolean {
    const { type, headers } = record;
    if (this.#types?.has(type) === false) return hasSpoiltType(record);
    return this.wantsType(type, type === 'response' ? undefined : headers.raw('content-type'));
  }

  /** Whether records with this valid WARC-Type and this Content-Type are indexed. */
  wantsType(type: string, contentType: string | undefined): boolean {
    if (this.#types?.has(type) === false) return false;
    const mayBeFields = this.#skipsWarcFields && (type === 'metadata' || type === 'resource');
    return !mayBeFields || contentType !== 'application/warc-fields';
  }

  get hasOnlyStandardFields(): boolean {
    return !this.pairsRequests && this.#extraFields.length === 0;
  }

  keyOf(url: string): string {
    return surt(url, this.#keyOptions);
  }

  readonly needsOf: NeedsOf = (record) => {
    const isWanted = this.wants(record);
    const isPaired = this.pairsRequests && record.type === 'request';
    if (!isWanted && !isPaired) return NOTHING;
    const sha1 = isWanted && needsDigest(record);
    const body = isPaired && this.#postAppend ? MAX_REQUEST_BODY : 0;
    return sha1 || body ? { http: true, sha1, body } : HTTP_HEADERS;
  };

  /** Why a wanted record cannot be listed, if it cannot. */
  faultOf(record: ParsedRecord): string | undefined {
    const { type } = record;
    if (this.#types?.has(type) === false) return `record has no usable WARC-Type: ${JSON.stringify(type.slice(0, 40))}`;
    if (this.#types && record.url === '' && type !== 'warcinfo') return 'record has no WARC-Target-URI';
    if (record.format === 'arc' || record.timestamp !== undefined) return undefined;
    return `record has no usable WARC-Date: ${JSON.stringify(record.date.slice(0, 40))}`;
  }

  /** The request's method and body, if `postAppend` adds them to the key of the request and its response. */
  #keyedRequest(request: ParsedRecord): { method: string; requestBody: string } | undefined {
    const { method } = request;
    if (!this.#postAppend || !method || !hasKeyedBody(method)) return undefined;
    return { method, requestBody: requestBodyOf(request) };
  }

  /** Builds the capture of a record that has passed `wants` and `faultOf`. */
  captureOf(record: ParsedRecord, { filename, partner, recordDigest }: RecordContext): Capture {
    const url = record.format === 'arc' && record.type === 'warcinfo' ? '' : record.url;
    const request = record.type === 'request' ? record : partner;
    const keyed = partner && this.#keyedRequest(request!);
    const keyedUrl = keyed ? appendRequest(url, keyed.method, keyed.requestBody) : url;
    const capture: Capture = {
      urlkey: url === '' ? '-' : this.keyOf(keyedUrl),
      timestamp: record.timestamp ?? clampTimestamp(record.date),
      url,
      mime: mimeOf(record),
      status: record.status,
      digest: digestOf(record),
      length: record.length,
      offset: record.offset,
      filename,
    };
    if (record.title !== undefined) setField(capture, 'title', record.title);
    for (const [name, read] of this.#extraFields) {
      const value = name === 'recordDigest' ? recordDigest : read(record, request);
      if (value !== undefined) setField(capture, name, value);
    }
    if (keyed && record !== request)
      capture.extra = { ...capture.extra, requestBody: keyed.requestBody, method: keyed.method };
    return capture;
  }

  lineOf(capture: Capture, legend: Legend | undefined): string {
    if (legend) return formatClassic(capture, legend);
    return this.#chosenFields ? formatCdxjFields(capture, this.#chosenFields) : cdxjLineOf(capture);
  }
}
