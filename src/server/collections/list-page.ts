import { html } from 'hono/html';
import { page } from '../../html/page-style.js';
import { reply, type Reply } from './exchange.js';

const HEADERS = {
  'content-type': 'text/html; charset=utf-8',
  'content-security-policy': "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'",
};

/** The page that leads to each collection. `base` is the server's public URL, or empty. */
export async function listPage(names: readonly string[], base: string): Promise<Reply> {
  const items = names.map((name) => html`<li><a href="${base}/${name}/">${name}</a></li>`);
  const list = html`<ul>
    ${items}
  </ul>`;
  const body = html`<h1>Collections</h1>
    ${names.length > 0 ? list : html`<p class="notice">There is no collection yet.</p>`}`;
  return reply(200, String(await page('Collections', body)), HEADERS);
}
