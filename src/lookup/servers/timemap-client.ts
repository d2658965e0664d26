// Lists the captures of a URL from its TimeMap (RFC 7089).
import type { Capture } from '../../cdx/capture.js';
import { compareText } from '../../cdx/order.js';
import type { SurtkitError } from '../../core/errors.js';
import { parseDate } from '../../core/timestamp.js';
import type { HttpReply } from '../../http/transport.js';
import { surt } from '../../url/keys.js';
import type { ServerConnection } from './connection.js';
import { parseLinks, type WebLink } from './links.js';
import type { ListRequest, Lister } from './listing.js';

const LINK_FORMAT = /^application\/link-format/i;
/** Matches the archived URL in the address of a memento. It may differ from the TimeMap's in scheme or spelling. */
const ARCHIVED_URL = /\/\d{14,17}(?:[a-z]{2}_)?\/([a-z][a-z\d+.-]*:.*)$/is;
const NOT_ARCHIVED = /not ?in ?(?:this )?archive|has not archived that URL/i;
const MAX_PAGES = 10_000;

/** Whether a 404 says that a URL has no mementos, and not that there is no TimeMap service at this address. */
function meansNoMementos(reply: HttpReply, text: string): boolean {
  if (LINK_FORMAT.test(reply.header('content-type') ?? '')) return text === '';
  return NOT_ARCHIVED.test(reply.header('x-archive-wayback-runtime-error') ?? text);
}

const leadsToMore = ({ relations, attributes }: WebLink): boolean =>
  (relations.includes('next') || relations.includes('timemap')) &&
  !relations.includes('memento') &&
  !relations.includes('self') &&
  LINK_FORMAT.test(attributes.get('type') ?? 'application/link-format');

export class TimeMapClient implements Lister {
  readonly takesEmptyQuery = false;
  /** Once the server has given a TimeMap, its address is known to be right. */
  #isProven = false;

  constructor(private readonly connection: ServerConnection) {}

  #read(reply: HttpReply, text: string, isFirst: boolean): WebLink[] {
    const notTimeMap = (cause: string): SurtkitError =>
      this.connection.failure(`${cause}; is this the address of a Memento archive?`, reply.status);
    if (reply.status === 404) {
      if (isFirst && (this.#isProven || meansNoMementos(reply, text))) return [];
      throw notTimeMap('the server answered 404');
    }
    const links = parseLinks(text);
    const isTimeMap = links?.length === 0 ? LINK_FORMAT.test(reply.header('content-type') ?? '') : links !== undefined;
    if (!isTimeMap) throw notTimeMap('the answer is no whole TimeMap');
    this.#isProven = true;
    return links!;
  }

  #captureOf({ target, attributes }: WebLink, original: string): Capture {
    const timestamp = parseDate(attributes.get('datetime') ?? '');
    if (timestamp === undefined) throw this.connection.failure('a memento in the TimeMap has no valid datetime');
    const url = ARCHIVED_URL.exec(target)?.[1] ?? original;
    return { urlkey: surt(url), timestamp, url };
  }

  /** The pages of a TimeMap may come in any order, so all are read at once. */
  async *pages({ url, matches }: ListRequest): AsyncGenerator<Capture[], void> {
    const captures: Capture[] = [];
    const path = this.connection.endpoint.pathname.replace(/\/?$/, '/timemap/link/');
    const addresses = new Set([this.connection.addressOf(path, url).href]);
    for (const address of addresses) {
      const isFirst = addresses.size === 1;
      const links = await this.connection.list(new URL(address), (reply, text) => this.#read(reply, text, isFirst));
      for (const link of links) {
        if (link.relations.includes('memento')) captures.push(this.#captureOf(link, url));
        else if (leadsToMore(link)) addresses.add(new URL(link.target, address).href);
      }
      if (addresses.size > MAX_PAGES) throw this.connection.failure(`the TimeMap has more than ${MAX_PAGES} pages`);
    }
    // If a URL has no mementos, pywb answers with those of similar URLs.
    yield captures.filter(matches).sort((a, b) => compareText(a.timestamp, b.timestamp));
  }
}
