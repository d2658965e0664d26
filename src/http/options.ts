import { requireInteger, SurtkitError } from '../core/errors.js';
import type { RemoteOptions } from '../core/remote-options.js';

/** Header values by name. */
export type HeaderFields = Readonly<Record<string, string>>;

export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
export const HEADER_VALUE = /^[\t\x20-\x7e\x80-\xff]*$/;

/** Throws unless a user may send this header. The message quotes no value or malformed name, which may be a secret. */
export function checkHeader(name: string, value: unknown): void {
  if (!HEADER_NAME.test(name)) {
    throw new SurtkitError('bad-option', "a header's name is empty, or has a blank or another forbidden character");
  }
  if (typeof value !== 'string' || !HEADER_VALUE.test(value)) {
    throw new SurtkitError('bad-option', `the value of the header ${name} must be one line of Latin-1 text`);
  }
  if (name.toLowerCase() === 'range') {
    throw new SurtkitError('bad-option', 'the header Range cannot be set, since files are read by ranges');
  }
}

/** Checks the options, and returns the user's headers with their names in lower case. */
export function checkedHeaders({ headers = {}, retries, timeout }: RemoteOptions): HeaderFields {
  requireInteger('retries', retries, 0);
  if (timeout !== undefined && !(timeout > 0)) throw new SurtkitError('bad-option', 'timeout must be more than 0');
  // A `Headers` or a `Map` has no entries of its own, so it would be ignored in silence.
  if (Symbol.iterator in Object(headers)) {
    throw new SurtkitError('bad-option', 'headers must be a plain object of names and values');
  }
  const checked: Record<string, string> = {};
  for (const [name, value] of Object.entries(headers)) {
    checkHeader(name, value);
    checked[name.toLowerCase()] = value;
  }
  return checked;
}
