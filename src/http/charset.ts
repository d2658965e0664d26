import { getBOMEncoding, legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';
import sniffHtmlEncoding from 'html-encoding-sniffer';
import { fromBytes, isAscii } from '../core/byte-string.js';

const CHARSET_PARAMETER = /;\s*charset\s*=\s*["']?([^"';\s]+)/i;
const XML_DECLARATION = /^<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)/;
const CSS_CHARSET_RULE = /^@charset "([^"]+)";/;
/** The HTML standard scans this many bytes for a charset. Browsers also obey a later declaration within `<head>`. */
const PRESCAN_SIZE = 1024;
const MAX_HEAD_SIZE = 256 << 10;
const UNDECLARED = 'undeclared';

function declaredInHtml(bytes: Uint8Array): string | undefined {
  const prescan = (start: number): string | undefined => {
    const name = sniffHtmlEncoding(bytes.subarray(start, start + PRESCAN_SIZE), { defaultEncoding: UNDECLARED });
    return name === UNDECLARED ? undefined : name;
  };
  const early = prescan(0);
  if (early !== undefined || bytes.length <= PRESCAN_SIZE) return early;
  // Comments and scripts are blanked out, since a tag in them declares nothing.
  const head = fromBytes(bytes.subarray(0, MAX_HEAD_SIZE))
    .replace(/<!--[^]*?(?:-->|$)|<script\b[^]*?(?:<\/script|$)/gi, (skipped) => ' '.repeat(skipped.length))
    .split(/<body\b/i, 1)[0];
  const late = head.search(/<meta\s[^<>]*charset/i);
  return late === -1 ? undefined : prescan(late);
}

/** Returns the encoding that a document declares itself, in a `<meta>` tag, an XML declaration or a `@charset` rule. */
function declaredInText(bytes: Uint8Array, mediaType: string): string | undefined {
  const start = fromBytes(bytes.subarray(0, PRESCAN_SIZE));
  const isHtml = mediaType === 'text/html' || (mediaType === '' && /^\s*</.test(start));
  const inHtml = isHtml ? declaredInHtml(bytes) : undefined;
  const pattern = mediaType === 'text/css' ? CSS_CHARSET_RULE : XML_DECLARATION;
  const mayDeclare = isHtml || mediaType === 'text/css' || mediaType.endsWith('xml');
  const name = normalizeEncoding(inHtml ?? (mayDeclare ? (pattern.exec(start)?.[1] ?? '') : ''));
  // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
  return name?.startsWith('utf-16') ? 'utf-8' : (name ?? undefined);
}

/** Whether bytes are valid UTF-8. The last character may be incomplete, unless all the others are ASCII. */
function looksLikeUtf8(bytes: Uint8Array): boolean {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes, { stream: true });
    return !isAscii(text) || text.length === bytes.length;
  } catch {
    return false;
  }
}

/**
 * The encoding in which a browser would read a payload: that of its byte order mark, its `Content-Type`, or its own
 * declaration. Without any it is UTF-8 if the bytes allow, and otherwise Windows-1252.
 */
export function encodingOf(bytes: Uint8Array, contentType = ''): string {
  const mediaType = contentType.split(';', 1)[0].trim().toLowerCase();
  const declared =
    getBOMEncoding(bytes) ??
    normalizeEncoding(CHARSET_PARAMETER.exec(contentType)?.[1] ?? '') ??
    declaredInText(bytes, mediaType);
  if (declared !== undefined) return declared;
  return /(?:json|xml)$/.test(mediaType) || looksLikeUtf8(bytes) ? 'utf-8' : 'windows-1252';
}

export const decodeText = (bytes: Uint8Array, contentType: string | undefined): string =>
  legacyHookDecode(bytes, encodingOf(bytes, contentType));
