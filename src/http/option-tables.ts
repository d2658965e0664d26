import { FUNCTION, hasMethod, isObject, isTexts, NUMBER, type Kind, type OptionTable } from '../core/options.js';
import type { RemoteOptions } from '../core/remote-options.js';

export const SIGNAL: Kind = { description: 'an AbortSignal', accepts: (value) => hasMethod(value, 'throwIfAborted') };

const HEADERS: Kind = {
  description: 'a plain object of strings',
  // A `Headers` or a `Map` is refused, since `Object.entries` would find nothing in it.
  accepts: (value) => isObject(value) && !(Symbol.iterator in value) && isTexts(Object.values(value)),
};

export const REMOTE_OPTIONS: OptionTable<RemoteOptions> = {
  timeout: NUMBER,
  retries: NUMBER,
  headers: HEADERS,
  fetch: FUNCTION,
  signal: SIGNAL,
};
