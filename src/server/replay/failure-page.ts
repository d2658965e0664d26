import { html } from 'hono/html';
import type { Capture } from '../../cdx/capture.js';
import { page, type Markup } from '../../html/page-style.js';
import { describeFailure } from '../handler.js';
import type { RequestContext } from '../request-context.js';
import { ownUrl, type MementoAddress } from './addresses.js';
import { formatTime, FRAME_SCRIPT, ownPage, searchUrl, TIME_STYLE, timeOf } from './own-page.js';

const WORDING = new Map([
  [404, { title: 'Not found', heading: 'Page not found' }],
  [451, { title: 'Blocked', heading: 'This page may not be shown' }],
]);
const UNREADABLE = { title: 'Error', heading: 'This page cannot be read' };
const SUGGESTIONS = 8;
/** Suggestions are picked from this many lines, so that a huge site is not read through. */
const MAX_SCANNED = 500;

/** The URL without its query, then each folder above it up to the root. */
function foldersOf(url: URL): string[] {
  const folders = [...url.pathname.matchAll(/\//g)].map(({ index }) => url.pathname.slice(0, index + 1));
  const paths = new Set([url.pathname, ...folders.reverse().slice(0, 4), '/']);
  return [...paths].map((path) => `${url.protocol}//${url.host}${path}`);
}

const isPage = ({ status = 200, mime = '' }: Capture): boolean => status === 200 && mime.includes('html');

/** HTML pages from the nearest folder of the URL that has any, leaving out those with the key `ownKey`. */
async function pagesNear({ lease, signal }: RequestContext, url: URL, ownKey?: string): Promise<Capture[]> {
  for (const folder of foldersOf(url)) {
    const query = { match: 'prefix', limit: MAX_SCANNED, signal } as const;
    const captures = await lease.index.lookup(folder, query).toArray();
    const pages = captures.filter((capture) => isPage(capture) && capture.urlkey !== ownKey);
    if (pages.length > 0) return [...new Map(pages.map((one) => [one.urlkey, one])).values()].slice(0, SUGGESTIONS);
  }
  return [];
}

function list(context: RequestContext, heading: string, captures: readonly Capture[]): Markup | undefined {
  if (captures.length === 0) return undefined;
  const rows = captures.map(
    (capture) =>
      html`<tr>
        <td class="long"><a href="${ownUrl(context, capture, captures)}">${capture.url}</a></td>
        <td class="number">${timeOf(capture)}</td>
      </tr>`,
  );
  return html`<h2>${heading}</h2>
    <table>
      ${rows}
    </table>`;
}

async function suggestions(context: RequestContext, address: MementoAddress): Promise<Markup> {
  const { lease, signal } = context;
  const query = { match: 'exact', closest: address.timestamp, limit: SUGGESTIONS, signal } as const;
  const captures = await lease.index.lookup(address.url, query).toArray();
  const url = URL.parse(address.url);
  const pages = url?.host ? await pagesNear(context, url, captures.at(0)?.urlkey) : [];
  const others = captures.filter(({ timestamp }) => timestamp !== address.timestamp);
  return html`${list(context, 'The nearest captures of this URL', others)} ${list(context, 'Pages near it', pages)}`;
}

/** Turns an error's reason into a sentence for people. It is capitalized unless it starts with a URL. */
function asSentence(reason: string): string {
  const dated = reason.replace(/(?<= at )\d{14,17}(?= )/, (timestamp) => `${formatTime(timestamp)} UTC`);
  return `${dated.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase())}.`;
}

/** Says why there is nothing to show, and offers the nearest captures. It has no link to the live web. */
export async function failurePage(context: RequestContext, address: MementoAddress, error: unknown): Promise<Response> {
  context.signal.throwIfAborted();
  const { status, message } = describeFailure(error);
  if (status === 500) context.onFailure(error);
  const { title, heading } = WORDING.get(status) ?? UNREADABLE;
  // If the index itself failed, this lookup fails too. That failure was already reported above.
  const offered = await suggestions(context, address).catch(() => undefined);
  const host = URL.parse(address.url)?.host;
  const body = html`<h1>${heading}</h1>
    <p class="notice" role="${status === 404 ? 'status' : 'alert'}">${asSentence(message)}</p>
    ${message.includes(address.url) ? '' : html`<p class="faint">You asked for <code>${address.url}</code>.</p>`}
    ${offered}
    <nav>
      ${host ? html`<a href="${searchUrl(context, host, 'domain')}">Search this site</a>` : ''}
      <a href="${context.base}/">Search the archive</a>
    </nav>
    ${TIME_STYLE} ${FRAME_SCRIPT}`;
  return ownPage(page(`${title} · Web archive`, body), status);
}
