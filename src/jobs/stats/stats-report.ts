import { html } from 'hono/html';
import { columnChart, page, type Markup } from '../../html/page-style.js';
import { IMPLAUSIBLE } from './counter.js';
import { describeOmitted, describeTotal, digestOf, MEASURES, measuresOf, type Look } from './stats-formats.js';
import { periodLength, type Stats, type StatsGroup } from './stats.js';

const SHORTEST_FIRST = ['day', 'month', 'year'] as const;

function table(heading: string, names: readonly string[], groups: readonly StatsGroup[], largestShare: number): Markup {
  const rows = groups.map(
    (group) =>
      html`<tr>
        ${group.values.slice(-names.length).map((value) => html`<td class="long">${value}</td>`)}
        <td class="meter"><span style="width:${((100 * group.share) / largestShare).toFixed(1)}%"></span></td>
        ${measuresOf(group).map((measure) => html`<td class="number">${measure}</td>`)}
      </tr>`,
  );
  return html`<h2>${heading}</h2>
    <div class="scroll" tabindex="0">
      <table>
        <tr>
          ${names.map((name) => html`<th>${name}</th>`)}
          <td></td>
          ${MEASURES.map((name) => html`<th class="number">${name}</th>`)}
        </tr>
        ${rows}
      </table>
    </div>`;
}

/** One HTML file with the totals, a chart over time, and a table with bars for each period. */
export async function toReport(stats: Stats, { top, title }: Look): Promise<string> {
  const { by } = stats;
  const { groups, omitted } = await digestOf(stats, top);
  const width = periodLength(by);
  const timeColumn = by.indexOf(SHORTEST_FIRST.find((period) => by.includes(period)) ?? 'year');
  const sections = new Map<string, StatsGroup[]>();
  const timeline = new Map<string, number>();
  for (const group of groups) {
    const heading = width === 0 ? `By ${by.join(' and ')}` : group.values[timeColumn];
    if (!sections.has(heading)) sections.set(heading, []);
    sections.get(heading)!.push(group);
    if (timeColumn !== -1)
      timeline.set(group.values[timeColumn], width === 0 ? group.captures : Math.round(group.captures / group.share));
  }
  timeline.delete(IMPLAUSIBLE);
  const largestShare = groups.reduce((share, group) => Math.max(share, group.share), 0);
  const body = html`<h1>${title}</h1>
    <dl>
      ${describeTotal(stats.total).map(
        ([label, value]) =>
          html`<div>
            <dt>${label}</dt>
            <dd>${value}</dd>
          </div>`,
      )}
    </dl>
    ${
      timeline.size > 0
        ? columnChart(
            `Captures per ${by[timeColumn]}`,
            Array.from(timeline, ([label, count]) => ({ label, count })),
          )
        : ''
    }
    ${Array.from(sections, ([heading, members]) => table(heading, by.slice(width), members, largestShare))}
    ${omitted > 0 ? html`<p class="faint">${describeOmitted(omitted)}</p>` : ''}`;
  return String(await page(title, body));
}
