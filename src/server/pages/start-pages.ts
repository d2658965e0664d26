// Real pages for a visitor to start from.
import type { Capture } from '../../cdx/capture.js';
import type { IndexLine } from '../../cdx/line.js';
import { slicePieces } from '../../core/bytes.js';
import { SurtkitError } from '../../core/errors.js';
import { titleOf } from '../../html/page-text.js';
import { decodeBody } from '../../http/codings.js';
import { readBodyText } from '../../http/text.js';
import { captureOf } from '../../lookup/results.js';
import { contentTypeOf } from '../../retrieve/content.js';
import type { Retriever } from '../../retrieve/retriever.js';
import { isPage, titleOfCapture, type SearchSource } from './matches.js';
import { addressOfHost } from './scope.js';

const START_PAGES = 9;
/** Some candidates prove to be blocked. */
const CANDIDATES = 2 * START_PAGES;
const MAX_LOOKED_BACK = 50;
/** A title is looked for in this many bytes. */
const HEAD_BYTES = 64 << 10;
const MAX_TITLE = 200;

export interface StartPage {
  readonly url: string;
  readonly timestamp: string;
  readonly title: string;
}

interface KeptPage {
  readonly key: string;
  readonly pathLength: number;
  line: IndexLine;
}

const isWebPage = (capture: Capture): boolean =>
  isPage(capture) && /^https?:\/\//i.test(capture.url) && !capture.urlkey.includes('__wb_method=');

/** Keeps the latest captures of the pages with the shortest paths, which are the home pages and those near them. */
export class ShortestPages {
  readonly #kept: KeptPage[] = [];
  #latest: KeptPage | undefined;

  add(line: IndexLine): void {
    const { key } = line;
    const pathLength = key.length - key.indexOf('/');
    const longest = this.#kept.at(CANDIDATES - 1);
    // The captures of a URL come together, so only the latest entry can have the same key.
    const known = this.#latest?.key === key ? this.#latest : undefined;
    if (!known && longest && pathLength >= longest.pathLength) return;
    if (!isWebPage(line.capture)) return;
    const copy = line.detached();
    if (known) {
      known.line = copy;
      return;
    }
    this.#latest = { key: copy.key, pathLength, line: copy };
    this.#kept.push(this.#latest);
    this.#kept.sort((a, b) => a.pathLength - b.pathLength).splice(CANDIDATES);
  }

  get captures(): Capture[] {
    return this.#kept.map(({ line }) => captureOf(line));
  }
}

export async function homePageOf({ index }: SearchSource, host: string): Promise<Capture | undefined> {
  const query = { match: 'exact', reverse: true, limit: MAX_LOOKED_BACK } as const;
  const latest = await index.lookup(addressOfHost(host), query).toArray();
  return latest.find(isWebPage);
}

async function readTitle(capture: Capture, retriever: Retriever): Promise<string> {
  const memento = await retriever.follow(capture);
  try {
    const head = slicePieces(decodeBody(memento.body, retriever.runtime), 0, HEAD_BYTES);
    return titleOf(await readBodyText(head, contentTypeOf(memento), capture.url));
  } finally {
    await memento.close();
  }
}

/** A blocked page is no place to start. One whose archive is not at hand may be, since a replay tool can have it. */
async function describe(capture: Capture, retriever: Retriever): Promise<StartPage | undefined> {
  const { url, timestamp } = capture;
  try {
    await retriever.admit(capture);
    const title = titleOfCapture(capture) || (await readTitle(capture, retriever));
    return { url, timestamp, title: title.slice(0, MAX_TITLE) };
  } catch (error) {
    if (!(error instanceof SurtkitError)) throw error;
    return error.code === 'blocked' ? undefined : { url, timestamp, title: '' };
  }
}

/** The first few different pages among some candidates, with their titles. */
export async function startPagesOf(candidates: readonly Capture[], retriever: Retriever): Promise<StartPage[]> {
  const seen = new Set<string>();
  const pages: StartPage[] = [];
  for (const capture of candidates) {
    if (seen.has(capture.urlkey) || pages.length === START_PAGES) continue;
    seen.add(capture.urlkey);
    const page = await describe(capture, retriever);
    if (page) pages.push(page);
  }
  return pages;
}
