import { expect } from 'vitest';
import { pageTextOf } from '../../src/html/page-text.js';

const all = (body, pattern) => Array.from(body.matchAll(pattern), (match) => match.slice(1));
const plain = (markup) => pageTextOf(markup).text.replaceAll('\n', ' ');

/** What a visitor reads on one of the server's pages. */
export function read({ status, headers, body }) {
  const links = all(body, /<a [^>]*?href="([^"]*)"[^>]*>([^]*?)<\/a\s*>/g);
  return {
    status,
    headers,
    body,
    text: plain(body),
    link: (name) => links.find(([, label]) => plain(label) === name)?.[0].replaceAll('&amp;', '&'),
    chart: all(body, /aria-label="([^"]*: [\d,]+ captures?)"/g).flat(),
    rows: all(body, /<tr>\s*(<td class="time">[^]*?)<\/tr>/g).map(([row]) => plain(row)),
  };
}

/** Opens a page, a link on one, or a search, and looks again for as long as it says that it is counting. */
export async function visit(server, target, headers) {
  const path =
    typeof target === 'string' ? target.replace(/^\?/, '/?').split('#')[0] : `/?${new URLSearchParams(target)}`;
  let page;
  const look = async () => {
    page = read(await server.get(path, headers));
    return page.text;
  };
  await expect.poll(look, { timeout: 60_000 }).not.toContain('Counting goes on');
  return page;
}
