import { html, raw } from 'hono/html';
import { formatCount, plural } from '../core/units.js';

export type Markup = ReturnType<typeof html>;

const STYLE = `
:root { color-scheme: light dark; --ink: #1b2430; --faint: #55606e; --paper: #fff; --panel: #f2f5f8; --rule: #d5dbe3; --accent: #1a5fb4; --alert: #a51d2d; --bar: #4a86cf; --removed: #fdeceb; --added: #e6f6ea; --removed-word: #f7bdb9; --added-word: #a9e3b8 }
@media (prefers-color-scheme: dark) { :root { --ink: #e6eaf0; --faint: #a3adba; --paper: #14181e; --panel: #1f252e; --rule: #39424e; --accent: #7db3ff; --alert: #ff9b9b; --bar: #4f86c9; --removed: #35201f; --added: #182e20; --removed-word: #74302c; --added-word: #235c35 } }
* { box-sizing: border-box }
body { margin: 0 auto; max-width: 64rem; padding: 1.5rem 1rem; font: 1rem/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper) }
h1 { font-size: 1.5rem; margin: 0 0 1rem; overflow-wrap: anywhere } h1 a { color: inherit; text-decoration: none }
h2 { font-size: 1.1rem; margin: 2rem 0 .5rem }
a { color: var(--accent) } :focus-visible { outline: 3px solid var(--accent); outline-offset: 2px }
code { overflow-wrap: anywhere } .faint { color: var(--faint) }
.notice { padding: .75rem 1rem; background: var(--panel); border-left: 4px solid var(--accent); overflow-wrap: anywhere } .notice[role=alert] { border-color: var(--alert) }
.notice { margin: 1rem 0 } form.notice { align-items: center } form.notice span { flex: 1 1 18rem }
header { display: flex; flex-wrap: wrap; justify-content: space-between; align-items: baseline; gap: 0 1rem }
.hint { margin: .5rem 0 1.5rem; font-size: .85rem } .subject { margin: 1.5rem 0 .75rem; font-size: 1.25rem; overflow-wrap: anywhere }
form { display: flex; flex-wrap: wrap; gap: .5rem; align-items: end } label { display: grid; gap: .3rem; font-size: .85rem; color: var(--faint) } .search label { flex: 1 1 12rem }
input, select, button { font: 1rem system-ui, sans-serif; height: 2.6rem; padding: 0 .6rem; min-width: 0; color: var(--ink); background: var(--panel); border: 1px solid var(--faint); border-radius: .3rem }
button { background: var(--accent); color: var(--paper); border: 0; padding: 0 1.2rem; cursor: pointer }
nav { display: flex; flex-wrap: wrap; gap: .5rem 1.5rem; margin-top: 1rem }
.pills { gap: .4rem } .pills a { padding: .3rem .75rem; font-size: .9rem; text-decoration: none; border: 1px solid var(--rule); border-radius: 1rem } .pills a:hover { background: var(--panel) }
.pills a[aria-current] { color: var(--paper); background: var(--accent); border-color: var(--accent) }
.toggle::before { content: '☐ ' / '' } .toggle[aria-current]::before { content: '☑ ' / '' }
.bar { display: flex; flex-wrap: wrap; justify-content: space-between; align-items: center; gap: .5rem 1rem; margin-bottom: .5rem } .bar nav { margin: 0 }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr)); gap: .5rem; margin: 0 } dl div { background: var(--panel); padding: .6rem .8rem; border-radius: .3rem }
dt { font-size: .85rem; color: var(--faint) } dd { margin: 0; font-size: 1.15rem; font-weight: 600; overflow-wrap: anywhere }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(17rem, 100%), 1fr)); gap: .5rem; margin: 0; padding: 0; list-style: none }
.cards li { position: relative; padding: .6rem .8rem; border: 1px solid var(--rule); border-radius: .3rem; overflow-wrap: anywhere } .cards li:hover { background: var(--panel) }
.cards a { font-weight: 600; text-decoration: none } .cards a::after { content: ''; position: absolute; inset: 0 } .cards small { display: block; color: var(--faint) }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .6rem .35rem 0; text-align: left; vertical-align: top; border-bottom: 1px solid var(--rule) } th { font-size: .85rem; color: var(--faint) }
.number { text-align: right; white-space: nowrap } .long { overflow-wrap: anywhere; min-width: 7rem } .time { white-space: nowrap }
.results { font-size: .95rem } .results .long { width: 50% } .results b { display: block; text-align: left } .results td:not(:last-child) { padding-right: 1rem }
.meter { width: 25%; min-width: 3rem; vertical-align: middle } .meter span { display: block; height: .7rem; min-width: 1px; background: var(--bar) } .sites .meter { width: 45% } .sites .number { width: 1% }
.chart { display: grid; grid-template-columns: repeat(auto-fit, minmax(var(--column), 1fr)); gap: 1rem .25rem; max-width: calc(var(--columns) * 7rem); margin: 0; padding: 0; list-style: none; font-size: .75rem; text-align: center; white-space: nowrap }
.chart li > * { display: flex; flex-direction: column; justify-content: end; height: 9.5rem; color: var(--faint); text-decoration: none; border-radius: .2rem }
.chart i { height: calc(var(--share) * 7rem); background: var(--bar); border-radius: .15rem .15rem 0 0 } .chart b { border-top: 1px solid var(--rule); color: var(--ink) } .chart a b { color: var(--accent) }
.chart a:hover, .chart [aria-current] { background: var(--panel) } .chart [aria-current] i { background: var(--ink) } .chart [aria-current] b { color: var(--paper); background: var(--ink) }
.diff { overflow-wrap: anywhere } .diff p, del, ins { display: block; margin: .25rem 0; padding: .15rem .5rem .15rem 1.75rem } .diff p { color: var(--faint) } summary { padding: .15rem .5rem; color: var(--accent); cursor: pointer }
del, ins { position: relative; white-space: pre-line; text-decoration: none; border-radius: .2rem } del::before, ins::before { position: absolute; left: .5rem; font-weight: 600 } mark { color: inherit; font-weight: 600 }
del { background: var(--removed) } del::before { content: '−' } del mark { background: var(--removed-word) } ins { background: var(--added) } ins::before { content: '+' } ins mark { background: var(--added-word) }
@media (max-width: 50rem) {
  .results tr, .measures tr { display: flex; flex-wrap: wrap; gap: 0 .7rem; padding: .4rem 0; border-bottom: 1px solid var(--rule) } .results tr:first-child, .measures tr:first-child { display: none }
  table.results td, .measures td { padding: 0; border: 0 } .results .long { order: 1; width: 100% } .results td:not(:last-child) { padding: 0 }
  .measures .long { min-width: 0; font-weight: 600 } .measures .meter { width: 100%; margin: .15rem 0 } .measures .number { font-size: .85rem } .measures .number::before { content: attr(data-name) ' '; color: var(--faint) }
}
@media (max-width: 36rem) {
  .sites .meter { width: 15% } .results { font-size: .85rem }
  .chart { display: block; max-width: none; font-size: .85rem; text-align: left } .chart li > * { flex-direction: row-reverse; justify-content: left; align-items: center; gap: .4rem; height: 1.6rem }
  .chart i { width: calc(var(--share) * (100% - 2 * var(--column) - 1rem)); height: 1rem; border-radius: 0 .15rem .15rem 0 } .chart b { width: var(--column); padding-left: .2rem; border: 0 }
}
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

/** A row of named figures. */
export function figures(named: readonly (readonly [name: string, value: string])[]): Markup {
  const items = named.map(
    ([name, value]) =>
      html`<div>
        <dt>${name}</dt>
        <dd>${value}</dd>
      </div>`,
  );
  return html`<dl>${items}</dl>`;
}

export interface ChartColumn {
  readonly label: string;
  /** What a screen reader calls it. Default: its label. */
  readonly name?: string;
  readonly count: number;
  readonly link?: string;
  readonly isCurrent?: boolean;
}

/** No column that counts is lower than this part of the highest. */
const LEAST_SHARE = 0.015;
/** A character of a column's text is at most this many em wide. */
const CHARACTER_WIDTH = 0.66;

function chartItem({ label, name = label, count, link, isCurrent }: ChartColumn, highest: number): Markup {
  const share = count === 0 ? 0 : Math.max(LEAST_SHARE, count / highest).toFixed(3);
  const parts = html`<span>${formatCount(count)}</span><i style="--share:${share}"></i><b>${label}</b>`;
  const hint = `${name}: ${plural(count, 'capture')}`;
  const attributes = html`aria-label="${hint}" ${isCurrent && html`aria-current="true"`}`;
  if (link) return html`<li><a href="${link}" ${attributes}>${parts}</a></li>`;
  return html`<li><span role="img" ${attributes}>${parts}</span></li>`;
}

/** A column chart made of HTML alone. It wraps, or on a phone lies on its side, so that no number is cut off. */
export function columnChart(title: string, columns: readonly ChartColumn[]): Markup {
  const highest = columns.reduce((most, { count }) => Math.max(most, count), 1);
  const longest = columns.reduce((most, { label }) => Math.max(most, label.length), formatCount(highest).length);
  const width = (CHARACTER_WIDTH * longest + 0.4).toFixed(1);
  return html`<h2>${title}</h2>
    <ol class="chart" style="--column:${width}em;--columns:${columns.length}" aria-label="${title}">
      ${columns.map((column) => chartItem(column, highest))}
    </ol>`;
}
