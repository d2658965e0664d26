import { fstatSync } from 'node:fs';

/** Checks the descriptor first, since creating Node's stream for it takes a tenth of a short command's time. */
export const isTerminal = (stream: 'stdin' | 'stdout' | 'stderr'): boolean =>
  fstatSync(['stdin', 'stdout', 'stderr'].indexOf(stream)).isCharacterDevice() && process[stream].isTTY === true;

/** Escapes control characters, so that text from archives and indexes cannot break the line or control the terminal. */
export const printable = (text: string): string =>
  text.replace(/[\0-\x1f\x7f-\x9f]/g, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`);

let isGuarded = false;

/** Prints one line on stderr, in place of any progress bar. A closed stderr does not stop the work. */
export function say(message: string): void {
  if (!isGuarded) process.stderr.on('error', () => undefined);
  isGuarded = true;
  process.stderr.write(`${isTerminal('stderr') ? '\r\x1b[K' : ''}surtkit: ${printable(message)}\n`);
}
