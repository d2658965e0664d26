// What the archive holds, and where to start.
import { html } from 'hono/html';
import { formatBytes, formatCount, plural } from '../../core/units.js';
import { figures, type Markup } from '../../html/page-style.js';
import { ownUrl } from '../replay/addresses.js';
import type { RequestContext } from '../request-context.js';
import { asksForDownload, countNotice, type PageContent } from './layout.js';
import { isPage } from './matches.js';
import { firstPagesOf, overviewOf, type Overview, type SiteSize } from './overview.js';
import { addressOfHost } from './scope.js';
import { linkTo, NO_SEARCH } from './search.js';
import type { StartPage } from './start-pages.js';
import { timeChart } from './time-chart.js';
import { nameOfDay, nameOfHost } from './wording.js';
import { MAX_SEARCHED_PAGES, wordsForm } from './words-form.js';

const EVERYTHING = { ...NO_SEARCH, url: '*' };

const HINT = html`<p class="faint hint">
  Type a page's address, or a site. <code>*.example.org</code> takes in subdomains, and <code>example.org/news*</code>
  all that starts so.
</p>`;

function totals({ total }: Overview): Markup {
  const { captures, urls, hosts, bytes, first, last } = total;
  const shown: [string, string][] = [
    ['Captures', formatCount(captures)],
    ['Addresses', formatCount(urls)],
    ['Sites', formatCount(hosts)],
  ];
  if (bytes > 0) shown.push(['Stored', formatBytes(bytes)]);
  if (first && last) shown.push(['First capture', nameOfDay(first)], ['Latest capture', nameOfDay(last)]);
  return figures(shown);
}

/** The count may be older than a takedown, so the page is looked up again. */
async function pageCard(context: RequestContext, { url, timestamp, title }: StartPage): Promise<Markup | undefined> {
  const query = { match: 'exact', from: timestamp, to: timestamp, signal: context.signal } as const;
  const captures = await context.lease.index.lookup(url, query).toArray();
  const capture = captures.find((one) => one.url === url && isPage(one));
  if (!capture) return undefined;
  const address = url.replace(/^https?:\/\//i, '').replace(/^[^/:]+/, nameOfHost);
  return html`<li>
    <a href="${ownUrl(context, capture, captures)}"><bdi>${title || address}</bdi></a>
    <small>${title && html`${address} · `}${nameOfDay(timestamp)}</small>
  </li>`;
}

async function startingPoints(context: RequestContext, pages: readonly StartPage[]): Promise<Markup | undefined> {
  const cards = await Promise.all(pages.map((page) => pageCard(context, page)));
  if (!cards.some(Boolean)) return undefined;
  return html`<h2>Pages to start from</h2>
    <ul class="cards">
      ${cards}
    </ul>`;
}

async function stillHeld({ lease, signal }: RequestContext, sites: readonly SiteSize[]): Promise<SiteSize[]> {
  const lookups = sites.map(({ host }) => lease.index.lookup(addressOfHost(host), { match: 'host', signal }).first());
  const captures = await Promise.all(lookups);
  return sites.filter((_, i) => captures[i] !== undefined);
}

function largestSites(sites: readonly SiteSize[], hosts: number): Markup | undefined {
  if (sites.length === 0) return undefined;
  const rows = sites.map(({ host, captures }) => {
    const link = linkTo(NO_SEARCH, { url: addressOfHost(nameOfHost(host)), match: 'host' });
    return html`<tr>
      <td class="long"><a href="${link}">${nameOfHost(host)}</a></td>
      <td class="meter"><span style="width:${((100 * captures) / sites[0].captures).toFixed(1)}%"></span></td>
      <td class="number">${plural(captures, 'capture')}</td>
    </tr>`;
  });
  return html`<h2>${hosts > sites.length ? 'The largest sites' : 'Sites'}</h2>
    <table class="sites">
      ${rows}
    </table>`;
}

export async function frontPage(context: RequestContext): Promise<PageContent> {
  // Another server cannot be read as a whole, so there is nothing to count.
  if (context.lease.index.servers.length > 0) return { title: '', body: HINT };
  const [counted, firstPages] = await Promise.all([
    overviewOf(context, asksForDownload(context)),
    firstPagesOf(context),
  ]);
  const overview = counted.value;
  const notice = countNotice(counted, NO_SEARCH);
  if (!overview) return { title: '', body: html`${HINT}${notice}${await startingPoints(context, firstPages)}` };
  if (overview.total.captures === 0)
    return { title: '', body: html`${notice ?? html`<p class="notice">This archive is empty so far.</p>`}` };
  const sites = counted.isOutdated ? await stillHeld(context, overview.sites) : overview.sites;
  const body = html`${HINT}${totals(overview)}${notice}${await startingPoints(context, overview.pages)}
    ${timeChart(overview.months, EVERYTHING)}${largestSites(sites, overview.total.hosts)}
    <nav aria-label="More">
      <a href="${linkTo(EVERYTHING, { narrowing: { ...NO_SEARCH.narrowing, pages: true } })}">List all pages</a>
      <a href="${linkTo(EVERYTHING)}">List all captures</a>
    </nav>
    ${overview.total.captures <= MAX_SEARCHED_PAGES && wordsForm({ url: '', match: 'prefix' })}`;
  return { title: '', body };
}
