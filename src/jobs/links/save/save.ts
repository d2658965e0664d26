import { requireInteger } from '../../../core/errors.js';
import { openIndex } from '../../../node/open-index.js';
import { mapAsReady } from '../as-ready.js';
import { Fetcher } from '../fetching/fetcher.js';
import type { DatedUrl, SaveLinksOptions, SaveSummary } from '../options.js';
import { Saver, type SaveOutcome } from './saver.js';
import { WarcShelf } from './warc-shelf.js';

/** Each of these may hold its page in memory while it waits for the parts. */
const PAGES_AT_ONCE = 128;

/** The fetcher stays open unless this fails, so that a further list keeps to the waits that hosts have asked for. */
export async function saveWith(
  fetcher: Fetcher,
  links: AsyncIterable<DatedUrl>,
  folder: string,
  options: SaveLinksOptions,
  onOutcome?: (url: string, outcome: SaveOutcome) => void,
): Promise<SaveSummary> {
  requireInteger('recent', options.recent, 0);
  const shelf = new WarcShelf(folder, options);
  await shelf.prepare();
  const index = await openIndex(folder);
  const saver = new Saver(index, shelf, fetcher, options);
  const counts = { saved: 0, unchanged: 0, skipped: 0, error: 0, missing: 0, gone: 0 };
  async function saveOne({ url }: DatedUrl): Promise<{ url: string; outcome: SaveOutcome }> {
    return { url, outcome: await saver.saveListed(url) };
  }
  try {
    for await (const { url, outcome } of mapAsReady(links, PAGES_AT_ONCE, saveOne, fetcher.signal)) {
      counts[outcome]++;
      onOutcome?.(url, outcome);
    }
  } catch (error) {
    await fetcher.close();
    throw error;
  } finally {
    await shelf.close().finally(() => index.close());
  }
  const { saved, unchanged, skipped, error, missing, gone } = counts;
  const failures = { failed: error + missing + gone, failedParts: saver.failedParts, failedWarcs: shelf.failedWarcs };
  return { saved, unchanged, skipped, ...failures };
}

export function save(links: AsyncIterable<DatedUrl>, folder: string, options: SaveLinksOptions): Promise<SaveSummary> {
  const fetcher = new Fetcher(options);
  return saveWith(fetcher, links, folder, options).finally(() => fetcher.close());
}
