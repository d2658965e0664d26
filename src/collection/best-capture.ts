import type { Capture } from '../cdx/capture.js';
import { SurtkitError } from '../errors.js';
import type { Index } from '../lookup/open.js';
import type { Query } from '../lookup/query.js';
import { isRevisit } from '../lookup/revisits.js';
import { escapeBlanks } from '../url/percent.js';

const isSuccess = (capture: Capture): boolean =>
  !isRevisit(capture) && (capture.status === undefined || (capture.status >= 200 && capture.status < 300));

/**
 * The earliest good capture of a URL, or with `closest` the nearest. A capture is good if it has a status of 2xx or none,
 * and is no revisit whose original is lost.
 */
export async function bestCapture(index: Index, url: string, query: Query = {}): Promise<Capture | undefined> {
  for await (const capture of index.lookup(url, {
    match: 'exact',
    ...query,
    resolveRevisits: query.resolveRevisits || true,
    limit: undefined,
  })) {
    if (isSuccess(capture)) return capture;
  }
  return undefined;
}

/** Makes the function that fills in a template such as `https://replay.example/{timestamp}/{url}`. */
export function replayUrls(template: string): (capture: Capture) => string {
  if (!template.includes('{url}')) {
    throw new SurtkitError(
      'bad-option',
      'a replay URL needs {url} and may have {timestamp}, as in https://replay.example/{timestamp}/{url}',
    );
  }
  // In a query or fragment, the URL is one value among others.
  const escape = /[?#]/.test(template.slice(0, template.indexOf('{url}')))
    ? (url: string) => encodeURIComponent(url.toWellFormed())
    : escapeBlanks;
  return ({ url, timestamp }) =>
    template.replace(/\{(url|timestamp)\}/g, (_, name) => (name === 'url' ? escape(url) : timestamp));
}
