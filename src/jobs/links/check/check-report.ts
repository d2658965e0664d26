// One HTML file that charts the states of links, and the drift of their content, by the year of capture.
import { html } from 'hono/html';
import { formatCount, plural } from '../../../core/units.js';
import { figures, page, type Markup } from '../../../html/page-style.js';
import type { ContentState, LinkCheck, LinkState } from '../options.js';

const MAX_LISTED = 1000;
const UNDATED = 'No date';
/** The colours stay apart for readers who confuse red and green. */
const STATE_COLOURS: Record<LinkState, string> = {
  ok: '#0072b2',
  moved: '#56b4e9',
  error: '#999',
  missing: '#e69f00',
  gone: '#d55e00',
};
const CONTENT_COLOURS: Record<ContentState, string> = {
  identical: '#0072b2',
  similar: '#56b4e9',
  different: '#d55e00',
};

type Tally = Map<string, number>;

const count = (tally: Tally, name: string): Tally => tally.set(name, (tally.get(name) ?? 0) + 1);
const percent = (part: number, whole: number): string => `${Math.round((100 * part) / whole)}%`;

function yearRow(year: string, tally: Tally, colours: Record<string, string>): Markup | undefined {
  const parts = Object.keys(colours).map((name) => ({ name, size: tally.get(name) ?? 0 }));
  const total = parts.reduce((sum, { size }) => sum + size, 0);
  if (total === 0) return undefined;
  const bars = parts.map(({ name, size }) => html`<i style="flex:${size};background:${colours[name]}"></i>`);
  const cells = parts.map(
    ({ name, size }) =>
      html`<td class="number" data-name="${name}">
        ${formatCount(size)} <span class="faint">(${percent(size, total)})</span>
      </td>`,
  );
  return html`<tr>
    <td class="long">${year}</td>
    <td class="meter" aria-hidden="true"><div style="display:flex;height:1rem">${bars}</div></td>
    ${cells}
  </tr>`;
}

/** A table of counts with a stacked bar in each row, unless there is nothing to count. */
function chartByYear(title: string, years: Map<string, Tally>, colours: Record<string, string>): Markup | undefined {
  const rows = [...years.keys()].sort().flatMap((year) => yearRow(year, years.get(year)!, colours) ?? []);
  if (rows.length === 0) return undefined;
  const keys = Object.entries(colours).map(([name, colour]) => html`<span style="color:${colour}">■</span> ${name} `);
  return html`<h2>${title}</h2>
    <p aria-hidden="true">${keys}</p>
    <table class="measures">
      <tr>
        <th>Year</th>
        <td></td>
        ${Object.keys(colours).map((name) => html`<th class="number">${name}</th>`)}
      </tr>
      ${rows}
    </table>`;
}

function listOfFaults(faults: readonly LinkCheck[], total: number): Markup | undefined {
  if (total === 0) return undefined;
  const rows = faults.map(
    ({ url, state, reason, similarity }) =>
      html`<tr>
        <td class="long">${url}</td>
        <td>${reason === undefined ? 'different' : state}</td>
        <td class="wide">${reason ?? `similarity ${similarity}`}</td>
      </tr>`,
  );
  return html`<h2>${plural(total, 'link')} to look at</h2>
    <table>
      <tr>
        <th>URL</th>
        <th>State</th>
        <th class="wide">Why</th>
      </tr>
      ${rows}
    </table>
    ${total > faults.length && html`<p class="faint">These are the first ${formatCount(faults.length)}; CSV has all.</p>`}`;
}

export async function toCheckReport(checks: AsyncIterable<LinkCheck>): Promise<string> {
  const totals: Tally = new Map();
  const years = new Map<string, Tally>();
  const faults: LinkCheck[] = [];
  for await (const check of checks) {
    const year = (check.listedTimestamp ?? check.timestamp)?.slice(0, 4) ?? UNDATED;
    const tally = count(years.get(year) ?? new Map<string, number>(), check.state);
    years.set(year, check.content ? count(tally, check.content) : tally);
    count(count(totals, 'links'), check.state);
    if (check.reason === undefined && check.content !== 'different') continue;
    count(totals, 'faults');
    if (faults.length < MAX_LISTED) faults.push(check);
  }
  const named = ['links', ...Object.keys(STATE_COLOURS)].map(
    (name) => [name, formatCount(totals.get(name) ?? 0)] as const,
  );
  const body = html`<h1>Link check of ${new Date().toISOString().slice(0, 10)}</h1>
    ${figures(named)} ${chartByYear('States by year of capture', years, STATE_COLOURS)}
    ${chartByYear('Live pages against their captures', years, CONTENT_COLOURS)}
    ${listOfFaults(faults, totals.get('faults') ?? 0)}`;
  return String(await page('Link check', body));
}
