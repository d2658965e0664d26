import type { Capture } from '../cdx/capture.js';
import { SurtkitError } from '../errors.js';
import type { Index } from '../lookup/open.js';
import type { Query } from '../lookup/query.js';
import { isRevisit } from '../lookup/revisits.js';
import { escapeBlanks } from '../url/percent.js';

/**
 * The earliest good capture of a URL, or with `closest` the nearest: one with a status of 2xx that is no revisit whose
 * original is lost. A part (206), or a capture with no status, which may be a crawler's notes, counts only if there is no other.
 */
export async function bestCapture(index: Index, url: string, query: Query = {}): Promise<Capture | undefined> {
  let lesser: Capture | undefined;
  for await (const capture of index.lookup(url, {
    match: 'exact',
    ...query,
    resolveRevisits: query.resolveRevisits || true,
    limit: undefined,
  })) {
    const { status } = capture;
    if (isRevisit(capture)) continue;
    if (status === undefined || status === 206) lesser ??= capture;
    else if (status >= 200 && status < 300) return capture;
  }
  return lesser;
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
