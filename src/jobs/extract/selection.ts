// Which captures an extraction takes.
import { fieldText, type Capture } from '../../cdx/capture.js';
import { urlText } from '../../core/options.js';
import { toDate } from '../../core/timestamp.js';
import type { Index } from '../../lookup/index.js';
import { exactUrl } from '../../lookup/originals.js';
import { endOfPeriod, toDigits, type Query } from '../../lookup/query.js';
import { targetOf } from '../../lookup/ranges.js';
import { CaptureChooser } from '../../retrieve/best-capture.js';
import type { Retriever } from '../../retrieve/retriever.js';

/** URLs or patterns, as a lookup takes them. */
export type UrlList = Iterable<string | URL> | AsyncIterable<string | URL>;

/** Of the captures of one URL, no more than twice this many are held while the best is chosen. */
const MAX_RIVALS = 1000;

export async function* capturesOf(index: Index, urls: UrlList, query: Query): AsyncGenerator<Capture> {
  for await (const url of urls) yield* index.lookup(url, query);
}

/** Orders captures with the latest first, or the nearest to the query's `closest`. */
function preferenceOf({ closest }: Query): (a: Capture, b: Capture) => number {
  const digits = toDigits('closest', closest);
  const wanted = toDate(digits ? endOfPeriod(digits) : '9999').getTime();
  const distanceOf = ({ timestamp }: Capture): number => Math.abs(toDate(timestamp).getTime() - wanted);
  return (a, b) => distanceOf(a) - distanceOf(b);
}

/** URLs that share a key are still different URLs, and so are requests with different bodies. */
function resourceOf(capture: Capture): string {
  const isKeyedByRequest = fieldText(capture, 'method') !== undefined || capture.urlkey.includes('__wb_method=');
  return isKeyedByRequest ? `${capture.url} ${capture.urlkey}` : exactUrl(capture.url);
}

/** Yields the captures that a URL or pattern finds, in one array for each distinct resource, best first. */
async function* rivalsOf(index: Index, url: string, query: Query): AsyncGenerator<Capture[]> {
  const preference = preferenceOf(query);
  // A lookup over many URLs accepts `closest` only with a limit. Without one, `preference` applies it to each URL.
  const closest = query.limit === undefined ? undefined : query.closest;
  const isByKey = closest === undefined && targetOf(url, query).match !== 'exact';
  const rivals = new Map<string, Capture[]>();
  function* flush(): Generator<Capture[]> {
    for (const captures of rivals.values()) yield captures.sort(preference);
    rivals.clear();
  }
  let key: string | undefined;
  for await (const capture of index.lookup(url, { ...query, closest })) {
    if (isByKey && capture.urlkey !== key) yield* flush();
    key = capture.urlkey;
    const resource = resourceOf(capture);
    const captures = rivals.get(resource) ?? [];
    rivals.set(resource, captures);
    captures.push(capture);
    if (captures.length > 2 * MAX_RIVALS) rivals.set(resource, captures.toSorted(preference).slice(0, MAX_RIVALS));
  }
  yield* flush();
}

/** The latest good capture of each URL, or with `closest` the nearest. */
export async function* bestCapturesOf(
  index: Index,
  urls: UrlList,
  query: Query,
  retriever: Retriever,
): AsyncGenerator<Capture> {
  for await (const url of urls) {
    for await (const rivals of rivalsOf(index, urlText(url), query)) {
      const method = fieldText(rivals[0], 'method');
      const best = await new CaptureChooser(index, { dialect: query.dialect, method }, retriever).goodAmong(rivals);
      if (best) yield best;
    }
  }
}
