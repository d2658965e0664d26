import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** The options with which a job reaches test sites, and does not wait. */
export const HASTY = { allowPrivate: true, pause: 0, retries: 0 };
export const HASTY_FLAGS = ['--allow-private', '--pause', '0', '--retries', '0'];

const TYPES = { css: 'text/css', png: 'image/png', svg: 'image/svg+xml', woff2: 'font/woff2' };

export const redirect =
  (location, status = 301) =>
  (response) =>
    response.writeHead(status, { location }).end();
export const answer = (status, headers) => (response) => response.writeHead(status, headers).end();

/** Serves `pages`, which may be changed later. A page is a body, or a function that answers. */
export async function site(pages) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push({ path: request.url, headers: request.headers, time: performance.now() });
    const page = pages[request.url] ?? answer(404);
    if (typeof page === 'function') return page(response, request);
    response.setHeader('Content-Type', TYPES[request.url.split('.').at(-1)] ?? 'text/html').end(page);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  function close() {
    server.closeAllConnections();
    return new Promise((resolve) => server.close(resolve));
  }
  onTestFinished(close);
  const origin = `http://127.0.0.1:${server.address().port}`;
  return { origin, pages, requests, close, paths: () => requests.map(({ path }) => path) };
}

/** The origin of a site of ours that has just been closed. */
export async function closedOrigin() {
  const { origin, close } = await site({});
  await close();
  return origin;
}

/** A page of sixty different words, which has none in common with that of another topic. */
export const essay = (topic) =>
  `<title>${topic}</title><p>${Array.from({ length: 60 }, (_, i) => topic + i).join(' ')}`;
