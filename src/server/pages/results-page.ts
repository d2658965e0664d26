// The answer to a search.
import { html } from 'hono/html';
import type { Capture } from '../../cdx/capture.js';
import { loadLate } from '../../core/late-import.js';
import { formatCount, plural } from '../../core/units.js';
import type { Markup } from '../../html/page-style.js';
import { batchesOf } from '../../lookup/scan.js';
import { badRequest, type RequestContext } from '../request-context.js';
import type { Counted } from './counting/background-counts.js';
import { countIndex } from './counting/count-index.js';
import { asksForDownload, countNotice, type PageContent } from './layout.js';
import { countIn, countMatches, type MonthCounts, type SearchSource } from './matches.js';
import { pageLinks, resultsTable, rowRange } from './results-table.js';
import { readRows, rowsBeforeCursor, type ResultPage } from './rows.js';
import { chooseScope, scopesAround, widerScopes, type Scope, type ScopeChoice } from './scope.js';
import { isNarrowed, linkTo, NO_SEARCH, type Search } from './search.js';
import { timeChart } from './time-chart.js';
import { nameOfDay, nameOfPeriod, nameOfScope, SCOPE_LABELS } from './wording.js';
import { wordsForm } from './words-form.js';

/** A wider scope is offered beside an answer of up to this many captures. */
const SMALL_ANSWER = 20;
/** The offer counts no further than this. */
const MAX_OFFERED = 1000;
/** Unless the visitor asks for more, a search's count reads about this many lines of a remote index. */
const REMOTE_LINES = 100_000;

/** Of the pages that could not be searched for words, this many are named. */
const MAX_NAMED = 5;

const searchIn = (search: Search, { url, match }: Scope): Search => ({ ...search, url: url || '*', match });

function scopeLinks(search: Search, scope: Scope): Markup | undefined {
  if (scope.url === '') return undefined;
  const links = scopesAround(scope).map((other) => {
    const current = other.match === scope.match && html`aria-current="true"`;
    return html`<a href="${linkTo(searchIn(search, other))}" ${current}>${SCOPE_LABELS[other.match]}</a>`;
  });
  return html`<nav aria-label="How wide to search" class="pills">${links}</nav>`;
}

/** Each link turns one way of narrowing on or off. */
function narrowingControls(search: Search): Markup {
  function toggle(name: 'pages' | 'changed', label: string): Markup {
    const isOn = search.narrowing[name];
    const link = linkTo(search, { narrowing: { ...search.narrowing, [name]: !isOn } });
    return html`<a href="${link}" class="toggle" ${isOn && html`aria-current="true"`}>${label}</a>`;
  }
  return html`<nav aria-label="Narrow the results" class="pills">
    ${toggle('pages', 'Only pages')}${toggle('changed', 'Only changed versions')}
  </nav>`;
}

function periodLinks(search: Search): Markup | undefined {
  const { period } = search;
  if (period === '') return undefined;
  const year = period.slice(0, 4);
  return html`<nav aria-label="Period" class="pills">
    <a href="${linkTo(search, { period: '' })}">All years</a>
    ${period !== year && html`<a href="${linkTo(search, { period: year })}">All of ${year}</a>`}
  </nav>`;
}

/** Offers the narrowest of the wider scopes that has more captures than `count`. */
async function widerOffer({ index, signal }: SearchSource, scope: Scope, count: number): Promise<Markup | undefined> {
  for (const wider of widerScopes(scope)) {
    const { nextLines } = index.lookup(wider.url, { match: wider.match, limit: MAX_OFFERED + 1, signal });
    let found = 0;
    for await (const lines of batchesOf(nextLines)) found += lines.length;
    if (found <= count) continue;
    const amount = found > MAX_OFFERED ? `more than ${formatCount(MAX_OFFERED)} captures` : plural(found, 'capture');
    return html`<p class="notice">
      There is more: <a href="${linkTo(searchIn(NO_SEARCH, wider))}">${amount} of ${nameOfScope(wider)}</a>.
    </p>`;
  }
  return undefined;
}

function nothingHeld(scope: Scope): Markup {
  const looksLikeWords = !/[./:]/.test(scope.url) && scope.url !== '';
  const wordSearch = linkTo(NO_SEARCH, { url: '*', narrowing: { ...NO_SEARCH.narrowing, containing: scope.url } });
  const advice = looksLikeWords
    ? html`This search finds addresses such as example.org, not words.
        <a href="${wordSearch}">Find these words in the pages</a>.`
    : 'Check the spelling, or try a shorter domain.';
  return html`<p class="notice" role="status">
    No captures of ${nameOfScope(scope)}. ${advice} <a href="?">See what the archive holds</a>.
  </p>`;
}

function noRows(search: Search): Markup {
  if (search.skip > 0) {
    return html`<p class="notice" role="status">
      The results end before this page. <a href="${linkTo(search)}">Go to the first page</a>.
    </p>`;
  }
  return html`<p class="notice" role="status">
    No captures are left after narrowing.
    <a href="${linkTo(search, { period: '', narrowing: NO_SEARCH.narrowing })}">Show them all</a>.
  </p>`;
}

/** The last page tells the total by itself. An outdated count that its rows prove wrong is not shown. */
function totalOf(search: Search, { rows, after }: ResultPage, months: MonthCounts | undefined): number | undefined {
  const seen = search.skip + rows.length;
  if (!after) return seen;
  const counted = months && countIn(months, search.period);
  return counted !== undefined && counted > seen ? counted : undefined;
}

function captureList(context: RequestContext, search: Search, page: ResultPage, months?: MonthCounts): Markup {
  const heading = html`<h2 id="captures">Captures${search.period && ` in ${nameOfPeriod(search.period)}`}</h2>`;
  if (page.rows.length === 0) return html`${heading}${noRows(search)}`;
  const total = totalOf(search, page, months);
  const links = pageLinks(search, page, total);
  return html`${heading}
    <div class="bar"><span class="faint">${rowRange(search, page, total)}</span>${links}</div>
    ${resultsTable(context, search, page)}${links}`;
}

function countsOf(context: RequestContext, scope: Scope, { narrowing }: Search): Promise<Counted<MonthCounts>> {
  const { retriever } = context.lease;
  return countIndex(context, {
    name: JSON.stringify([scope, narrowing]),
    remoteLines: asksForDownload(context) ? Infinity : REMOTE_LINES,
    count: (index) => countMatches({ index, retriever }, scope, narrowing),
  });
}

function unreadNotice(unread: readonly Capture[]): Markup | undefined {
  if (unread.length === 0) return undefined;
  const names = unread.slice(0, MAX_NAMED).map(({ url, timestamp }) => `${url} (${nameOfDay(timestamp)})`);
  return html`<p class="notice" role="alert">
    ${plural(unread.length, 'page')} could not be searched, being damaged, missing or blocked:
    ${names.join(', ')}${unread.length > MAX_NAMED && ' and others'}.
  </p>`;
}

/** The part of the answer to a search for words that follows its controls. */
async function wordResults(
  context: RequestContext,
  source: SearchSource,
  scope: Scope,
  search: Search,
): Promise<Markup> {
  const { findWords, LIMITS } = await loadLate(import('./word-matches.js'));
  const found = await findWords(source, scope, search);
  if (!found) {
    const withoutWords = linkTo(search, { narrowing: { ...search.narrowing, containing: '' } });
    return html`<p class="notice" role="alert">
      Nothing was searched, since this is past the limit of ${LIMITS}.
      <a href="${withoutWords}">Choose a year, or fewer addresses</a>. The command
      <code>surtkit lookup --containing</code> has no such limit.
    </p>`;
  }
  const { page, months, searched, unread } = found;
  const count = countIn(months, '');
  const hasChart = Object.keys(months).length > 1;
  return html`<p role="status">
      The words are in ${formatCount(count)} of the ${plural(searched, 'page')} searched.
      <span class="faint">One search reads up to ${LIMITS}.</span>
    </p>
    ${unreadNotice(unread)}${hasChart && timeChart(months, search)}${periodLinks(search)}
    ${count > 0 && captureList(context, search, page, months)}`;
}

function headingOf(search: Search, { scope, emptyScope }: ScopeChoice): Markup {
  const widening =
    emptyScope &&
    html`<p class="notice" role="status">No captures of ${nameOfScope(emptyScope)}, so the search was widened.</p>`;
  return html`${widening}
    <h2 class="subject">Captures of ${nameOfScope(scope)}</h2>
    <div class="bar">${scopeLinks(search, scope)}${narrowingControls(search)}</div>
    ${wordsForm(scope, search.narrowing.containing, search.period)}`;
}

export async function resultsPage(context: RequestContext, asked: Search): Promise<PageContent> {
  const { lease, signal, parameters } = context;
  const source = { index: lease.index, retriever: lease.retriever, signal };
  const choice = await chooseScope(lease.index, asked, signal);
  const { scope, isEmpty } = choice;
  if (isEmpty) return { title: asked.url, body: nothingHeld(scope) };

  const cursor = parameters.get('cursor');
  if (asked.narrowing.containing) {
    if (cursor) throw badRequest('a search for words is paged by skip, not by cursor');
    const search = searchIn(asked, scope);
    const body = html`${headingOf(search, choice)}${await wordResults(context, source, scope, search)}`;
    return { title: asked.narrowing.containing, body };
  }
  const skip = cursor ? await rowsBeforeCursor(source, scope, asked, cursor) : asked.skip;
  const search = { ...searchIn(asked, scope), skip };
  const [counted, page] = await Promise.all([countsOf(context, scope, search), readRows(source, scope, search)]);
  const months = counted.value;
  // A chart of one column would only push the rows out of sight.
  const hasChart = months !== undefined && (Object.keys(months).length > 1 || search.period !== '');
  const isWhole = !page.before && !page.after && skip === 0 && !search.period && !isNarrowed(search);
  const offer = isWhole && page.rows.length <= SMALL_ANSWER && (await widerOffer(source, scope, page.rows.length));
  const body = html`${headingOf(search, choice)}
  ${offer}${countNotice(counted, search)}${hasChart && timeChart(months, search)}${periodLinks(search)}
  ${captureList(context, search, page, months)}`;
  return { title: asked.url, body };
}
