import type { Capture } from '../cdx/capture.js';
import { SurtkitError } from '../core/errors.js';
import { escapeBlanks } from '../url/percent.js';

/** Makes the function that fills in a template such as `https://replay.example/{timestamp}/{url}`. */
export function replayUrls(template: string): (capture: Capture) => string {
  if (!template.includes('{url}')) {
    throw new SurtkitError(
      'bad-option',
      'a replay URL needs {url} and may have {timestamp}, as in https://replay.example/{timestamp}/{url}',
    );
  }
  // A URL that goes into the template's query or fragment must be fully percent-encoded.
  const escape = /[?#]/.test(template.slice(0, template.indexOf('{url}')))
    ? (url: string) => encodeURIComponent(url.toWellFormed())
    : escapeBlanks;
  return ({ url, timestamp }) =>
    template.replace(/\{(url|timestamp)\}/g, (_, name) => (name === 'url' ? escape(url) : timestamp));
}
