import { createReadStream } from 'node:fs';
import { MAX_LINE_LENGTH } from '../cdx/line.js';
import { explainSystemError, SurtkitError } from '../core/errors.js';

/** A path, or a stream of bytes. */
export type TextInput = string | AsyncIterable<Uint8Array>;

export const nameOfInput = (input: TextInput): string => (typeof input === 'string' ? input : 'standard input');

/** The lines of a text file, in batches and without line ends. It accepts a BOM, UTF-16, and LF, CRLF or CR. */
export async function* readLines(input: TextInput): AsyncGenerator<string[]> {
  const { getBOMEncoding } = await import('@exodus/bytes/encoding-lite.js');
  const file = nameOfInput(input);
  let decoder: TextDecoder | undefined;
  /** The start of a line whose end has not been read yet. */
  let begun = '';
  let count = 0;
  const refuse = (reason: string, line: number): SurtkitError =>
    new SurtkitError('unsupported', `line ${line} ${reason}`, { file });
  const split = (text: string, isLast: boolean): string[] => {
    // A final carriage return is held back, since it may be the first half of a CRLF.
    const held = !isLast && text.endsWith('\r') ? '\r' : '';
    const lines = text.includes('\r') ? text.slice(0, text.length - held.length).split(/\r\n?|\n/) : text.split('\n');
    begun = (isLast && lines.at(-1) ? '' : lines.pop()!) + held;
    count += lines.length;
    if (begun.length > MAX_LINE_LENGTH) throw refuse('is longer than the limit of 16 MiB', count + 1);
    return lines;
  };
  const decode = (bytes?: Uint8Array): string => {
    try {
      return decoder?.decode(bytes, { stream: bytes !== undefined }) ?? '';
    } catch {
      const before = new TextDecoder()
        .decode(bytes)
        .replace(/^\ufffd+/, '')
        .split('\ufffd')[0];
      throw refuse('is not valid UTF-8; save the file as UTF-8', count + before.split('\n').length);
    }
  };
  try {
    const pieces: AsyncIterable<Uint8Array> =
      typeof input === 'string' ? createReadStream(input, { highWaterMark: 100 << 10 }) : input;
    for await (const bytes of pieces) {
      decoder ??= new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true });
      yield split(begun + decode(bytes), false);
    }
  } catch (error) {
    throw explainSystemError(error, 'unreadable', file);
  }
  yield split(begun + decode(), true);
}
