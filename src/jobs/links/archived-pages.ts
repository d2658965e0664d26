import { fieldText, type Capture } from '../../cdx/capture.js';
import { toDate } from '../../core/timestamp.js';
import type { Index } from '../../lookup/index.js';
import { isRedirect } from '../../lookup/originals.js';
import { endOfPeriod, type Query } from '../../lookup/query.js';
import { completeUrl } from '../../lookup/ranges.js';
import { nodeRuntime } from '../../node/runtime.js';
import { CaptureChooser } from '../../retrieve/best-capture.js';
import { Retriever } from '../../retrieve/retriever.js';
import { surt } from '../../url/surt.js';
import type { CheckLinksOptions } from './options.js';

/** One search follows no more archived redirects than this, in all its branches. */
const MAX_REDIRECTS = 20;

/** Which captures count, and the timestamp that the best is closest to. Without one, the earliest is the best. */
export interface PageTime extends Pick<Query, 'from'> {
  readonly closest?: string;
}

const distance = ({ timestamp }: Capture, closest: string): number =>
  Math.abs(toDate(timestamp).getTime() - toDate(endOfPeriod(closest)).getTime());

/** Finds the page that a link led to, through the redirects that were archived with it. */
export class ArchivedPages {
  readonly retriever: Retriever;

  constructor(
    private readonly index: Index,
    { archives, headers, signal }: CheckLinksOptions,
  ) {
    this.retriever = new Retriever({ index, archives, headers, signal }, nodeRuntime);
  }

  async #targetOf(redirect: Capture): Promise<string | undefined> {
    const listed = fieldText(redirect, 'redirect');
    return (await this.retriever.redirectTarget(redirect)) ?? (listed && URL.parse(listed, redirect.url)?.href);
  }

  /** `visited` holds the keys that have been searched, and `followed` the redirects that have been read. */
  async #search(url: string, time: PageTime, visited: Set<string>, followed: Capture[]): Promise<Capture | undefined> {
    visited.add(surt(url));
    const page = await new CaptureChooser(this.index, time, this.retriever).good(url);
    const { closest } = time;
    if (page && closest === undefined) return page;
    for await (const capture of this.index.lookup(url, { ...time, match: 'exact' })) {
      if (page && distance(page, closest!) <= distance(capture, closest!)) break;
      if (!isRedirect(capture.status)) continue;
      if (followed.length === MAX_REDIRECTS) break;
      followed.push(capture);
      const target = await this.#targetOf(capture);
      if (!target || visited.has(surt(target))) continue;
      const found = await this.#search(target, { ...time, closest: capture.timestamp }, visited, followed);
      if (found) return found;
    }
    return page;
  }

  /** The best good capture of a URL, or of where it redirected to at a time that fits better. */
  find(url: string, time: PageTime): Promise<Capture | undefined> {
    return this.#search(completeUrl(url), time, new Set(), []);
  }
}
