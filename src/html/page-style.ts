import { html, raw } from 'hono/html';

export type Markup = ReturnType<typeof html>;

const STYLE = `
:root { color-scheme: light dark; --ink: #1b2430; --faint: #55606e; --paper: #fff; --panel: #f2f5f8; --rule: #d5dbe3; --accent: #1a5fb4; --alert: #a51d2d }
@media (prefers-color-scheme: dark) { :root { --ink: #e6eaf0; --faint: #a3adba; --paper: #14181e; --panel: #1f252e; --rule: #39424e; --accent: #7db3ff; --alert: #ff9b9b } }
* { box-sizing: border-box }
body { margin: 0 auto; max-width: 64rem; padding: 1.5rem 1rem; font: 1rem/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper) }
h1 { font-size: 1.5rem; margin: 0 0 1rem; overflow-wrap: anywhere } h1 a { color: inherit; text-decoration: none }
h2 { font-size: 1.1rem; margin: 2rem 0 .5rem }
a { color: var(--accent) } :focus-visible { outline: 3px solid var(--accent); outline-offset: 2px }
code { overflow-wrap: anywhere } .faint { color: var(--faint) }
.notice { padding: .75rem 1rem; background: var(--panel); border-left: 4px solid var(--accent); overflow-wrap: anywhere } .notice[role=alert] { border-color: var(--alert) }
form { display: flex; flex-wrap: wrap; gap: .5rem; align-items: end } label { display: grid; font-size: .85rem; color: var(--faint) } label:first-child { flex: 1 1 18rem }
input, select, button { font: 1rem system-ui, sans-serif; height: 2.6rem; padding: 0 .6rem; min-width: 0; color: var(--ink); background: var(--panel); border: 1px solid var(--faint); border-radius: .3rem }
button { background: var(--accent); color: var(--paper); border: 0; padding: 0 1.2rem; cursor: pointer }
dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(9rem, 1fr)); gap: .5rem; margin: 0 } dl div { background: var(--panel); padding: .6rem .8rem; border-radius: .3rem }
dt { font-size: .85rem; color: var(--faint) } dd { margin: 0; font-size: 1.2rem; font-weight: 600 }
.scroll { overflow-x: auto } table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .6rem .35rem 0; text-align: left; vertical-align: top; border-bottom: 1px solid var(--rule) } th { font-size: .85rem; color: var(--faint) }
.number { text-align: right; white-space: nowrap } .long { overflow-wrap: anywhere; min-width: 7rem }
.meter { width: 25%; min-width: 5rem; vertical-align: middle } .meter span { display: block; height: .7rem; min-width: 1px; background: var(--accent) }
.chart { display: flex; gap: .25rem; margin: 0; padding: .25rem; list-style: none; overflow-x: auto; font-size: .75rem; text-align: center }
.chart li { flex: 1 0 2.6rem; max-width: 6rem } .chart li > * { display: flex; flex-direction: column; justify-content: end; height: 10.5rem; color: var(--faint); text-decoration: none }
.chart i { background: var(--accent); border-radius: .15rem .15rem 0 0 } .chart b { border-top: 1px solid var(--rule); color: var(--ink); white-space: nowrap }
nav { display: flex; gap: 1.5rem; margin-top: 1rem }
@media (max-width: 36rem) { .wide { display: none } }
`;

/** A page that runs no script and loads nothing. */
export const page = (title: string, body: Markup): Markup =>
  html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <link rel="icon" href="data:," />
        <title>${title}</title>
        <style>
          ${raw(STYLE)}
        </style>
      </head>
      <body>
        <main>${body}</main>
      </body>
    </html>`;

export interface ChartColumn {
  readonly label: string;
  readonly count: number;
  readonly link?: string;
}

const compact = new Intl.NumberFormat('en-US', { notation: 'compact' });

/** A column chart made of HTML alone. The highest column is 7.5 rem high, and none that counts is too low to see. */
export function columnChart(title: string, columns: readonly ChartColumn[]): Markup {
  const highest = columns.reduce((most, { count }) => Math.max(most, count), 1);
  const items = columns.map(({ label, count, link }) => {
    const height = count === 0 ? 0 : Math.max(0.1, (7.5 * count) / highest).toFixed(2);
    const parts = html`${compact.format(count)}<i style="height:${height}rem"></i><b>${label}</b>`;
    const hint = `${label}: ${count} captures`;
    return html`<li>
      ${link ? html`<a href="${link}" aria-label="${hint}">${parts}</a>` : html`<span title="${hint}">${parts}</span>`}
    </li>`;
  });
  return html`<h2>${title}</h2>
    <ol class="chart" tabindex="0" aria-label="${title}">
      ${items}
    </ol>`;
}
