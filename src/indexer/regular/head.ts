import { targetUriOf } from '../../archive/parsed-record.js';
import { REVISIT_TYPE, type Capture } from '../../cdx/capture.js';
import type { ByteString } from '../../core/byte-string.js';
import { parseDate, startOfPeriod } from '../../core/timestamp.js';
import { decodeHeader } from '../../http/header-block.js';
import type { CaptureBuilder } from '../capture-builder.js';
import { mediaTypeOf } from '../fields.js';
import { knownLayouts, layoutOf, type HeadLayout } from './layouts.js';

const STATUS_LINE = 'HTTP/[\\d.]+ ([2-5]\\d\\d)(?: [^\\n]*|\\r)\\n';
const OTHER_FIELDS = '(?:(?!content-type:)[\\w-]+:[^\\n]*\\n)*';
const CONTENT_TYPE = 'content-type: ?([!-:<-~]+)(?=[;\\r ])';
const FURTHER_FIELDS = '[^\\n]*\\n(?:[\\w-]+:[^\\n]*\\n)*';
/** An HTTP response up to its media type, or to the end of its headers if it has none. */
const UP_TO_MEDIA_TYPE = /* @__PURE__ */ new RegExp(`${STATUS_LINE}${OTHER_FIELDS}(?:${CONTENT_TYPE}|\\r\\n)`, 'iy');
const UP_TO_PAYLOAD = /* @__PURE__ */ new RegExp(
  `${STATUS_LINE}${OTHER_FIELDS}(?:${CONTENT_TYPE}${FURTHER_FIELDS})?\\r\\n`,
  'iy',
);
const SEPARATOR_LENGTH = 4;

/** The parsed headers of the latest regular record. One object is reused for all the records of a range. */
export class RegularHead {
  /** The record's uncompressed size, with its separator. */
  size = 0;
  blockEnd = 0;
  /** Where the payload starts. It is exact only if `needsDigest` or `findsPayloads` is set. */
  payloadStart = 0;
  isListed = false;
  needsDigest = false;
  /** The record's capture. The lister fills in its offset, its length and any computed digest. */
  capture!: Capture;
  #layout: HeadLayout | undefined;

  constructor(
    private readonly builder: CaptureBuilder,
    private readonly filename: string,
    private readonly findsPayloads: boolean,
    private readonly maxSize: number,
  ) {}

  #matchLayout(text: ByteString): RegExpExecArray | null {
    const previous = this.#layout;
    this.#layout = previous?.successor;
    const expected = this.#layout?.match(text);
    if (expected) return expected;
    const match = this.#searchLayouts(text);
    if (match && previous) previous.successor = this.#layout!;
    return match;
  }

  #searchLayouts(text: ByteString): RegExpExecArray | null {
    for (const layout of knownLayouts()) {
      this.#layout = layout;
      const match = layout.match(text);
      if (match) return match;
    }
    this.#layout = layoutOf(text);
    return this.#layout?.match(text) ?? null;
  }

  /** Reads the headers that a text starts with. Returns false if they are not regular, or not all there. */
  read(text: ByteString): boolean {
    const fields = this.#matchLayout(text);
    if (!fields) return false;
    const layout = this.#layout!;
    this.payloadStart = fields[0].length;
    this.blockEnd = this.payloadStart + Number(fields[layout.lengthGroup]);
    this.size = this.blockEnd + SEPARATOR_LENGTH;
    this.needsDigest = false;
    if (this.size > this.maxSize) return false;
    const contentType = layout.contentTypeGroup === -1 ? undefined : fields[layout.contentTypeGroup];
    this.isListed = this.builder.wantsType(layout.type, contentType);
    return !this.isListed || this.#readCapture(text, layout, fields, contentType);
  }

  #readCapture(text: ByteString, layout: HeadLayout, fields: RegExpExecArray, contentType?: string): boolean {
    const { type, urlGroup, dateGroup, digestGroup } = layout;
    if (type === 'request' || urlGroup === -1 || dateGroup === -1) return false;
    const url = targetUriOf(decodeHeader(fields[urlGroup]));
    const digits = parseDate(fields[dateGroup]);
    if (url === '' || digits === undefined) return false;
    this.needsDigest = digestGroup === -1 && type !== 'revisit';
    const http = this.#holdsHttp(type) ? this.#readHttp(text, url) : undefined;
    if (http === null) return false;
    const mime = http ? http[2] : contentType && mediaTypeOf(contentType);
    this.capture = {
      urlkey: this.builder.keyOf(url),
      timestamp: startOfPeriod(digits),
      url,
      mime: type === 'revisit' ? REVISIT_TYPE : mime,
      status: http && Number(http[1]),
      digest: digestGroup === -1 ? undefined : fields[digestGroup],
      length: 0,
      offset: 0,
      filename: this.filename,
    };
    return true;
  }

  #holdsHttp(type: string): boolean {
    return type === 'response' || (type === 'revisit' && this.blockEnd > this.payloadStart);
  }

  /** Gives the status and the media type as groups, or `null` if the block is no regular HTTP response. */
  #readHttp(text: ByteString, url: string): RegExpExecArray | null {
    if (!url.startsWith('https:') && !url.startsWith('http:')) return null;
    const pattern = this.needsDigest || this.findsPayloads ? UP_TO_PAYLOAD : UP_TO_MEDIA_TYPE;
    pattern.lastIndex = this.payloadStart;
    const match = pattern.exec(text);
    this.payloadStart = pattern.lastIndex;
    return pattern.lastIndex <= this.blockEnd ? match : null;
  }
}
