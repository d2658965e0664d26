// What the front page, the results and the comparison have in common.
import { html } from 'hono/html';
import { page, type Markup } from '../../html/page-style.js';
import { plural } from '../../core/units.js';
import type { RequestContext } from '../request-context.js';
import type { Counted } from './counting/background-counts.js';
import { parametersOf, type Search } from './search.js';

export const PAGE_HEADERS = {
  'content-type': 'text/html; charset=utf-8',
  'content-security-policy':
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'",
  'referrer-policy': 'no-referrer',
};

/** What a page shows below the search box. */
export interface PageContent {
  /** It is empty for the front page. */
  readonly title: string;
  readonly body: Markup;
}

const hiddenFields = (parameters: URLSearchParams): Markup[] =>
  Array.from(parameters, ([name, value]) => html`<input type="hidden" name="${name}" value="${value}" />`);

function searchBox(text: string): Markup {
  return html`<form role="search" class="search">
    <label
      >Address or site
      <input
        name="url"
        value="${text}"
        placeholder="example.org/page"
        inputmode="url"
        autocapitalize="off"
        spellcheck="false"
        required
        ${text ? '' : 'autofocus'}
    /></label>
    <button>Search</button>
  </form>`;
}

export const formatMoment = (time: number): string =>
  `${new Date(time).toISOString().slice(0, 16).replace('T', ' ')} UTC`;

/** Says so if a count is missing or outdated. The page does not refresh itself, which would wipe what is being typed. */
export function countNotice(
  { value, asOf, isOutdated, activity }: Counted<unknown>,
  search: Search,
): Markup | undefined {
  if (!isOutdated) return undefined;
  const age = value === undefined ? '' : `These counts are as of ${formatMoment(asOf)}, and may have changed since.`;
  const parameters = parametersOf(search);
  if (activity === 'refused') {
    // Crawlers follow links, but press no buttons.
    return html`<form class="notice" role="status">
      <span>${age} The index is on another server, and counting would download much of it.</span>
      ${hiddenFields(parameters)}<button name="count" value="all">Count anyway</button>
    </form>`;
  }
  if (activity === 'idle' && value !== undefined) return html`<p class="faint">${age}</p>`;
  return html`<p class="notice" role="status">
    ${age} Counting goes on in the background. <a href="?${parameters}">Look again</a>
  </p>`;
}

/** Whether the visitor has pressed the button of {@link countNotice}. */
export const asksForDownload = ({ parameters }: RequestContext): boolean => parameters.get('count') === 'all';

export async function pageResponse(context: RequestContext, content: PageContent, status = 200): Promise<Response> {
  const { collection, parameters, live } = context;
  const name = collection ?? 'Web archive';
  const pending = live.health.pending?.length ?? 0;
  const body = html`<header>
      <h1><a href="?">${name}</a></h1>
      ${collection !== undefined && html`<a href="../">All collections</a>`}
    </header>
    ${searchBox(parameters.get('url')?.trim() ?? '')}
    ${pending > 0 && html`<p class="faint">Still reading ${plural(pending, 'file')}, so more may appear.</p>`}
    ${content.body}`;
  const title = content.title ? `${content.title} · ${name}` : name;
  // Searches lead on to each other without end, and each may start a count.
  const robots = content.title ? 'noindex, nofollow' : 'nofollow';
  const headers = { ...PAGE_HEADERS, 'x-robots-tag': robots };
  return new Response(String(await page(title, body)), { status, headers });
}
