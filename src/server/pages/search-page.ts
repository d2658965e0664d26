import { html } from 'hono/html';
import type { Capture } from '../../cdx/capture.js';
import { SurtkitError } from '../../core/errors.js';
import { plausibleTimes, toDate } from '../../core/timestamp.js';
import { formatBytes, formatCount, plural } from '../../core/units.js';
import { columnChart, page, type ChartColumn, type Markup } from '../../html/page-style.js';
import type { MatchType, Query } from '../../lookup/query.js';
import { completeUrl } from '../../lookup/ranges.js';
import { batchesOf } from '../../lookup/scan.js';
import { surt } from '../../url/surt.js';
import { ownUrl } from '../replay/addresses.js';
import type { RequestContext } from '../request-context.js';

const PAGE_ROWS = 50;
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'";
const MATCH_LABELS: Record<MatchType, string> = {
  exact: 'This URL',
  prefix: 'URLs that start so',
  host: 'The whole host',
  domain: 'The domain with subdomains',
};

interface Search {
  readonly url: string;
  readonly match: MatchType;
  /** A year, or a year and month. */
  readonly period: string;
}

function linkTo({ url, match, period }: Search, cursor?: string): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries({ url, match, period, cursor })) if (value) parameters.set(name, value);
  return `?${parameters}`;
}

function form({ url, match }: Search): Markup {
  const options = Object.entries(MATCH_LABELS).map(
    ([value, label]) => html`<option value="${value}" ${value === match ? 'selected' : ''}>${label}</option>`,
  );
  return html`<form role="search">
    <label
      >URL or host
      <input
        name="url"
        value="${url}"
        placeholder="example.com/page"
        inputmode="url"
        autocapitalize="off"
        spellcheck="false"
        required
        ${url ? '' : 'autofocus'}
    /></label>
    <label
      >Find
      <select name="match">
        ${options}
      </select></label
    >
    <button>Search</button>
  </form>`;
}

const monthsOf = (year: string): string[] =>
  Array.from({ length: 12 }, (_, month) => year + String(month + 1).padStart(2, '0'));

/** Every year from the first to the last of some, so that a chart shows the gaps too. */
function spanOfYears(years: readonly number[]): string[] {
  const span: string[] = [];
  const last = Math.max(...years);
  for (let year = Math.min(...years); year <= last; year++) span.push(String(year));
  return span;
}

/** A chart of the captures per year, or per month once a year is chosen. */
async function chart({ lease, maxResults }: RequestContext, search: Search, query: Query): Promise<Markup> {
  const year = search.period.slice(0, 4);
  const plausibleTime = plausibleTimes();
  const counts = new Map<string, number>();
  const results = lease.index.lookup(search.url, {
    ...query,
    from: year || undefined,
    to: year || undefined,
    limit: maxResults,
  });
  let total = 0;
  for await (const lines of batchesOf(results.nextLines)) {
    total += lines.length;
    for (const { timestamp } of lines) {
      const period = timestamp.slice(0, year ? 6 : 4);
      if (plausibleTime(timestamp)) counts.set(period, (counts.get(period) ?? 0) + 1);
    }
  }
  const periods = year ? monthsOf(year) : spanOfYears([...counts.keys()].map(Number));
  const columns = periods.map((period): ChartColumn => {
    const count = counts.get(period) ?? 0;
    return {
      label: year ? toDate(period).toUTCString().slice(8, 11) : period,
      count,
      link: count > 0 ? linkTo({ ...search, period }) : undefined,
    };
  });
  const extent = (await results.nextCursor()) ? `The first ${formatCount(total)} captures` : plural(total, 'capture');
  return columnChart(year ? `${extent} in ${year}, by month` : `${extent}, by year`, columns);
}

function table(context: RequestContext, captures: readonly Capture[]): Markup {
  const rows = captures.map(
    (capture) =>
      html`<tr>
        <td>
          <a href="${ownUrl(context, capture, captures)}"
            >${toDate(capture.timestamp).toISOString().slice(0, 19).replace('T', ' ')}</a
          >
        </td>
        <td class="long">${capture.url}</td>
        <td>${capture.status}</td>
        <td class="wide long">${capture.mime}</td>
        <td class="wide number">${capture.length === undefined ? '' : formatBytes(capture.length)}</td>
      </tr>`,
  );
  return html`<table>
    <tr>
      <th>Captured (UTC)</th>
      <th>URL</th>
      <th>Status</th>
      <th class="wide">Type</th>
      <th class="wide number">Size</th>
    </tr>
    ${rows}
  </table>`;
}

async function findings(context: RequestContext, search: Search): Promise<Markup> {
  const { url, match, period } = search;
  const cursor = context.parameters.get('cursor') || undefined;
  // Wildcards work as they do elsewhere, unless a wider match is chosen.
  const query: Query = { match: match === 'exact' ? undefined : match, signal: context.signal };
  const results = context.lease.index.lookup(url, {
    ...query,
    from: period || undefined,
    to: period || undefined,
    limit: PAGE_ROWS,
    cursor,
  });
  const captures = await results.toArray();
  const next = await results.nextCursor();
  const key = html`<p class="faint">
    Searched for the key <code>${surt(completeUrl(url.replace(/^\*\.|\*$/g, '')))}</code>
  </p>`;
  const allYears = period ? html`<a href="${linkTo({ ...search, period: '' })}">All years</a>` : '';
  if (captures.length === 0) {
    const wider =
      match === 'domain'
        ? 'Check the spelling, or try a shorter domain.'
        : html`Try
            <a href="${linkTo({ url, match: match === 'exact' ? 'prefix' : 'domain', period: '' })}">a wider search</a
            >.`;
    return html`${key}
      <p class="notice" role="status">No captures of ${url}${period ? ` in ${period}` : ''}. ${allYears || wider}</p>`;
  }
  return html`${key}${await chart(context, search, query)}
    <h2>Captures${period.length > 4 ? ` in ${period.slice(0, 4)}-${period.slice(4)}` : ''}</h2>
    ${table(context, captures)}
    <nav aria-label="Pages">
      ${cursor ? html`<a href="${linkTo(search)}">First page</a>` : ''}
      ${next ? html`<a rel="next" href="${linkTo(search, next)}">Next page</a>` : ''} ${allYears}
    </nav>`;
}

async function welcome({ lease }: RequestContext): Promise<Markup> {
  const example = (await lease.index.scan().first())?.url;
  return html`<p class="notice">
    Type a URL to see when it was captured.
    ${example ? html`For example: <a href="${linkTo({ url: example, match: 'domain', period: '' })}">the site of ${example}</a>.` : 'This archive is empty so far.'}
  </p>`;
}

/** Answers with the HTML page on which people search the archive. */
export async function searchPage(context: RequestContext): Promise<Response> {
  const text = (name: string): string => context.parameters.get(name)?.trim() ?? '';
  const search: Search = {
    url: text('url'),
    match: (text('match') || 'exact') as MatchType,
    period: /^\d{4}(?:\d\d)?$/.test(text('period')) ? text('period') : '',
  };
  let status = 200;
  const content = await (search.url ? findings(context, search) : welcome(context)).catch((error: unknown) => {
    if (!(error instanceof SurtkitError)) throw error;
    status = error.code === 'bad-option' ? 400 : 500;
    if (status === 500) context.onFailure(error);
    return html`<p class="notice" role="alert">The search failed: ${error.reason}.</p>`;
  });
  const body = html`<h1><a href="?">Web archive</a></h1>
    ${form(search)}${content}`;
  const headers = {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': POLICY,
    'referrer-policy': 'no-referrer',
  };
  return new Response(String(await page(search.url ? `${search.url} · Web archive` : 'Web archive', body)), {
    status,
    headers,
  });
}
