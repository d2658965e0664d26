// A ZIP (PKWARE's APPNOTE, section 4.3) ends with its central directory, followed by an end record that points to it. A
// number too large for its field is stored as all one bits, and its real value is in a ZIP64 record or extra field.
import type { ByteSource } from '../core/byte-source.js';
import { decodeUtf8, fromBytes, isUtf8 } from '../core/byte-string.js';
import { uint32At } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';

/** One file's entry in the central directory. */
export interface DirectoryEntry {
  readonly path: string;
  readonly method: number;
  readonly isEncrypted: boolean;
  readonly checksum: number;
  readonly size: number;
  readonly storedSize: number;
  /** Where its local header starts. */
  readonly offset: number;
}

const END = { signature: 0x06054b50, length: 22 };
const ZIP64_LOCATOR = { signature: 0x07064b50, length: 20 };
const ZIP64_END = { signature: 0x06064b50, length: 56 };
const ENTRY = { signature: 0x02014b50, length: 46 };
const MAX_COMMENT = 0xffff;
const MAX_DIRECTORY = 256 << 20;
const ALL_ONES = 0xffffffff;
const ZIP64_FIELD = 0x0001;
const UNICODE_PATH_FIELD = 0x7075;
/** The characters from 0x80 up in code page 437, the encoding of file names that are not UTF-8. */
const CP437 =
  'ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\xa0';

const uint16At = (bytes: Uint8Array, at: number): number => bytes[at] | (bytes[at + 1] << 8);
const uint64At = (bytes: Uint8Array, at: number): number => uint32At(bytes, at) + uint32At(bytes, at + 4) * 2 ** 32;

const isAt = (bytes: Uint8Array, at: number, record: typeof END): boolean =>
  at >= 0 && at + record.length <= bytes.length && uint32At(bytes, at) === record.signature;

function unreadable({ name }: ByteSource, cause: string): SurtkitError {
  const reason = `not a readable ZIP file (${cause}); fetch it again, or repair it with \`zip -FF\``;
  return new SurtkitError('unreadable', reason, { file: name });
}

async function locateDirectory(source: ByteSource): Promise<{ start: number; length: number }> {
  const tailLength = Math.min(source.size, ZIP64_LOCATOR.length + END.length + MAX_COMMENT);
  const tail = await source.read(source.size - tailLength, tailLength);
  let end = tail.length - END.length;
  while (end >= 0 && !isAt(tail, end, END)) end--;
  if (end < 0) throw unreadable(source, 'it ends before its directory');

  const locator = end - ZIP64_LOCATOR.length;
  if (!isAt(tail, locator, ZIP64_LOCATOR)) {
    const start = uint32At(tail, end + 16);
    const length = uint32At(tail, end + 12);
    // In a truncated file, the last end record may belong to another ZIP that is stored inside it.
    if (start + length !== source.size - tailLength + end) throw unreadable(source, 'its directory is misplaced');
    return { start, length };
  }
  const zip64End = await source.read(Math.min(source.size, uint64At(tail, locator + 8)), ZIP64_END.length);
  if (!isAt(zip64End, 0, ZIP64_END)) throw unreadable(source, 'its directory is misplaced');
  return { start: uint64At(zip64End, 48), length: uint64At(zip64End, 40) };
}

function extraField(extra: Uint8Array, id: number): Uint8Array | undefined {
  for (let at = 0; at + 4 <= extra.length; at += 4 + uint16At(extra, at + 2)) {
    if (uint16At(extra, at) === id) return extra.subarray(at + 4, at + 4 + uint16At(extra, at + 2));
  }
  return undefined;
}

function pathOf(name: Uint8Array, extra: Uint8Array): string {
  // A version and a checksum precede the Unicode path.
  const text = fromBytes(extraField(extra, UNICODE_PATH_FIELD)?.subarray(5) ?? name);
  return isUtf8(text) ? decodeUtf8(text) : text.replace(/[\x80-\xff]/g, (byte) => CP437[byte.charCodeAt(0) - 0x80]);
}

function parseEntry(header: Uint8Array, name: Uint8Array, extra: Uint8Array): DirectoryEntry {
  let wide = extraField(extra, ZIP64_FIELD);
  function numberAt(at: number): number {
    if (uint32At(header, at) !== ALL_ONES || !wide || wide.length < 8) return uint32At(header, at);
    const number = uint64At(wide, 0);
    wide = wide.subarray(8);
    return number;
  }
  return {
    path: pathOf(name, extra),
    method: uint16At(header, 10),
    isEncrypted: (header[8] & 1) === 1,
    checksum: uint32At(header, 16),
    // Keep these three in this order, since `numberAt` takes their ZIP64 values in sequence.
    size: numberAt(24),
    storedSize: numberAt(20),
    offset: numberAt(42),
  };
}

/**
 * Lists the files of a ZIP, without its folders. We use no ZIP library, since a service worker cannot load one lazily.
 */
export async function readDirectory(source: ByteSource): Promise<DirectoryEntry[]> {
  const { start, length } = await locateDirectory(source);
  if (start + length > source.size) throw unreadable(source, 'its directory is misplaced');
  if (length > MAX_DIRECTORY) {
    throw new SurtkitError('too-large', 'the ZIP directory exceeds the limit of 256 MiB', { file: source.name });
  }
  const directory = await source.read(start, length);
  const entries: DirectoryEntry[] = [];
  for (let at = 0; at < length;) {
    const nameStart = at + ENTRY.length;
    const extraStart = nameStart + uint16At(directory, at + 28);
    const extraEnd = extraStart + uint16At(directory, at + 30);
    if (!isAt(directory, at, ENTRY) || extraEnd > length) {
      throw unreadable(source, `its directory is corrupt at offset ${start + at}`);
    }
    const name = directory.subarray(nameStart, extraStart);
    entries.push(parseEntry(directory.subarray(at), name, directory.subarray(extraStart, extraEnd)));
    at = extraEnd + uint16At(directory, at + 32);
  }
  return entries.filter(({ path }) => !path.endsWith('/'));
}
