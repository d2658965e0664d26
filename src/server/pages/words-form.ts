// The form that searches the text of pages, and the limits of that search.
import { html } from 'hono/html';
import type { Markup } from '../../html/page-style.js';
import { scopesAround, type Scope } from './scope.js';
import { nameOfPeriod, SCOPE_LABELS } from './wording.js';

/** There is no index of words, so each search reads all its pages. These limits keep that to seconds. */
export const MAX_SEARCHED_PAGES = 2000;
export const MAX_SEARCHED_BYTES = 50_000_000;

function scopeChooser(scope: Scope, words: string): Markup | undefined {
  if (scope.url === '') return undefined;
  const scopes = scopesAround(scope);
  // Whoever has looked a page up most likely wants to search its site.
  const isFirstSearch = words === '' && scope.match === 'exact' && scopes.some(({ match }) => match === 'host');
  const chosen = isFirstSearch ? 'host' : scope.match;
  const options = scopes.map(
    ({ match }) => html`<option value="${match}" ${match === chosen && 'selected'}>${SCOPE_LABELS[match]}</option>`,
  );
  return html`<label
    >Where<select name="match">
      ${options}
    </select></label
  >`;
}

function periodChooser(period: string): Markup | undefined {
  if (period === '') return undefined;
  return html`<label
    >When<select name="period">
      <option value="${period}">${nameOfPeriod(period)}</option>
      <option value="">Any time</option>
    </select></label
  >`;
}

/** Its button sends the address. */
export const wordsForm = (scope: Scope, words = '', period = ''): Markup =>
  html`<form aria-label="Words in the pages" class="search" style="margin:1rem 0">
    <label
      >Words in the pages <input name="containing" value="${words}" placeholder='ice "sea level"' dir="auto"
    /></label>
    ${scopeChooser(scope, words)}${periodChooser(period)}
    <button name="url" value="${scope.url || '*'}">Find words</button>
  </form>`;
