import { html } from 'hono/html';
import { formatCount, plural } from '../../core/units.js';
import { columnChart, figures, page, type ChartColumn, type Markup } from '../../html/page-style.js';
import { IMPLAUSIBLE } from './counter.js';
import {
  describeOmitted,
  describeTotal,
  digestOf,
  formatTextShare,
  measureNames,
  measuresOf,
  timeColumnOf,
  type Digest,
  type Look,
} from './stats-formats.js';
import { periodLength, type Stats, type StatsGroup } from './stats.js';

/** A longer run of months or days without captures is one column of the chart. */
const MAX_EMPTY_COLUMNS = 12;

/** The year, month or day after one such as `2014`, `2014-02` or `2014-02-28`. */
function periodAfter(period: string): string {
  const [year, month, day] = period.split('-').map(Number);
  if (month === undefined) return String(year + 1);
  const next = day === undefined ? Date.UTC(year, month) : Date.UTC(year, month - 1, day + 1);
  return new Date(next).toISOString().slice(0, period.length);
}

function gapBetween(earlier: string, later: string): ChartColumn[] {
  const empty: string[] = [];
  for (let period = periodAfter(earlier); period < later; period = periodAfter(period)) empty.push(period);
  const isOfYears = !later.includes('-');
  if (isOfYears || empty.length <= MAX_EMPTY_COLUMNS) return empty.map((label) => ({ label, count: 0 }));
  return [{ label: '…', name: `${empty[0]} to ${empty.at(-1)}`, count: 0 }];
}

/** A column for each period, also for those between that have no captures. */
function columnsOf(timeline: ReadonlyMap<string, number>): ChartColumn[] {
  const periods = [...timeline.keys()].sort();
  return periods.flatMap((label, i) => [
    ...(i > 0 ? gapBetween(periods[i - 1], label) : []),
    { label, count: timeline.get(label)! },
  ]);
}

/** A chart of the share of each period's pages that hold a text. A period without pages has no share. */
function shareChart(title: string, timeline: Digest['textTimeline']): Markup | undefined {
  const shares = new Map(Array.from(timeline, ([period, { captures, pages }]) => [period, captures / pages]));
  shares.delete(IMPLAUSIBLE);
  if (shares.size === 0) return undefined;
  const columns = columnsOf(shares);
  const highest = columns.reduce((most, { count }) => Math.max(most, count), 0) || 1;
  const items = columns.map(({ label, name = label, count: share }) => {
    const { captures = 0, pages = 0 } = timeline.get(label) ?? {};
    const parts = html`<span>${pages === 0 ? '-' : formatTextShare(share)}</span
      ><i style="--share:${(share / highest).toFixed(3)}"></i><b>${label}</b>`;
    return html`<li>
      <span role="img" aria-label="${name}: ${formatCount(captures)} of ${plural(pages, 'page')}">${parts}</span>
    </li>`;
  });
  const width = columns.some(({ label }) => label.length > 'YYYY-MM'.length) ? 7 : 5;
  return html`<h2>${title}</h2>
    <ol class="chart" style="--column:${width}em;--columns:${columns.length}" aria-label="${title}">
      ${items}
    </ol>`;
}

function table(heading: string, names: readonly string[], groups: readonly StatsGroup[], largestShare: number): Markup {
  const headings = measureNames(groups[0]);
  const rows = groups.map(
    (group) =>
      html`<tr>
        ${group.values.slice(-names.length).map((value) => html`<td class="long">${value}</td>`)}
        <td class="meter"><span style="width:${((100 * group.share) / largestShare).toFixed(1)}%"></span></td>
        ${measuresOf(group).map((measure, i) => html`<td class="number" data-name="${headings[i]}">${measure}</td>`)}
      </tr>`,
  );
  return html`<h2>${heading}</h2>
    <table class="measures">
      <tr>
        ${names.map((name) => html`<th>${name}</th>`)}
        <td></td>
        ${headings.map((name) => html`<th class="number">${name}</th>`)}
      </tr>
      ${rows}
    </table>`;
}

/** One HTML file with the totals, a chart over time, and a table with bars for each period. */
export async function toReport(stats: Stats, { top, title }: Look): Promise<string> {
  const { by } = stats;
  const { groups, omitted, textTimeline } = await digestOf(stats, top);
  const width = periodLength(by);
  const timeColumn = timeColumnOf(by);
  const sections = new Map<string, StatsGroup[]>();
  const timeline = new Map<string, number>();
  for (const group of groups) {
    const heading = width === 0 ? `By ${by.join(' and ')}` : group.values[timeColumn];
    if (!sections.has(heading)) sections.set(heading, []);
    sections.get(heading)!.push(group);
    if (timeColumn !== -1)
      timeline.set(group.values[timeColumn], width === 0 ? group.captures : Math.round(group.captures / group.share));
  }
  for (const [period, { captures }] of textTimeline) timeline.set(period, captures);
  timeline.delete(IMPLAUSIBLE);
  const counted = stats.total.pages === undefined ? 'Captures' : 'Pages with the text';
  const largestShare = groups.reduce((share, group) => Math.max(share, group.share), 0) || 1;
  const body = html`<h1>${title}</h1>
    ${figures(describeTotal(stats.total))} ${shareChart(`Share of each ${by[timeColumn]}'s pages`, textTimeline)}
    ${timeline.size > 0 && columnChart(`${counted} per ${by[timeColumn]}`, columnsOf(timeline))}
    ${Array.from(sections, ([heading, members]) => table(heading, by.slice(width), members, largestShare))}
    ${omitted > 0 && html`<p class="faint">${describeOmitted(omitted)}</p>`}`;
  return String(await page(title, body));
}
