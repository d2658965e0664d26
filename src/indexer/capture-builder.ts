import { CONTENT_TYPE, type Head } from '../http/header-block.js';
import { HTTP_HEAD, NOTHING, type NeedsOf } from '../archive/record-parser.js';
import { SEGMENT_NUMBER, type ArchiveRecord } from '../archive/parsed-record.js';
import { setField, STANDARD_FIELDS, type Capture } from '../cdx/capture.js';
import { formatCdxj, formatCdxjFields } from '../cdx/cdxj.js';
import { formatClassic } from '../cdx/classic.js';
import type { Legend } from '../cdx/legend.js';
import { clampTimestamp } from '../core/timestamp.js';
import { SurtkitError } from '../core/errors.js';
import { appendRequest, hasKeyedBody } from '../url/request.js';
import { resolveDialect, surt, type SurtOptions } from '../url/surt.js';
import {
  digestOf,
  fieldReader,
  isOfRequest,
  mimeOf,
  PAYLOAD_DIGEST,
  requestBodyOf,
  shortName,
  type FieldReader,
} from './fields.js';

/** Which records become captures, and what is noted of them. */
export interface CaptureOptions extends SurtOptions {
  /** WARC types. Default: response, revisit, resource and metadata, but for the last two in `application/warc-fields`. */
  readonly records?: 'all' | readonly string[];
  /** More fields: any WARC header, `http:NAME`, `req.http:NAME`, `referrer`, `method` or `recordDigest`. */
  readonly fields?: readonly string[];
  /** Keep only `fields`, in their order. They may name the usual ones: url, mime, status and so on. */
  readonly onlyFields?: boolean;
  /** Key POST and PUT requests by their method and body too, as pywb looks them up. */
  readonly postAppend?: boolean;
}

const DEFAULT_TYPES = ['response', 'revisit', 'resource', 'metadata'];
const WARC_TYPES = [...DEFAULT_TYPES, 'request', 'warcinfo', 'conversion', 'continuation'];
const MAX_REQUEST_BODY = 8 << 20;

/** Types that the standard lacks are allowed, and passed over. But none is empty, holds odd characters, or holds HTTP. */
const hasSpoiltType = (type: string, head: Head): boolean =>
  !WARC_TYPES.includes(type) && (!/^[\w-]+$/.test(type) || /^application\/http/i.test(head.raw(CONTENT_TYPE) ?? ''));

/** Turns records into captures and lines, by one set of options. */
export class Recipe {
  /** Whether a record must be seen together with its request. */
  readonly pairsRequests: boolean;
  readonly digestsRecords: boolean;
  readonly #options: CaptureOptions;
  readonly #keyOptions: SurtOptions;
  readonly #types: ReadonlySet<string> | undefined;
  readonly #extraFields: [string, FieldReader][];
  readonly #chosenFields: string[] | undefined;

  constructor(options: CaptureOptions) {
    const { records = DEFAULT_TYPES, fields = [], onlyFields, postAppend = false } = options;
    const types = records === 'all' ? undefined : records.map((type) => type.toLowerCase());
    if (types && !types.some((type) => WARC_TYPES.includes(type))) {
      throw new SurtkitError(
        'bad-option',
        `no record type in "${types.join()}"; choose from ${WARC_TYPES.join(', ')}, or all`,
      );
    }
    const names = [...new Set(fields.map(shortName))];
    const isStandard = (name: string): boolean => STANDARD_FIELDS.includes(name as 'url');
    this.pairsRequests = postAppend || names.some(isOfRequest);
    this.digestsRecords = names.includes('recordDigest');
    this.#options = options;
    this.#keyOptions = { dialect: resolveDialect(options) };
    this.#types = types && new Set(types);
    this.#extraFields = names.filter((name) => !isStandard(name)).map((name) => [name, fieldReader(name)]);
    this.#chosenFields = onlyFields
      ? [...new Set([...names, ...(postAppend ? ['requestBody', 'method'] : [])])]
      : undefined;
  }

  /** Whether a record is to be listed, or else reported. */
  wants({ type, head }: ArchiveRecord): boolean {
    if (this.#types?.has(type) === false) return hasSpoiltType(type, head);
    const mayBeFields = this.#options.records === undefined && (type === 'metadata' || type === 'resource');
    return !mayBeFields || head.raw(CONTENT_TYPE) !== 'application/warc-fields';
  }

  readonly needsOf: NeedsOf = (record) => {
    const { type, head } = record;
    const isWanted = this.wants(record);
    const isPaired = this.pairsRequests && type === 'request';
    if (!isWanted && !isPaired) return NOTHING;
    // The payload of a segment is only a part of what a digest would stand for.
    const lacksDigest = isWanted && type !== 'revisit' && type !== 'warcinfo' && !head.raw(PAYLOAD_DIGEST);
    const sha1 = lacksDigest && head.raw(SEGMENT_NUMBER) === undefined;
    const body = isPaired && this.#options.postAppend ? MAX_REQUEST_BODY : 0;
    return sha1 || body ? { http: true, sha1, body } : HTTP_HEAD;
  };

  /** The capture of a wanted record, or why it cannot be listed. `partner` is its request or response. */
  captureOf(
    record: ArchiveRecord,
    partner: ArchiveRecord | undefined,
    filename: string,
    recordDigest?: string,
  ): Capture | string {
    const url = record.format === 'arc' && record.type === 'warcinfo' ? '' : record.url;
    const timestamp = record.timestamp ?? (record.format === 'arc' ? clampTimestamp(record.date) : undefined);
    if (this.#types?.has(record.type) === false)
      return `record has no usable WARC-Type: ${JSON.stringify(record.type.slice(0, 40))}`;
    if (url === '' && record.type !== 'warcinfo' && this.#types) return 'record has no WARC-Target-URI';
    if (timestamp === undefined) return `record has no usable WARC-Date: ${JSON.stringify(record.date.slice(0, 40))}`;

    const request = record.type === 'request' ? record : partner;
    const method = partner && this.#options.postAppend ? request!.method : undefined;
    const body = method && hasKeyedBody(method) ? requestBodyOf(request!) : undefined;
    const capture: Capture = {
      urlkey: url === '' ? '-' : surt(body === undefined ? url : appendRequest(url, method!, body), this.#keyOptions),
      timestamp,
      url,
      mime: mimeOf(record),
      status: record.status,
      digest: digestOf(record),
      length: record.length,
      offset: record.offset,
      filename,
    };
    for (const [name, read] of this.#extraFields) {
      const value = name === 'recordDigest' ? recordDigest : read(record, request);
      if (value !== undefined) setField(capture, name, value);
    }
    if (body !== undefined && record !== request) capture.extra = { ...capture.extra, requestBody: body, method };
    return capture;
  }

  lineOf(capture: Capture, legend: Legend | undefined): string {
    if (legend) return formatClassic(capture, legend);
    return this.#chosenFields ? formatCdxjFields(capture, this.#chosenFields) : formatCdxj(capture);
  }
}
