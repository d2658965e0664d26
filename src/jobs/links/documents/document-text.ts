import { isUtf8 } from 'node:buffer';
import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding.js';
import { encodingOf } from '../../../http/charset.js';

/** A file as text that gives the same bytes back, whatever its encoding. */
export interface DocumentText {
  /** It includes any byte order mark. */
  readonly text: string;
  readonly encode: (text: string) => Buffer;
  /** The characters that a part of `text` stands for. */
  readonly charactersOf: (part: string) => string;
}

const same = (text: string): string => text;

export function toDocumentText(bytes: Buffer): DocumentText {
  const marked = bytes.length % 2 === 0 ? getBOMEncoding(bytes) : null;
  if (marked === 'utf-16le' || marked === 'utf-16be') {
    const inOrder = (units: Buffer): Buffer => (marked === 'utf-16be' ? Buffer.from(units).swap16() : units);
    const encode = (text: string): Buffer => inOrder(Buffer.from(text, 'utf16le'));
    return { text: inOrder(bytes).toString('utf16le'), encode, charactersOf: same };
  }
  if (isUtf8(bytes)) return { text: bytes.toString(), encode: (text) => Buffer.from(text), charactersOf: same };
  // Markup is ASCII in the legacy encodings, so each byte can stand for itself until a URL is read.
  const encoding = encodingOf(bytes, 'text/html');
  const encode = (text: string): Buffer => Buffer.from(text, 'latin1');
  return { text: bytes.toString('latin1'), encode, charactersOf: (part) => legacyHookDecode(encode(part), encoding) };
}
