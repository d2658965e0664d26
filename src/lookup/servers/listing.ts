import type { Capture } from '../../cdx/capture.js';
import { IndexLine } from '../../cdx/line.js';
import { compareText } from '../../cdx/order.js';
import { SurtkitError } from '../../core/errors.js';
import type { MatchType } from '../query.js';
import type { Scan } from '../scan.js';

/** The most lines of one server that are held in memory for one lookup. */
export const MAX_HELD_LINES = 1_000_000;

/** One request for a list of captures. A server may ignore the time bounds. */
export interface ListRequest {
  readonly url: string;
  readonly match: MatchType;
  readonly from?: string;
  readonly to?: string;
  /** Whether a capture's key or URL is among those that are wanted. */
  readonly matches: (capture: Capture) => boolean;
}

/** One protocol for listing captures. */
export interface Lister {
  /** Whether the server tells the prefix `path?` from `path`. */
  readonly takesEmptyQuery: boolean;
  /** Yields captures in order of key and time. A page may repeat the end of what came before it. */
  pages(request: ListRequest): AsyncGenerator<Capture[], void>;
}

export const tooManyLines = (file: string): SurtkitError =>
  new SurtkitError('too-large', `this needs more than ${MAX_HELD_LINES} captures in memory; ask for less`, { file });

/** Turns pages into sorted lines, each of them once. */
export async function* linesOf(pages: AsyncIterable<Capture[]>, name: string): AsyncGenerator<IndexLine[]> {
  const origin = { name };
  let position = '';
  /** The lines at `position` that have been given. */
  const given = new Set<string>();
  for await (const captures of pages) {
    const lines = captures.map((capture) => IndexLine.of(capture, origin));
    if (lines.some((line, i) => i > 0 && line.position < lines[i - 1].position))
      throw new SurtkitError('unsorted', 'the server lists captures out of order', { file: name });
    const fresh: IndexLine[] = [];
    for (const line of lines.sort((a, b) => compareText(a.text, b.text))) {
      if (line.position < position || given.has(line.text)) continue;
      if (line.position > position) given.clear();
      position = line.position;
      given.add(line.text);
      fresh.push(line);
    }
    yield fresh;
  }
}

/** The captures of one URL. Its pages are fetched as they are needed, and once for any number of scans. */
export class UrlListing {
  readonly #pages: Promise<IndexLine[] | undefined>[] = [];
  size = 0;
  hasFailed = false;

  constructor(
    private readonly lines: AsyncGenerator<IndexLine[]>,
    private readonly name: string,
    private readonly onGrowth: () => void,
  ) {}

  async #fetchPage(): Promise<IndexLine[] | undefined> {
    try {
      const page = await this.lines.next();
      if (page.done) return undefined;
      this.size += page.value.length;
      if (this.size > MAX_HELD_LINES) throw tooManyLines(this.name);
      this.onGrowth();
      return page.value;
    } catch (error) {
      this.hasFailed = true;
      throw error;
    }
  }

  scan(): Scan<IndexLine> {
    let at = 0;
    return async () => {
      this.#pages[at] ??= this.#fetchPage();
      const page = await this.#pages[at];
      if (page) at++;
      return page;
    };
  }
}
