// The root page, which lists the collections with the same counts as their own front pages.
import { html } from 'hono/html';
import { plural } from '../../core/units.js';
import { page, type Markup } from '../../html/page-style.js';
import type { Counted } from '../pages/counting/background-counts.js';
import { formatMoment, PAGE_HEADERS } from '../pages/layout.js';
import { overviewOf, type Overview } from '../pages/overview.js';
import { nameOfSpan } from '../pages/wording.js';
import type { Visit } from '../request-context.js';
import { reply, type Reply } from './exchange.js';

/** Runs a function on one collection as the requesting user may see it. Resolves to `undefined` if that fails. */
export type Visiting = <Value>(name: string, read: (visit: Visit) => Promise<Value>) => Promise<Value | undefined>;

function summaryOf(counted: Counted<Overview> | undefined): string[] {
  if (!counted) return ['It cannot be read just now.'];
  const { value, isOutdated, asOf, activity } = counted;
  if (!value) return [activity === 'refused' ? 'Its index is on another server, and not counted.' : 'Being counted…'];
  const { captures, hosts, first, last } = value.total;
  const size = captures === 0 ? 'Empty so far' : `${plural(captures, 'capture')} of ${plural(hosts, 'site')}`;
  return [size, nameOfSpan(first, last), isOutdated ? `As of ${formatMoment(asOf)}` : ''].filter(Boolean);
}

function cardOf(link: string, name: string, counted: Counted<Overview> | undefined): Markup {
  return html`<li><a href="${link}">${name}</a>${summaryOf(counted).map((line) => html`<small>${line}</small>`)}</li>`;
}

/** The page that leads to each collection. `base` is the server's public URL, or empty. */
export async function listPage(names: readonly string[], base: string, visiting: Visiting): Promise<Reply> {
  const counts = await Promise.all(names.map((name) => visiting(name, overviewOf)));
  const list = html`<ul class="cards">
    ${names.map((name, i) => cardOf(`${base}/${name}/`, name, counts[i]))}
  </ul>`;
  const isCounting = counts.some((counted) => counted?.activity === 'counting');
  const body = html`<h1>Collections</h1>
    ${names.length > 0 ? list : html`<p class="notice">There is no collection yet.</p>`}
    ${isCounting && html`<p class="notice" role="status">Counting goes on in the background. <a href="?">Look again</a></p>`}`;
  return reply(200, String(await page('Collections', body)), PAGE_HEADERS);
}
