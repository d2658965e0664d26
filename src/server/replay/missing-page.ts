import { html } from 'hono/html';
import type { Capture } from '../../cdx/capture.js';
import { page, type Markup } from '../../html/page-style.js';
import type { RequestContext } from '../request-context.js';
import { ownUrl, type MementoAddress } from './addresses.js';
import { formatTime, FRAME_SCRIPT, ownPage, searchUrl } from './own-page.js';

const SUGGESTIONS = 8;
/** Suggestions are picked from this many lines, so that a huge site is not read through. */
const MAX_SCANNED = 500;

/** The URL without its query, then each folder above it up to the root. */
function foldersOf(url: URL): string[] {
  const folders = [...url.pathname.matchAll(/\//g)].map(({ index }) => url.pathname.slice(0, index + 1));
  const paths = new Set([url.pathname, ...folders.reverse().slice(0, 4), '/']);
  return [...paths].map((path) => `${url.protocol}//${url.host}${path}`);
}

/** Pages of the nearest folder that has any. */
async function pagesNear({ lease, signal }: RequestContext, url: URL): Promise<Capture[]> {
  for (const folder of foldersOf(url)) {
    const query = { match: 'prefix', limit: MAX_SCANNED, signal } as const;
    const captures = await lease.index.lookup(folder, query).toArray();
    const pages = captures.filter(({ status = 200, mime }) => status === 200 && mime?.includes('html'));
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
        <td class="number">${formatTime(capture.timestamp)}</td>
      </tr>`,
  );
  return html`<h2>${heading}</h2>
    <table>
      ${rows}
    </table>`;
}

/** Says why there is nothing to show, and offers the nearest captures. It has no link to the live web. */
export async function missingPage(context: RequestContext, address: MementoAddress, reason: string): Promise<Response> {
  const { lease, signal, base } = context;
  const query = { match: 'exact', closest: address.timestamp, limit: SUGGESTIONS, signal } as const;
  const captures = await lease.index.lookup(address.url, query).toArray();
  const url = URL.parse(address.url);
  const pages = url?.host ? await pagesNear(context, url) : [];
  const body = html`<h1>This page cannot be shown</h1>
    <p class="notice" role="status">${reason.replace(/^the /, 'The ')}.</p>
    ${list(context, 'The nearest captures of this URL', captures)} ${list(context, 'Pages near it', pages)}
    <nav>
      ${url?.host ? html`<a href="${searchUrl(context, url.host, 'domain')}">Search this site</a>` : ''}
      <a href="${base}/">Search the archive</a>
    </nav>
    ${FRAME_SCRIPT}`;
  return ownPage(page('Not found · Web archive', body), 404);
}
