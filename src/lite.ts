/**
 * `surt` in the default dialect alone, for the smallest bundle.
 *
 * @packageDocumentation
 */
import { SurtkitError } from './core/errors.js';
import { keyOfParts } from './url/layout.js';
import { parsePywb } from './url/parsers/pywb.js';
import { pywbSteps } from './url/pywb-steps.js';
import { ordinaryKey } from './url/shortcut.js';

export { SurtkitError };

const STEPS = Object.values(pywbSteps);

function generalKey(url: string): string {
  let parts = parsePywb(url);
  if (typeof parts !== 'string') for (const step of STEPS) parts = step(parts);
  return keyOfParts(parts);
}

/**
 * The key that `surt` from `surtkit` gives by default. It takes no options.
 *
 * @example
 * ```ts
 * surt('https://www.Example.com/a/?b=2&a=1'); // 'com,example)/a?a=1&b=2'
 * ```
 */
export function surt(url: string | URL): string;
export function surt(url: unknown, options?: unknown): string {
  // `urls.map(surt)` passes a number in the place of options.
  if (options !== undefined && typeof options !== 'number') {
    throw new SurtkitError(
      'bad-option',
      "surt from 'surtkit/lite' takes no options; import it from 'surtkit' for those",
    );
  }
  const text = url instanceof URL ? url.href : url;
  if (typeof text !== 'string') throw new SurtkitError('bad-option', 'the URL must be a string or a URL');
  return ordinaryKey(text) ?? generalKey(text);
}
