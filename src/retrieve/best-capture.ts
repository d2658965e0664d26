import type { Capture } from '../cdx/capture.js';
import { toDate } from '../core/timestamp.js';
import type { Index } from '../lookup/index.js';
import { isRevisit } from '../lookup/originals.js';
import type { Query } from '../lookup/query.js';
import { completeUrl } from '../lookup/ranges.js';

const CANDIDATES = 32;
/** A crawler writes its notes on a response within this many milliseconds of it. */
const NOTES_DELAY = 60_000;

export const spelled = (url: string): string => URL.parse(url)?.href ?? url;
export const isRedirect = ({ status = 0 }: Capture): boolean => status >= 300 && status < 400;

/** URLs that differ in scheme or letter case share a key. */
const isSpelledAs = (url: string, capture: Capture): boolean => spelled(capture.url) === spelled(completeUrl(url));

/**
 * The earliest good capture of a URL, or with `closest` the nearest: one with a status of 2xx that is no revisit whose
 * original is lost. A part (206), or a capture with no status, which may be a crawler's notes, counts only if there is no other.
 */
export async function bestCapture(index: Index, url: string, query: Query = {}): Promise<Capture | undefined> {
  let best: Capture | undefined;
  let lesser: Capture | undefined;
  const resolveRevisits = query.resolveRevisits || true;
  for await (const capture of index.lookup(url, { match: 'exact', ...query, resolveRevisits, limit: undefined })) {
    const { status } = capture;
    if (best && capture.timestamp !== best.timestamp) break;
    if (isRevisit(capture)) continue;
    if (status === undefined || status === 206) lesser ??= capture;
    else if (status >= 200 && status < 300) {
      if (isSpelledAs(url, capture)) return capture;
      best ??= capture;
    }
  }
  return best ?? lesser;
}

/** The first captures of a query, less the crawler's notes on them. Those have the URL of a response, but no status. */
export async function pagesNear(index: Index, url: string, query: Query): Promise<Capture[]> {
  const captures = await index.lookup(url, { ...query, match: 'exact', limit: CANDIDATES }).toArray();
  const isResponse = (capture: Capture): boolean => capture.status !== undefined || isRevisit(capture);
  const timeOf = ({ timestamp }: Capture): number => toDate(timestamp).getTime();
  return captures.filter(
    (capture) =>
      isResponse(capture) ||
      !captures.some((other) => isResponse(other) && Math.abs(timeOf(other) - timeOf(capture)) <= NOTES_DELAY),
  );
}

/**
 * The one of `pages` to show for a URL. `http://a` often redirects to `https://a` under the same key, and following that
 * to itself would never end.
 */
export function choosePage(pages: readonly Capture[], url: string): Capture | undefined {
  const nearest = pages.find((page) => isSpelledAs(url, page) || !isRedirect(page)) ?? pages.at(0);
  const equals = pages.filter((page) => page.timestamp === nearest!.timestamp && isSpelledAs(url, page));
  return equals.find((page) => !isRedirect(page)) ?? equals.at(0) ?? nearest;
}
