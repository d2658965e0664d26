import { requireInteger } from '../../../core/errors.js';
import { mapInOrder } from '../../../core/in-order.js';
import { openIndex } from '../../../node/open-index.js';
import { Fetcher } from '../fetching/fetcher.js';
import type { DatedUrl, SaveLinksOptions, SaveSummary } from '../options.js';
import { Saver, type SaveOutcome } from './saver.js';
import { WarcShelf } from './warc-shelf.js';

/** Each of these may hold its page in memory while it waits for the parts. */
const PAGES_AT_ONCE = 128;

export async function save(
  links: Iterable<DatedUrl> | AsyncIterable<DatedUrl>,
  folder: string,
  options: SaveLinksOptions,
  onOutcome?: (url: string, outcome: SaveOutcome) => void,
): Promise<SaveSummary> {
  requireInteger('recent', options.recent, 0);
  const fetcher = new Fetcher(options);
  const shelf = new WarcShelf(folder, options);
  await shelf.prepare();
  const index = await openIndex(folder);
  const saver = new Saver(index, shelf, fetcher, options);
  const counts = { saved: 0, unchanged: 0, skipped: 0, error: 0, missing: 0, gone: 0 };
  try {
    const outcomes = mapInOrder(links, PAGES_AT_ONCE, async ({ url }) => ({
      url,
      outcome: await saver.saveListed(url),
    }));
    for await (const { url, outcome } of outcomes) {
      counts[outcome]++;
      onOutcome?.(url, outcome);
    }
  } finally {
    await fetcher.close();
    await shelf.close().finally(() => index.close());
  }
  const { saved, unchanged, skipped, error, missing, gone } = counts;
  const failures = { failed: error + missing + gone, failedParts: saver.failedParts, failedWarcs: shelf.failedWarcs };
  return { saved, unchanged, skipped, ...failures };
}
