import { replaceStrayBytes } from '../../core/byte-string.js';
import { asBuffer } from '../file.js';
import type { Destination } from './destination.js';
import type { Chunks } from './stream.js';

/** Control characters as UTF-8, apart from the tab and the line feed. */
const CONTROL = /[\0-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]/g;

/** Writes a character as `\uXXXX`, which keeps JSON and CDXJ valid. */
const escapeControl = (bytes: string): string =>
  `\\u${bytes
    .charCodeAt(bytes.length - 1)
    .toString(16)
    .padStart(4, '0')}`;

function isTerminal(destination: Destination): boolean {
  const stream = destination === '/dev/stdout' ? process.stdout : destination;
  return typeof stream === 'string' ? stream === '/dev/tty' : 'isTTY' in stream && stream.isTTY === true;
}

async function* escaped(lines: Chunks): AsyncGenerator<Buffer> {
  for await (const chunk of lines) {
    const text = replaceStrayBytes(asBuffer(chunk).toString('latin1'), escapeControl);
    yield Buffer.from(text.replace(CONTROL, escapeControl), 'latin1');
  }
}

/** Escapes control characters if the destination is a terminal. Any other destination gets the lines unchanged. */
export const printableOn = (destination: Destination, lines: Chunks): Chunks =>
  isTerminal(destination) ? escaped(lines) : lines;
