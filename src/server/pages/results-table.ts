import { html } from 'hono/html';
import type { Capture } from '../../cdx/capture.js';
import { formatCount } from '../../core/units.js';
import type { Markup } from '../../html/page-style.js';
import { ownUrl, taggedUrl } from '../replay/addresses.js';
import { formatTime } from '../replay/own-page.js';
import type { RequestContext } from '../request-context.js';
import { comparisonLink } from './comparison-address.js';
import { titleOfCapture } from './matches.js';
import { PAGE_ROWS, type ResultPage, type ResultRow } from './rows.js';
import { isNarrowed, linkTo, type Search } from './search.js';
import { kindOf } from './wording.js';

/** A link to the last page is offered up to this many rows, since all before it must be read. */
const MAX_ROWS_PASSED = 200_000;

function changeOf({ capture, earlier }: ResultRow): Markup | undefined {
  if (!earlier) return undefined;
  if (!earlier.isDifferent) return html`<span class="faint">Unchanged</span>`;
  const label = `Show changes in the capture of ${formatTime(capture.timestamp)}`;
  return html`<a href="${comparisonLink(earlier.capture, capture)}" aria-label="${label}">Show changes</a>`;
}

function quoteOf({ snippet }: ResultRow): Markup | undefined {
  if (!snippet) return undefined;
  const { before, match, after } = snippet;
  return html`<div class="faint" dir="auto">${before}<strong>${match}</strong>${after}</div>`;
}

export function resultsTable(context: RequestContext, search: Search, { rows, before, after }: ResultPage): Markup {
  const listed = [before, ...rows.map(({ capture }) => capture), after].filter((capture) => capture !== undefined);
  // Narrowing may have hidden another capture of the same second.
  const addressOf = (capture: Capture): string =>
    isNarrowed(search) && !context.replayUrl ? taggedUrl(context, capture) : ownUrl(context, capture, listed);
  const lines = rows.map((row) => {
    const { capture } = row;
    const title = titleOfCapture(capture);
    return html`<tr>
      <td class="time"><a href="${addressOf(capture)}">${formatTime(capture.timestamp)}</a></td>
      <td class="long">${title && html`<b dir="auto">${title}</b>`}${capture.url}${quoteOf(row)}</td>
      <td>${kindOf(capture)}</td>
      <td class="time">${changeOf(row)}</td>
    </tr>`;
  });
  return html`<table class="results">
    <tr>
      <th>Captured (UTC)</th>
      <th>Address</th>
      <th>Content</th>
      <th>${rows.some(({ earlier }) => earlier) && 'Since the one before'}</th>
    </tr>
    ${lines}
  </table>`;
}

/** `total` is unknown while it is being counted. */
export function rowRange({ skip }: Search, { rows }: ResultPage, total: number | undefined): string {
  const end = skip + rows.length;
  const range = rows.length === 1 ? `Row ${formatCount(end)}` : `Rows ${formatCount(skip + 1)} to ${formatCount(end)}`;
  return total === undefined ? `${range}, and more follow` : `${range} of ${formatCount(total)}`;
}

export function pageLinks(
  search: Search,
  { before, after }: ResultPage,
  total: number | undefined,
): Markup | undefined {
  if (!before && !after) return undefined;
  const { skip } = search;
  const linkAt = (row: number): string => `${linkTo(search, { skip: Math.max(0, row) })}#captures`;
  const hasLast = after !== undefined && total !== undefined && total <= MAX_ROWS_PASSED;
  return html`<nav aria-label="Pages of results" class="pills">
    ${before && html`<a href="${linkAt(0)}">First page</a>`}
    ${before && html`<a rel="prev" href="${linkAt(skip - PAGE_ROWS)}">Previous page</a>`}
    ${after && html`<a rel="next" href="${linkAt(skip + PAGE_ROWS)}">Next page</a>`}
    ${hasLast && html`<a href="${linkAt(PAGE_ROWS * Math.floor((total - 1) / PAGE_ROWS))}">Last page</a>`}
  </nav>`;
}
