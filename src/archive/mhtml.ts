// Parses MHTML (RFC 2557). Mail libraries cannot be used: they join the HTML parts and drop their Content-Location.
import { toBytes, type ByteString } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';
import { HeaderBlock } from '../http/header-block.js';

export const MAX_MHTML = 128 << 20;
/** A file's own headers are looked for in this many bytes. */
export const MAX_MHTML_HEAD = 64 << 10;
const MAX_PARTS = 50_000;
const BYTE_ORDER_MARK = /^\xef\xbb\xbf/;
const HEADER_START = /^[\w-]+:/;
const MULTIPART_RELATED = /^multipart\/related\b/i;
/** What may follow the boundary in a line that divides parts. Two hyphens end the last part. */
const DELIMITER_END = /(--)|[ \t]*\r?\n/y;
const QUOTED_BYTE = /=(?:([\da-f]{2})|[ \t]*(?:\r?\n|$))/gi;

/** A page, one of its frames, or a resource such as an image. */
export interface MhtmlPart {
  readonly contentType: string;
  /** The URL that the part was loaded from. It may be relative, or a `cid:` URL. */
  readonly location: string | undefined;
  /** Its `Content-ID`, without angle brackets. */
  readonly id: string | undefined;
  readonly transferEncoding: string;
  readonly encoded: ByteString;
}

export interface Mhtml {
  /** The URL of the page, if the file tells it. */
  readonly url: string | undefined;
  readonly date: string | undefined;
  readonly page: MhtmlPart;
  /** All parts in file order, including the page. */
  readonly parts: readonly MhtmlPart[];
}

const damaged = (cause: string): SurtkitError => new SurtkitError('damaged', `MHTML ${cause}`);
const withoutBrackets = (id: string | undefined): string | undefined => id?.replace(/^<(.*)>$/, '$1');

/** Reads a URL from a header. White space is removed, since a long URL may be folded over several lines. */
const urlIn = (headers: HeaderBlock, name: string): string | undefined =>
  headers.get(name)?.replace(/\s/g, '') || undefined;

function parameterOf(headers: HeaderBlock, name: string): string | undefined {
  const pattern = new RegExp(`;\\s*${name}\\s*=\\s*(?:"([^"]*)"|([^;\\s]+))`, 'i');
  const [, quoted, bare] = pattern.exec(headers.raw('content-type') ?? '') ?? [];
  return quoted ?? bare;
}

/** The headers of a file with this start, if it is MHTML. */
export function mhtmlHeadersOf(start: ByteString): HeaderBlock | undefined {
  const text = start.slice(0, MAX_MHTML_HEAD).replace(BYTE_ORDER_MARK, '');
  if (!HEADER_START.test(text)) return undefined;
  const headers = new HeaderBlock(`MHTML\n${text}`);
  return MULTIPART_RELATED.test(headers.raw('content-type') ?? '') ? headers : undefined;
}

/** `text` runs from a part's boundary up to the line feed before the next. */
function parsePart(text: ByteString): MhtmlPart {
  const headers = new HeaderBlock(text);
  const end = text.endsWith('\r') ? -1 : undefined;
  return {
    contentType: headers.get('content-type')?.replace(/\s+/g, ' ') ?? 'text/plain',
    location: urlIn(headers, 'content-location'),
    id: withoutBrackets(headers.get('content-id')),
    transferEncoding: headers.get('content-transfer-encoding')?.toLowerCase() ?? 'binary',
    encoded: headers.end === -1 ? '' : text.slice(headers.end, end),
  };
}

function splitParts(file: ByteString, boundary: string): MhtmlPart[] {
  const delimiter = `\n--${boundary}`;
  const parts: MhtmlPart[] = [];
  let start: number | undefined;
  for (let at = file.indexOf(delimiter); at !== -1; at = file.indexOf(delimiter, at + 1)) {
    DELIMITER_END.lastIndex = at + delimiter.length;
    const ending = DELIMITER_END.exec(file);
    if (!ending) continue;
    if (start !== undefined) parts.push(parsePart(file.slice(start, at)));
    if (parts.length > MAX_PARTS) throw damaged('has more parts than the limit of 50,000');
    if (ending[1] !== undefined) return parts;
    start = at + 1;
  }
  throw damaged('is cut short: its closing boundary is missing');
}

/** Divides a whole file into its parts, which are not decoded yet. */
export function parseMhtml(file: ByteString): Mhtml {
  const headers = mhtmlHeadersOf(file);
  const boundary = headers && parameterOf(headers, 'boundary');
  if (!boundary) throw damaged('names no boundary between its parts');
  const parts = splitParts(file, boundary);
  const pageId = withoutBrackets(parameterOf(headers, 'start'));
  const page = pageId === undefined ? parts.at(0) : parts.find(({ id }) => id === pageId);
  if (!page) throw damaged('has no part that is its page');
  if (/^multipart\//i.test(page.contentType)) throw damaged('whose page has parts of its own is not supported');
  const url = urlIn(headers, 'snapshot-content-location') ?? page.location ?? urlIn(headers, 'content-location');
  return { url, date: headers.get('date'), page, parts };
}

const unquote = (_: string, hex?: string): string => (hex ? String.fromCharCode(parseInt(hex, 16)) : '');

export function decodePart({ transferEncoding, encoded, location, id }: MhtmlPart): Uint8Array {
  if (['binary', '8bit', '7bit'].includes(transferEncoding)) return toBytes(encoded);
  if (transferEncoding === 'quoted-printable') return toBytes(encoded.replace(QUOTED_BYTE, unquote));
  const part = `part ${JSON.stringify(location ?? id ?? '')}`;
  if (transferEncoding !== 'base64') throw damaged(`${part} has the unknown encoding "${transferEncoding}"`);
  try {
    return toBytes(atob(encoded));
  } catch {
    throw damaged(`${part} is not valid Base64`);
  }
}
