import { SurtkitError } from '../core/errors.js';
import { checkArgument, TEXT } from '../core/options.js';
import { CAPTURE, type Capture } from './capture.js';

/** Matches a valid key or timestamp. A space would end the column, a line break the line, and a NUL means damage. */
const COLUMN = /^[^\0\n-\r ]+$/;
const DIGITS = /^-?\d+$/;

function checkColumn(name: string, value: unknown): void {
  if (typeof value === 'string' && COLUMN.test(value)) return;
  throw new SurtkitError(
    'bad-option',
    `a capture's ${name} must be text without blanks or line breaks, not ${JSON.stringify(String(value))}`,
  );
}

function checkNumber(name: string, value: unknown): void {
  if (value === undefined || Number.isSafeInteger(value) || (typeof value === 'string' && DIGITS.test(value))) return;
  throw new SurtkitError('bad-option', `a capture's ${name} must be a whole number`);
}

/** Throws if a caller's capture would not survive being written as a line and read back. */
export function checkCapture(capture: Capture): void {
  checkArgument('a capture', capture, CAPTURE);
  const { urlkey, timestamp, url, mime = '', digest = '', filename = '' } = capture;
  checkColumn('urlkey', urlkey);
  checkColumn('timestamp', timestamp);
  checkArgument("a capture's url", url, TEXT);
  checkArgument("a capture's mime", mime, TEXT);
  checkArgument("a capture's digest", digest, TEXT);
  checkArgument("a capture's filename", filename, TEXT);
  checkNumber('status', capture.status);
  checkNumber('length', capture.length);
  checkNumber('offset', capture.offset);
}
