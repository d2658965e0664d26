// How archives are recognized, by their names and by their first bytes. Nothing else in the code knows a signature.
import type { ByteString } from '../core/byte-string.js';

export const ARCHIVE_NAME = /\.(?:(?:w?arc|wat|wet)(?:\.gz|\.zst)?(?:\.open)?|wacz)$/i;

const SIGNATURES = {
  warc: /^\s*WARC\/\d/,
  arc: /^\s*filedesc:\/\/\S+ [\d.]+ \d+ text/,
  gzip: /^\x1f\x8b/,
  /** A frame, or the skippable frame that holds a dictionary. */
  zstd: /^(?:\x28\xb5\x2f\xfd|\x5d\x2a\x4d\x18)/,
  zip: /^PK(?:\x03\x04|\x05\x06)/,
  html: /^\W*(?:doctype )?html\b/i,
  tar: /^[^]{257}ustar[\0 ]/,
  LZ4: /^\x04"M\x18/,
  bzip2: /^BZh[1-9]1AY/,
  xz: /^\xfd7zXZ/,
  '7-Zip': /^7z\xbc\xaf/,
  RAR: /^Rar!/,
  LZW: /^\x1f\x9d/,
};

export type Signature = keyof typeof SIGNATURES;

/** This many bytes show any signature. */
export const SIGNATURE_SIZE = 512;

/** What a file is, going by its first bytes. */
export function signatureOf(start: ByteString): Signature | undefined {
  return (Object.keys(SIGNATURES) as Signature[]).find((name) => SIGNATURES[name].test(start));
}

const SAVED_PAGE_NOTE = /memento-datetime|\n\s*saved date: |saved with SingleFile/i;
const MHTML_HEADER = /^(?:snapshot-content-location:|content-type: *multipart\/related)/im;

/** Whether a file's first bytes, with any gzip undone, are those of an archive, a package or a saved page. */
export function startsArchive(start: ByteString): boolean {
  const signature = signatureOf(start);
  if (signature === 'html') return SAVED_PAGE_NOTE.test(start);
  if (signature === undefined) return MHTML_HEADER.test(start);
  return signature === 'warc' || signature === 'arc' || signature === 'zip' || signature === 'zstd';
}
